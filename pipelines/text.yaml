description: Sections, sentences, tokens, abbreviations and synonyms
steps:
  - use: sections
  - use: tokens
  - use: sentences
  - use: abbreviations
  - use: synonyms
