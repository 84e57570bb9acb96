# docs/entities.md describes the format. A later rule overrides an earlier one.
before_gap: |-
  upper and|upper|lower|internal|external|common|superficial|deep|dorsal|volar|plantar|index and|mid|middle|medial|lateral|anterior|posterior|proximal|distal|superior|inferior|inner|outer|sided?|main|total|partial|first|second|third|fourth|fifth|\d(?:st|nd|rd|th)
after_gap: is|are|were|clear|normal|intact|equal|to|auscultation|cta|pain|swelling|edema
rules:
  - {before: specialty|service|department|seen by|consult, remove: true}
  - {text: back, before: '(?:come|came|go|went|be|call|get) right', remove: true}
  - {text: back, after: 'of', remove: true}
  - {text: mouth|tongue|skin, before: by|under the, remove: true}
  - {text: 'left\b.*|l[lu][elq]', set: {laterality: left}}
  - {text: 'right\b.*|r[lum][elq]', set: {laterality: right}}
  - {text: 'b[lu]e', set: {laterality: bilateral}}
  - {before: 'left|(?<![\d/] )(?<!/)l|lt\.?|\(l\)', set: {laterality: left}}
  - {before: 'right|(?<!/)r|rt\.?|\(r\)', set: {laterality: right}}
  - {before: '(?<!left and )(?<!right and )(?:left|right)|(?<![\d/] )(?<!/)[lr]', extend: true}
  - {before: 'bilateral|bilat\.?|both|b/l|(?:left|right) (?:and|&) (?:left|right)', set: {laterality: bilateral}}
  - {after: 'bilaterally|bilat|b/l', set: {laterality: bilateral}}
  - {after: 'on the left|(?:(?<=[,:-] )|(?<=\())left(?: side)?(?=\s*(?:[.,;)]|$))', where: {laterality: null}, set: {laterality: left}}
  - {after: 'on the right|(?:(?<=[,:-] )|(?<=\())right(?: side)?(?=\s*(?:[.,;)]|$))', where: {laterality: null}, set: {laterality: right}}
