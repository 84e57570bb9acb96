description: Disorders by dictionary lookup, with their assertion values
resources:
  lexicons: [builtin]
steps:
  - include: text
  - use: language
  - use: dictionary
    with: {lexicons: $lexicons}
  - use: assertion
