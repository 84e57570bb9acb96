# docs/entities.md describes the format. A later rule overrides an earlier one.
lists: true
before_gap: an?|the|his|her|serum|oral|po|iv|on|with
after_gap: was|were|is|are|has|been|remains?|remained|came back|levels?|also|all|both|still|very|mildly|slightly|markedly|severely|moderately|x ?\d
rules:
  # Substances that are also drugs. The rules for Medication remove the drug if the measurement remains.
  - {inside: Medication, remove: true}
  - {overlaps: Medication, where: {value: null}, section: medications|allergies, remove: true}
  - overlaps: Medication
    where: {value: null}
    before: (?:re)?start\w*|continue\w*|stop\w*|tak(?:es?|ing)|g[ai]ven?|on|add(?:ed)?|replete\w*|replace\w*|received|prescribed?|oral|iv|po|supplemental
    remove: true
  - overlaps: Medication
    after: '[\d.,]+ ?(?:mg|mcg|meq|iu|units?|g)\b(?! ?/ ?[dm]?l)|supplement\w*|tablets?|pills?|infusions?|injections?|daily|replacement|repletion|sulfate|chloride|succinate'
    remove: true

  - {overlaps: Medication, after: diet|intake, remove: true}
  - {text: egfr, after: 'mutat\w+|inhibitors?|exon|gene|tkis?|expression|amplification', remove: true}

  - {before: elevated|raised|high|increased|rising, set: {interpretation: high}}
  - {before: low|reduced|decreased|depressed, set: {interpretation: low}}
  - {before: normal|preserved|unremarkable, set: {interpretation: normal}}
  - {before: abnormal|deranged, set: {interpretation: abnormal}}
  - {before: positive, set: {interpretation: positive}}
  - {before: negative, set: {interpretation: negative}}
  - {after: elevated|raised|high, set: {interpretation: high}}
  - {after: low|reduced|depressed, set: {interpretation: low}}
  - {after: normal|preserved|unremarkable|wnl|within (?:the )?normal, set: {interpretation: normal}}
  - {after: abnormal|deranged, set: {interpretation: abnormal}}
  - {after: positive|pos, set: {interpretation: positive}}
  - {after: negative|neg|undetectable, set: {interpretation: negative}}

  # A target, threshold or order is not a result.
  - {before: '(?:goal|target)(?: of| for)?|if|unless|(?:hold|call|transfuse|return|notify(?: \w+)?|titrate) (?:for|to)|keep|maintain|aim(?:ing)? for', set: {conditional: true}}
  - {after: goal|target, set: {conditional: true}}
  - {before: '(?:re)?check|order(?:ed)?(?: for)?|obtain|monitor|due for|(?:will|to) (?:get|draw|send|repeat|follow)', where: {value: null}, set: {conditional: true}}

  # These words name a measurement only if a result follows.
  - text: (?!bp|ef|hr|ua)\w\w?|weigh\w+|height|sats?|satting|saturating|saturations?|resp|pulses?|protein|sugars?|anc|mag|leukocytes|qrs
    where: {value: null, interpretation: null}
    remove: true
  - {text: '\w|pt|ca|mg|o2|resp|pulses', where: {value: null}, remove: true}
