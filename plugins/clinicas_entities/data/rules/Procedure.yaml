# docs/entities.md describes the format. A later rule overrides an earlier one.
lists: true
before_gap: |-
  an?|the|his|her|any|another|for|to (?:have|undergo|get)|repeat|follow[ -]?up|screening|routine|elective|urgent|emergent|stat|outpatient|possible|diagnostic|further|
  left|right|bilateral|[lr]|total|partial|radical|open|laparoscopic|robotic|him|patient|pt|
  head|brain|chest|abdominal|pelvic|renal|cardiac|knee|hip|shoulder|lumbar|carotid|breast|thyroid|liver
after_gap: |-
  was|were|is|are|has|have|had|been|being|also|then|done|performed|of|the|with|without|contrast|and|left|right|
  head|brain|chest|abdomen|pelvis|spine|lumbar|cervical|thoracic|neck|knee|hip|shoulder|x ?\d
rules:
  - {overlaps: Measurement, remove: true}
  - {before: 'specialty|service|department(?: of)?|seen by|consult(?:ed)?|referr(?:ed|al) to', text: .*surgery, remove: true}
  - {text: anesthesia, before: 'department of|by', remove: true}
  - {text: anesthesia, after: department|team|staff|service, remove: true}
  - {text: ct, before: 'plt|platelet|cell|#? ?\d{2,3}(?= ct)', after: '\d+|$', remove: true}
  - {text: amputation, before: traumatic, remove: true}
  - {text: us, before: '(?:to|from|outside|moved \w+|born in|lives? in)\s+the', remove: true}
  - before: '(?:(?:partial|total|subtotal|radical|laparoscopic|open|diagnostic|exploratory|flexible|sleeve|simple|modified)\s+)+'
    extend: true

  - {before: 's/p|status[ -]post|(?:history|hx) of|h/o|prior|previous|remote|last|post(?=-)', set: {historical: true}}
  - after: '(?:in |on )?(?:(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w* (?:of )?|(?:\d+/)*)(?:19|20)\d\d|(?:\w+ ){1,3}(?:years?|yrs?|months?) ago|last (?:year|month)|in the past|as a (?:child|teenager|baby)|at (?:the )?age'
    set: {historical: true}

  - before: |-
      schedul(?:e|ed|ing)(?: (?:him|her|them))?|plan(?:s|ned|ning)?(?: is)?(?: on| to (?:do|perform|obtain|get))?|order(?:ed|ing)?|obtain|get|check|arrange|book(?:ed)?|request(?:ed)?|
      recommend(?:s|ed)?|advised?|suggest|refer(?:red|ral)?(?: (?:him|her|them))? (?:for|to)|due for|overdue for|await(?:s|ing)|pending|upcoming|needs?|proceed (?:with|to)|consent(?:ed)? for|
      (?:will|to|should|would like to) (?:then |also |now )?(?:have|undergo|get|obtain|do|perform|repeat|need|require|order|send for|go for)|
      consider(?:ing)?|(?:may|might|could) (?:need|require|benefit from)|candidate for|in preparation for|listed for|
      (?:pre-?op\w*(?: \w+)?|cleared|clearance|npo(?: after midnight)?|set up) for|(?:will|to) (?:be )?(?:taken?|go|bring)(?: him| her)? to the (?:or|operating room|cath lab)|^[\W\d]*repeat
    set: {planned: true}
  - after: |-
      scheduled|planned|postponed|rescheduled|set for|considered|ordered|recommended|requested|arranged|booked|pending|overdue|due(?! to)|advised|(?:will|to|should) be \w+|tomorrow|next (?:week|month|year)|
      in (?:\d+|one|two|three|six)(?:-\d+)? (?:days?|weeks?|months?|years?)
    set: {planned: true}
  - {section: (?:assessment_and_)?plan, before: '^[\W\d]*', after: '\.?$|to|for|if|today|(?:on )?\w+day', set: {planned: true}}
  - {after: 'show(?:s|ed)|reveal(?:s|ed)|demonstrat(?:es|ed)|confirm(?:s|ed)|normal|negative|unremarkable|results?|report', set: {planned: false}}
  - {after: '(?:ordered|requested),? (?:and|which|that) (?:it )?(?:show\w+|reveal\w+|was (?:normal|negative|positive|done))', set: {planned: false}}
  - {after: '(?<=was )(?:performed|done|completed)', set: {planned: false}}
  - before: '(?:used|proceeded|able|taken|brought|went on|was then \w+) to (?:\w+ to )?(?:perform|do|obtain|have|undergo|get)|s/p|status[ -]post'
    set: {planned: false}
  - before: '(?:risks?|benefits|alternatives|possibility|option) (?:of|to)|options (?:include|are)|discuss(?:ed)?|offered|interested in'
    set: {conditional: true}

  - before: |-
      no(?: prior| previous)?|(?:never|not|\w+n['’]t)(?: yet)? (?:had|have|undergone|undergo|done|need|require|get|recommend|want)|declin(?:e[sd]|ing)|refus(?:e[sd]|ing)|
      no (?:need|indication|plans?) for|not a candidate for|cancel+(?:ed)?|defer(?:red)?|hold off on|(?:unable to|cannot) (?:have|undergo|get|obtain|perform)
    set: {negated: true, planned: false}
  - after: (?:not|never) (?:yet )?(?:been )?(?:done|performed|obtained|indicated|needed|required|recommended|necessary|possible)|(?:(?:recommended|offered|advised),? but (?:\w+ ){0,2})?(?:declined|refused)|cancel+ed|deferred
    set: {negated: true, planned: false}
  - {where: {planned: true}, set: {conditional: true, historical: false, uncertain: false}}
