# Mentions that the training corpora annotate and ShARe does not. Words are compared by their normal forms.

# A gold mention with one of these words is removed: outcomes, normal findings, measurements, organisms.
excluded_words: >-
  death died die fatal fatality mortality survived alive healthy well normal normotensive normocellular afebrile
  anicteric asymptomatic alert oriented comfortable stable stabilization intact unremarkable uneventful unaffected
  uninvolved able tolerate recovered recovery improved improvement remission regression response relief alleviated
  eradicated disappearance resolved resolution normalization no negative adverse event symptom complaint complication
  sequela sign finding feature manifestation status condition course level value count concentration uptake enhancement
  signal intensity image mutation variant rearrangement inheritance cell nuclei macrophage basophil organism bacteria
  cocci bacilli streptococcus enterococcus salmonella aspergillus spp material substance structure tissue fiber
  alt ast transaminase aminotransferase creatinine bilirubin hemoglobin hematocrit neutrophil lymphocyte cholesterol
  triglyceride lipase amylase phosphatase potassium phosphate bicarbonate glucose prolactin serum uln bp harm exposure

# A gold mention that consists only of these words is removed.
nonspecific_words: >-
  disease disorder illness problem abnormality abnormal pathology pathologic change involvement involved progression
  invasion invaded invade infiltrated infiltrating extended expansion compressing compromise blocking supplying attached
  adhered obscured obscure recurred deteriorated deteriorate deterioration exacerbation symptomatic toxicity reaction
  fluid flow sputum object pedicle soft dry warm small thin faint palpable irregular bulky consciousness failure
  metastatic density shadow aspect network attachment anastomosis management cause ill psychiatric allergic
  enlarged enlarge dilated thickened widened hypertrophied hypoplastic distorted calcified necrotic hemorrhagic
  increased decreased elevated elevation increase decrease drainage diuresis vascularity contraction

# These words are stripped from the start of a mention.
modifiers: >-
  left right bilateral both the a an his her mild moderate severe slight slightly marked significant large small other
  possible recent new multiple extensive sided
