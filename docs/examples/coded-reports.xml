<?xml version="1.0" encoding="UTF-8"?>
<!-- Invented reports in the format of the 2007 challenge. The codes are model-labelled. -->
<docs>
  <doc id="1" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">786.2</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">Cough for 3 days.</text>
      <text type="IMPRESSION">Normal chest.</text>
    </texts>
  </doc>
  <doc id="2" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">786.2</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">Persistent cough.</text>
      <text type="IMPRESSION">No pneumonia.</text>
    </texts>
  </doc>
  <doc id="3" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">786.2</code>
      <code origin="COMPANY1" type="ICD-9-CM">786.2</code>
      <code origin="COMPANY2" type="ICD-9-CM">786.2</code>
      <code origin="COMPANY3" type="ICD-9-CM">486</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">Cough.</text>
      <text type="IMPRESSION">Possible pneumonia.</text>
    </texts>
  </doc>
  <doc id="4" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">780.6</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">Fever.</text>
      <text type="IMPRESSION">Clear lungs.</text>
    </texts>
  </doc>
  <doc id="5" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">780.6</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">Fever for 2 days.</text>
      <text type="IMPRESSION">No pneumonia.</text>
    </texts>
  </doc>
  <doc id="6" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">780.6</code>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">786.2</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">Cough and fever.</text>
      <text type="IMPRESSION">Normal chest.</text>
    </texts>
  </doc>
  <doc id="7" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">780.6</code>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">786.2</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">Fever, cough.</text>
      <text type="IMPRESSION">Clear lungs.</text>
    </texts>
  </doc>
  <doc id="8" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">486</code>
      <code origin="COMPANY1" type="ICD-9-CM">486</code>
      <code origin="COMPANY2" type="ICD-9-CM">486</code>
      <code origin="COMPANY3" type="ICD-9-CM">786.2</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">Cough and fever.</text>
      <text type="IMPRESSION">Pneumonia.</text>
    </texts>
  </doc>
  <doc id="9" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">486</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">Cough.</text>
      <text type="IMPRESSION">Right lower lobe pneumonia.</text>
    </texts>
  </doc>
  <doc id="10" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">486</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">Fever.</text>
      <text type="IMPRESSION">Left lung pneumonia.</text>
    </texts>
  </doc>
  <doc id="11" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">599.0</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">Urinary tract infection.</text>
      <text type="IMPRESSION">Normal kidneys.</text>
    </texts>
  </doc>
  <doc id="12" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">599.0</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">UTI.</text>
      <text type="IMPRESSION">Normal renal ultrasound.</text>
    </texts>
  </doc>
  <doc id="13" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">593.70</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">UTI.</text>
      <text type="IMPRESSION">Left vesicoureteral reflux.</text>
    </texts>
  </doc>
  <doc id="14" type="RADIOLOGY_REPORT">
    <codes>
      <code origin="CMC_MAJORITY" type="ICD-9-CM">591</code>
    </codes>
    <texts>
      <text type="CLINICAL_HISTORY">Follow-up.</text>
      <text type="IMPRESSION">Mild hydronephrosis.</text>
    </texts>
  </doc>
</docs>
