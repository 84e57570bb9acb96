description: Disorders with their concepts and assertion values, by dictionary, CRF and linker
resources:
  lexicons: [builtin]
steps:
  - include: text
  - use: language
  - use: dictionary
    with: {lexicons: $lexicons}
  - use: crf
    with: {model: builtin}
  - use: linker
    with: {lexicons: $lexicons}
  - use: sense-filter
  - use: assertion
