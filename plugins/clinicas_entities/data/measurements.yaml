# The vocabulary of results. Each pattern is a regular expression over lowercase text.

# Words that may occur between a name and its value.
connectors: |-
  is|was|are|were|of|at|to|in the|has|had|been|now|today|yesterday|currently|still|only|again|this morning|this am|last|most recent(?:ly)?|
  about|around|approximately|approx\.?|roughly|visually|estimated|calculated|measured|measures|measuring|noted|found|reported|recorded|be|
  levels?|values?|counts?|results?|readings?|scores?|ratio|concentration|range[sd]?|ranging|(?:elevated|high|low|normal),|between|from|remains?|remained|stable|came back|returned|show(?:s|ed)|
  (?:very |mildly |moderately |severely |slightly |markedly )?(?:elevated|raised|high|low|reduced|depressed|(?:de|in)creased(?! \d))|normal|preserved|good|(?:sub|supra)?therapeutic|
  improved|went|came|(?:rose|risen|fell|fallen|dropped|declined|up|down)(?! \d)|trended|trending|peaked|peak|nadir|as|which|runs?|running|averag\w+|goal|target|ct|
  (?:by|on|in|from|at|during|per|done|drawn|obtained)(?: [\w'’/:-]+){1,5}?(?= (?:is|was)\b)|(?:19|20)\d\d(?= was|:)|at \d\d?:?\d\d|on \d\d? ?l(?:pm)?(?: nc)?|
  (?:on|at|upon) (?:admission|arrival|discharge|presentation|room air|ra|recheck|repeat|echo|tte|home)|(?:in|on) (?:the )?(?:ed|er|clinic|office)|
  (?:last|this) (?:week|month|year|visit)|\d+ (?:days?|weeks?|months?|years?) ago|(?:on|in|from) (?:\d+/\d+(?:/\d+)?|\d{4}-\d\d-\d\d|(?:19|20)\d\d)|
  in (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*(?: \d{4})?|sitting|standing|supine|oral|rectal|[lr]

comparators:
  "<=": <=|≤|</=|less than or equal to|at most
  ">=": '>=|≥|>/=|greater than or equal to|at least'
  "<": <|less than|lower than|under|below
  ">": '>|(?:greater|more|higher) than|over|above'

# Other units are kept as written if they have the form of a concentration or rate, such as mg/dL.
units:
  "%": '%|percent'
  mmHg: mm ?hg
  °F: '(?:[°º] ?|deg(?:rees)? )?f(?:ahrenheit)?(?!/)'
  °C: '(?:[°º] ?|deg(?:rees)? )?c(?:elsius)?(?!/)|℃'
  /min: 'bpm|(?:beats|breaths)?(?: ?/ ?| per )min(?:ute)?'
  kg/m2: kg/m[2²]
  kg: kgs?|kilograms?
  lb: lbs?|pounds?
  cm: cm
  in: inches|in(?=[.,;]|$)
  ms: ms|msec
  s: sec|seconds?
  fL: fl

# Names whose value may be followed by a maximum, as in 14/15.
scores: .*(?:score|scale)|mmse|moca|phq-9|gad-7|nihss

# Names that are often written with no space before the value.
joined_names: {BP: blood pressure, HR: heart rate, RR: respiratory rate, T: temperature, Temp: temperature, EF: ejection fraction}

# A number outside these bounds is not a value of that measurement.
bounds:
  temperature: [25, 115]
  heart rate: [15, 350]
  respiratory rate: [4, 120]
  oxygen saturation: [30, 100]
  ejection fraction: [0.05, 100]
  sodium: [90, 200]
  potassium: [1, 12]
  chloride: [50, 160]
  calcium: [0.5, 25]
  prothrombin time: [5, 200]
  blood pressure: [40, 320]
  hemoglobin a1c: [2, 200]
  hemoglobin: [1, 250]
  inr: [0.5, 30]
  body mass index: [8, 150]
