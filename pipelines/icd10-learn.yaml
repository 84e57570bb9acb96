description: ICD-10-CM codes from a model trained on your coded notes
steps:
  - include: clinical
    with:
      crf: {keep_dictionary: true}  # also after fine-tuning, which a few reviewed notes would otherwise degrade
      rule-coder: {external_causes: true}  # mira reports them only if the corpus does
  - use: mira-candidates
    name: mira
    with:
      coders: [rule-coder]
      learn_external_causes: true
      system: $rule-coder.system
      book: $rule-coder.book
      edition: $rule-coder.edition
      kinds: $rule-coder.kinds
      index: $rule-coder.index
      words: $rule-coder.words
      traits: $rule-coder.traits
