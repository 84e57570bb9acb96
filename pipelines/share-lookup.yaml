description: "ShARe/CLEF 2013, run 1: concept lookup, filtered to the ten semantic types of disorders"
# A dictionary replaces MetaMap. With a license, use --set dictionary.use=metamap.
resources:
  lexicons: [builtin]
steps:
  - use: tokens
  - use: sentences
  - use: language
  - use: dictionary
    with: {lexicons: $lexicons}
