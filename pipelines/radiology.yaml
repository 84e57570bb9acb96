description: Disorders and ICD-9-CM codes for radiology reports
steps:
  - include: disorders
    with: {assertion: {skip: true}}  # runs below, after index-terms has added its mentions
  - use: index-terms
    with:
      system: $rule-coder.system
      book: $rule-coder.book
      edition: $rule-coder.edition
      index: $rule-coder.index
      words: $rule-coder.words
      traits: $rule-coder.traits
  - {name: index-sense-filter, use: sense-filter, with: {sources: index-terms}}
  - use: assertion
  - use: rule-coder
    with: {system: ICD-9-CM, studies: true}
  - use: policy
    with: {system: $rule-coder.system, book: $rule-coder.book, edition: $rule-coder.edition, yield_to: rule-coder}
  - use: cascade
    with: {coders: [policy, rule-coder], per: finding}
