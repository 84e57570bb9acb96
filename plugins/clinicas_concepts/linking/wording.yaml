# The linker's word lists. Words are separated by spaces, and groups by commas.

# Synonyms within disorder names. Regular forms (gingiva, gingival) need no entry.
# A single-word group is not stemmed, which prevents a collision with another word's stem.
same:
  - >-
    kidney renal, liver hepatic, lung pulmonary pulmonic, heart cardiac, stomach gastric, skin cutaneous dermal,
    brain cerebral cerebrum, intestine bowel enteric, eye ocular ophthalmic, nose nasal, mouth oral, tooth dental,
    tongue lingual, gingiva gum, chest thorax thoracic, abdomen abdominal belly tummy, breast mammary, bone osseous bony,
    joint articular, muscle muscular, vein venous, vessel vascular, nerve neural, bile biliary, spleen splenic,
    pancreas pancreatic, larynx laryngeal, pharynx pharyngeal, nasopharynx nasopharyngeal, oropharynx oropharyngeal,
    appendix appendiceal, cortex cortical, apex apical, testis testicle testicular, ovary ovarian, anus anal,
    ventricle ventricular, valve valvular, mandible mandibular, clavicle clavicular collarbone, femur femoral,
    skull cranial cranium, face facial, limb extremity, eyelid lid palpebral, vision visual, hearing auditory,
    urine urinary, feces fecal stool, disc disk, nodule nodular, tubule tubular, follicle follicular, node nodal,
    tendon tendinous, ligament ligamentous, cell cellular, meninge meningeal, esophagus esophageal,
    erythrocyte rbc, platelet thrombocyte, patella kneecap, groin inguinal, armpit axilla axillary, umbilicus navel,
    fetus fetal, neonatal newborn neonate, childhood pediatric, infant infantile infancy, virus viral,
    neurologic neurological, cognition cognitive, respiration respiratory, metabolism metabolic, sensation sensory
  - >-
    tumor neoplasm neoplasia neoplastic tumoral, cancer malignancy cancerous, disease disorder illness,
    abnormal abnormality anomaly anomalous, hereditary inherited heritable, hemorrhage bleed bleeding hemorrhaging, sinus,
    shortness, burning, chesty, nervousness, sepsis, prostatism, meningism, tetanus, sadism, conduction, nephrotic, serosa, macula, vaccinia,
    pain painful ache aching achy hurt hurting, swelling swollen, edema edematous, erythema erythematous,
    inflammation inflamed inflammatory, infection infected infectious infective, infarct infarction infarcted,
    ulcer ulceration ulcerated, hernia herniation herniated, fracture broken, calculus stone, cyst cystic,
    dilation dilatation dilated, distension distention distended, enlarged enlargement, calcification calcified calcific,
    occlusion occluded occlusive, obstruction blockage blocked, erosion eroded erosive, perforation perforated,
    thrombosis thrombosed thrombotic, embolism embolus embolic, thromboembolism thromboembolus thromboembolic,
    stenosis stenosed stenotic, metastasis metastatic, paralysis palsy paralyzed paralytic, spasm spasmodic,
    regurgitation regurgitant, nausea nauseated nauseous, vomiting emesis, itch itchy itchiness, fever febrile pyrexia,
    epilepsy epileptic, diabetes diabetic, asthma asthmatic, trauma traumatic, eczema eczematous, dizziness dizzy,
    atelectasis atelectatic, emphysema emphysematous, psoriasis psoriatic, dyspnea dyspneic, apnea apneic,
    syncope syncopal, menopause menopausal, anxiety anxious, scar scarring scarred, deformity deformed deformation,
    opacity opacification opacified, infiltrate infiltration, discoloration discolored, loss lost, failure failing,
    increased elevated raised elevation increase, decreased reduced diminished reduction lowered decline,
    difficulty trouble, recurrent recurring recurrence, absent absence missing, toxic toxicity
  - >-
    portion, paine, hyperorality, ileus, colic, lobar, parkinsonism, radial, callus, facies, mania, plaque, rales, mental, fatal, vital, organic, genetic, aging, sinus,
    shortness, burning, chesty, nervousness, sepsis, prostatism, meningism, tetanus, sadism, conduction, nephrotic, serosa, macula, vaccinia

# The first word of a group may be replaced by one of the others, if no name has the word itself.
implies: >-
  dilated enlarged distended, distended dilated, enlarged dilated, swelling edema, edema swelling, sore pain,
  carcinoma cancer tumor, adenocarcinoma carcinoma cancer, malignant cancer, cancer tumor, damage injury, tear rupture,
  narrowing stenosis, occlusion obstruction, impairment dysfunction, dysfunction impairment disease, deficit impairment,
  disturbance disease, defect abnormal, malformation abnormal, familial hereditary, clot thrombosis, thrombus thrombosis,
  convulsion seizure, trauma injury, fall decreased, drop decreased, rise increased, intoxication poisoning, high increased, increased high, low decreased, decreased low,
  poor decreased, impaired decreased

# Medical compounds are split into two parts: nephr-o-toxicity is "kidney toxicity".
roots: >-
  nephr kidney, hepat liver, cardi heart, gastr stomach, splen spleen, neur nerve, my muscle, arthr joint, ot ear,
  encephal brain, enter intestine, dermat skin, oste bone, retin retina, pneum lung, vascul vessel, angi vessel,
  ventricul ventricle, cephal head, odont tooth, mast breast, gloss tongue, thyr thyroid, ocul eye, ophthalm eye,
  head head, back back, ear ear, tooth tooth, stomach stomach, neck neck, tendin tendon, kerat cornea, col colon
endings: >-
  megaly enlarged, algia pain, dynia pain, ache pain, pathy disease, pathic disease, toxicity toxicity, toxic toxicity,
  lithiasis calculus, rrhagia hemorrhage

# Function words. What follows a preposition is not the head of the phrase.
prepositions: of in on at over within from for into around involving affecting along across throughout with
ignored: the an his her their its my both and or type nos unspecified is are was were due related associated caused

# Words after these are marked as negated, or as a cause or destination, and match only words with the same mark.
denials: without no not
causes: to by

# Modifiers that a name may omit with a small penalty.
modifiers: >-
  mild mildly moderate moderately severe severely slight slightly minimal minimally marked markedly significant
  significantly profound extreme extremely very quite somewhat grossly massive extensive extensively trace tiny small large
  huge giant minor major subtle prominent intense serious advanced early late acute acutely subacute chronic chronically
  recurrent persistent intermittent occasional frequent constant continuous transient episodic progressive progressively
  worsening sudden new onset old recent prior previous longstanding ongoing residual stable known underlying active
  left right bilateral bilaterally unilateral side sided upper lower mid middle proximal distal anterior posterior medial
  lateral superior inferior basal basilar bibasilar apical lobe diffuse diffusely focal multifocal localized generalized
  widespread scattered patchy multiple single solitary several numerous isolated sporadic familial hereditary classic
  typical simple uncomplicated symptomatic asymptomatic refractory intractable uncontrolled controlled poorly well
  nonspecific unexplained idiopathic spontaneous palpable visible sharp dull human clinical overt fatal complete partial
  total postoperative some also still now

# Scales that a name may omit, together with their value: "high grade", "stage IV".
scales: grade stage class degree

# General nouns that a name may omit: "hepatitis B infection", "episode of syncope".
fillers: >-
  disease syndrome infection episode attack symptom sign change lesion condition state problem issue event level
  concentration count formation area region sensation feeling flare exacerbation complaint finding

# Words that change the sense, and so must also occur in the name.
essential: >-
  situ pseudo anti pre post para sub hyper hypo risk screening prophylaxis prevention vaccine test score like
  normal negative free false gestational pregnancy fetal neonatal insipidus withdrawal deficiency resistance fear
  nontraumatic atraumatic nonmalignant noncancerous nonbacterial noninfectious

# A reworded mention gets no concept whose preferred name has one of these, unless it has the word too.
narrowing: recurrent hereditary congenital

# Names whose sense changes after a modifier: "venous hypertension" is not hypertension.
alone: >-
  hypertension hypotension diabetes depression stroke shock cold arrest block failure lupus pressure tension stress
  anxiety fever flu angina gout migraine mania dependence abuse withdrawal fall aspiration rejection regression
  labor fatigue discharge deficiency insufficiency loss abnormal herpes pox

# A name with one word of a group never matches a mention with another word of that group.
opposites: >-
  left right bilateral, acute chronic, upper lower, anterior posterior, proximal distal, medial lateral, superior inferior,
  increased decreased, high low, high decreased, low increased,
  benign malignant, primary secondary, dominant recessive, systolic diastolic, congenital acquired,
  open closed, male female, internal external, central peripheral, positive negative, gain loss, artery vein

# Spelling correction never replaces one of these prefixes, or suffixes, with another.
contrasting_beginnings: hyper hypo inter intra infra supra super sub micro macro ab ad endo exo ecto extra epi pre post peri para hemi homo hetero brady tachy non un dys eu
contrasting_endings: itis osis oma emia uria penia phagia phasia plasia plegia pnea trophy tropy ectomy ostomy otomy scopy pathy

# For discontinuous mentions. Findings that can share a site in a coordination: "abdominal pain and *distension*".
local_findings: >-
  pain tenderness swelling edema distension discomfort tightness pressure stiffness cramp cramping bloating fullness
  redness erythema weakness numbness itching discharge irritation dryness soreness spasm
  mass lesion nodule cyst polyp ulcer abscess stricture ring web bleeding odor

# Predicates of a site or a measurement: "the left atrium is moderately *dilated*".
predicates: >-
  dilated enlarged distended thickened calcified hypertrophied hypertrophic atrophic atrophied tender swollen painful sore
  stiff inflamed infected edematous erythematous congested injected occluded obstructed blocked stenotic stenosed narrowed
  thrombosed fractured broken dislocated torn ruptured perforated collapsed prolapsed herniated displaced deviated tortuous
  hyperinflated hypokinetic fatty cirrhotic elevated increased raised high decreased reduced diminished poor impaired
  prolonged irregular slurred blurred blurry unsteady itchy numb weak dry hurt ache

# Words allowed between subject and predicate, besides modifiers and other predicates.
links: >-
  is are was were be been has have had appear appeared remain remained look looked seem seemed became feel felt
  found noted to not again soft firm warm and but

# Words allowed after a predicate, besides links and prepositions. Any other word is treated as the noun it modifies.
adverbs: today yesterday now still as when while since after before by without measuring compared consistent likely which
