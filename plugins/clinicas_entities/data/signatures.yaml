# The vocabulary of prescriptions. Each pattern is a regular expression over lowercase text.

units:
  mg: mgs?|milligrams?
  mcg: mcg|[uµμ]g|micrograms?
  g: gm?|grams?
  unit: units?|iu|u|international units?
  mEq: meq|milliequivalents?
  mmol: mmol
  mL: mls?|cc|millilit(?:er|re)s?
  L: l|lit(?:er|re)s?
  "%": "%"

# A count of tablets or capsules multiplies the strength. A count is the dose if there is no strength.
forms:
  tablet: tabs?|tablets?|pills?
  capsule: caps?|capsules?
  puff: puffs?|inhalations?
  spray: sprays?
  drop: drops?|gtts?
  patch: patch(?:es)?
  teaspoon: tsp|teaspoons?

routes:
  oral: p\.?o|oral(?:ly)?|by mouth|per os
  intravenous: i\.?v|ivp|ivpb|intravenous(?:ly)?|drip|gtt
  subcutaneous: s\.?c|s/c|sq|sub-?q|sub-?cut|subcutaneous(?:ly)?|under the skin
  intramuscular: i\.?m|intramuscular(?:ly)?
  sublingual: sl|sublingual(?:ly)?|under the tongue
  rectal: pr|rectal(?:ly)?|per rectum|suppository
  vaginal: pv|vaginally|intravaginal(?:ly)?
  inhaled: inh|inhaled|inhaler|inhalation|nebs?|nebuli[sz]e[dr]s?|mdi
  nasal: intranasal(?:ly)?|nasal(?:ly)?(?! cannula)|each nostril
  topical: topical(?:ly)?|cream|ointment|gel|lotion
  transdermal: transdermal(?:ly)?|patch
  ophthalmic: ophthalmic|eye drops?|o\.?u|(?:each|both|left|right|affected) eyes?
  intrathecal: intrathecal(?:ly)?
  enteral: via (?:peg|ng|g)(?:[ -]tube)?

# Doses per day. "Every N hours" and "N times a day" are computed.
frequencies:
  - [2, 'b\.?i\.?d|bd|(?:in the |every )?morning and (?:at |in the )?(?:evening|night|bedtime)|q?am and q?pm|(?:with|before) breakfast and (?:dinner|supper)']
  - [4, 'q?ac ?(?:and|&|/)? ?q?hs|(?:with|before) meals and at bedtime']
  - [3, 't\.?i\.?d|tds|(?:with|before) (?:each |every )?meals?']
  - [4, 'q\.?i\.?d|qds']
  - [0.5, 'q\.?o\.?d|(?:on )?alternate days']
  - [1, 'q\.? ?d(?:ay|aily)?|o\.?d(?!\.? (?:[btq]\.?i\.?d|q|twice|every))|daily|(?:a|per|each) day']
  - [0.4286, '(?:m/?w/?f|mon(?:days?)?\W+wed(?:nesdays?)?\W+(?:and )?fri(?:days?)?)(?![^;\n]{0,40}(?:other|remaining) days)']
  - [0.1429, 'every (?:mon|tues|wednes|thurs|fri|satur|sun)day(?!,| and)']

# Each time of day that a prescription names is one dose.
times_of_day:
  morning: (?:q\.? ?|(?:every|in the|in) )a\.?m|mane|(?:every|each|in the) morning|(?:with|before|at) breakfast
  noon: at (?:noon|midday)|(?:with|before|at) lunch|in the afternoon
  evening: (?:q\.? ?|(?:every|in the|in) )p\.?m|(?:every|each|in the) evening|(?:with|before|at) (?:dinner|supper)
  night: nightly|(?:q\.? ?)?h\.?s|nocte|(?:at|before) (?:bedtime|night|bed)|(?:every|each) night

as_needed: p\.?r\.?n|(?:as|if|when) (?:needed|required|necessary)
