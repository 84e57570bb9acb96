# How the build selects and restricts terms. Everything here is model-labelled.

# Terms that produce no annotation, and suppress the shorter terms inside them.
blocked:
  medications: >-
    {in|by} contrast, vitamin {d|b12} deficiency, {insulin|non insulin} {resistance|dependent|like}, iron {deficiency|studies|overload|binding},
    {calcium|sodium|potassium} {channel|score|oxalate|deposit}, {estrogen|progesterone|dopamine} receptor, contrast {enhanced|enhancement|enhancing|sensitivity},
    {non|post|pre|without} contrast, ASA {class|score|grade|physical status|1|2|3|4|I|II|III|IV}, nicotine {dependence|use|addiction},
    {opioid|opiate|narcotic|benzodiazepine} {abuse|dependence|use disorder}, adenosine {deaminase|triphosphate}, saline lock,
    oxygen, water, air, alcohol, ethanol, caffeine, cocaine, heroin, marijuana, cannabis, tobacco, methamphetamine, glucose, creatinine, creatine,
    cholesterol, urea, bilirubin, hemoglobin, lactate, lactic acid, uric acid, ammonia, sodium, chloride, phosphate, phosphorus, bicarbonate,
    carbon dioxide, nitrogen, amylase, lipase, fibrinogen, prothrombin, thrombin, fibrin, collagen, cortisol, aldosterone, prolactin, serotonin,
    histamine, alanine, aspartate, gold, silver, copper, lead, latex, silicone, titanium, formalin, formaldehyde, lactose, protein, ferritin,
    parathyroid hormone, thyrotropin, chorionic gonadotropin, human chorionic gonadotropin, troponin, vimentin, barium, platelets, thyroid, peg, biomet, mirena
  measurements: >-
    weight {loss|gain|bearing|lifting|management}, {lose|losing|lost|gain|gained|gaining|molecular} weight, {sodium|potassium|calcium} {chloride|channel|bicarbonate|carbonate|gluconate|citrate|diet|intake|restriction|valproate},
    {low|reduced} sodium diet, {blood pressure|BP} {medication|medicine|pill|meds|cuff}, room temperature, iron deficiency, {red|packed red} blood cell transfusion,
    platelet transfusion, magnesium {sulfate|oxide|citrate}, pH probe, glucose {intolerance|tolerance|meter}, protein {C|S}
  procedures: >-
    surgery {clinic|team|service|department|consult|resident}, {general|plastic|GP} surgery, {epidural} {hematoma|abscess|space|fat},
    {mismatch|DNA} repair, {dorsal|dorso|low|modified} lithotomy, lithotomy position, dorsolithotomy, exam {room|table}, {spin|gradient} echo, duplex {kidney|collecting system}, PE {tube|protocol}, {US|U.S.} {citizen|army|military|navy}
  sites: >-
    heart {rate|sound|tone}, bowel {sound|movement|habit|prep|regimen}, {one|other} hand, {right|left} hand {dominant|side}, head {of bed|circumference|to toe},
    back {to|in|on|up|into|home|and forth|down|if|for|at|from|then|off|out|with|as|when|negative|positive|normal|tomorrow|today|next},
    {come|came|comes|coming|go|goes|went|going|gone|call|called|get|got|cut|cutting|brought|bring|report|be|is|was|him|them|you|it|turned|placed|held|dating|years|months|weeks|days|while} back,
    {on|off} {|your|their} feet, allograft, {tibial|femoral|radial|pedal|brachial|popliteal} pulse, face to face, face mask, nasal {cannula|spray}, finger stick, vital sign, {renal|liver|hepatic|thyroid|pulmonary} {function|panel|enzyme|profile},
    thyroid stimulating, brain natriuretic, cardiac {enzyme|marker|output|index}, {cardiac|renal} diet, {treatment|control|study} arm, sinus {rhythm|tachycardia|bradycardia|arrhythmia}

# Neighboring words that an ambiguous term requires or excludes. "0" is a number, and "^" a line boundary.
contexts:
  procedures:
    PE: {after: ["on"]}
    CT: {not_before: [surgery, surgeon]}
    LP: {not_before: ["0"]}
  sites:
    LE: {not_after: [nitrite]}
    LAD: {not_after: ["no", cervical, or, without, axillary, inguinal]}
    foot: {not_after: ["0"]}
    feet: {not_after: ["0"]}
  medications:
    NS: {after: ["0", of, l, ml, iv, with, liter, "%"], before: [at, bolus, "@"]}
    LR: {after: ["0", of, l, ml, iv, with, liter], before: [at, bolus, "@"]}
  measurements:
    HR: {not_after: ["0", /, per, q, an]}

# MeSH subtrees. A heading in `excluded` is skipped, even if it is also in `included`.
mesh:
  procedures:
    included: E04|E03\.(155|091)|E01\.370\.(350|388|372|378|386|390|370\.380)|E02\.(095\.135|148|319\.310|594|815|870|875|912)
    excluded: E05\.(?!497)|L01|H01|N0|G
  sites:
    included: A0[1-9]|A10\.(549|615)|A14|A15\.382\.520|A17
    excluded: A1[1-3]|A10\.165\.114|G|D|B

# The classes of other drugs, by the stem that ends the nonproprietary name.
stems:
  pril: ACE inhibitor; antihypertensive
  sartan: angiotensin receptor blocker; ARB; antihypertensive
  (?<!stanoz)olol: beta blocker
  dipine: calcium channel blocker; antihypertensive
  thiazide: thiazide diuretic; thiazide; diuretic; antihypertensive
  vastatin: statin; lipid-lowering agent
  fibrate: lipid-lowering agent
  xaban|gatran: direct oral anticoagulant; DOAC; anticoagulant
  parin: anticoagulant
  grel|grelor: antiplatelet
  teplase: thrombolytic
  gliflozin: SGLT2 inhibitor; antidiabetic
  gliptin: DPP-4 inhibitor; antidiabetic
  (?<!tedu)glutide|enatide: GLP-1 agonist; antidiabetic
  glitazone|glinide: antidiabetic
  ^insulin .*: insulin; antidiabetic
  (?<!pi)prazole: proton pump inhibitor; PPI
  tidine: H2 blocker
  setron: antiemetic
  triptan: triptan
  azepam|azolam: benzodiazepine; sedative
  profen|coxib|oxicam|fenac: NSAID; analgesic
  cillin: penicillin; beta-lactam; antibiotic
  ^cef.*: cephalosporin; beta-lactam; antibiotic
  penem|vancin|planin: antibiotic
  oxacin: fluoroquinolone; antibiotic
  cycline: tetracycline; antibiotic
  thromycin: macrolide; antibiotic
  conazole|fungin: antifungal
  vir|vudine|virine: antiviral
  dronate|dronic acid: bisphosphonate
  caine: anesthetic
  terol(?<!sterol): beta agonist; bronchodilator
  metasone|methasone|sonide: corticosteroid; steroid
  platin|taxel|rubicin|tecan|parib|ciclib|zomib|rafenib: antineoplastic
