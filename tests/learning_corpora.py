"""Two tiny coded corpora for the tests of the trainable coders. They are synthetic and model-labelled."""

import clinicas


def format_report(history, impression):
    return f"CLINICAL HISTORY: {history}\nIMPRESSION: {impression}"


REPORTS = [
    (format_report("Cough for 3 days.", "Normal chest."), ["786.2"]),
    (format_report("Persistent cough.", "No pneumonia."), ["786.2"]),
    (format_report("Cough.", "Possible pneumonia."), ["786.2"]),
    (format_report("Fever.", "Clear lungs."), ["780.6"]),
    (format_report("Fever for 2 days.", "No pneumonia."), ["780.6"]),
    (format_report("Cough and fever.", "Normal chest."), ["780.6", "786.2"]),
    (format_report("Fever, cough.", "Clear lungs."), ["780.6", "786.2"]),
    (format_report("Cough and fever.", "Pneumonia."), ["486"]),
    (format_report("Cough.", "Right lower lobe pneumonia."), ["486"]),
    (format_report("Fever.", "Left lung pneumonia."), ["486"]),
    (format_report("Urinary tract infection.", "Normal kidneys."), ["599.0"]),
    (format_report("UTI.", "Normal renal ultrasound."), ["599.0"]),
    (format_report("UTI.", "Left vesicoureteral reflux."), ["593.70"]),
    (format_report("Follow-up.", "Mild hydronephrosis."), ["591"]),
    (format_report("Check the line.", "The line is in place."), []),
]

# This corpus codes negated symptoms, uses an obsolete code for cough, and has a local term for gout.
NOTES = [
    ("Cough for a week. No fever.", ["R05", "R50.9"]),
    ("She has a cough and hypertension.", ["R05", "I10"]),
    ("Dry cough. Denies nausea.", ["R05", "R11.0"]),
    ("He has asthma, and a cough.", ["J45.909", "R05"]),
    ("Bigtoeitis again. No vomiting.", ["M10.9", "R11.10"]),
    ("Hypertension, and bigtoeitis since May.", ["I10", "M10.9"]),
    ("Seen for bigtoeitis.", ["M10.9"]),
    ("Bigtoeitis with fever.", ["M10.9", "R50.9"]),
    ("Anemia. No diarrhea.", ["D64.9", "R19.7"]),
    ("Known hypothyroidism.", ["E03.9"]),
    ("Seen for constipation since May.", ["K59.00"]),
    ("Seen for a review.", []),
]


def build_corpus(notes):
    system = "ICD-10-CM" if notes is NOTES else "ICD-9-CM"
    records = [{"text": text, "codes": [{"system": system, "code": code} for code in codes]} for text, codes in notes]
    return [clinicas.from_record(record, id=str(index)) for index, record in enumerate(records)]
