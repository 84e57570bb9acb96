description: The 2007 paper's baseline, which assigns a code wherever its description occurs in the report
steps:
  - include: cmc-rule
    with:
      description-coder: {match: phrase, negation: false, drop_symptoms: false}
