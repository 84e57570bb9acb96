description: "ShARe/CLEF 2013, run 2: a CRF on top of run 1, whose own mentions have no concept. Requires training"
steps:
  - include: share-lookup
  - use: crf
    with:
      features: [word, shape, ngrams, disjunctions, position, cui, semantic_type, dictionary]
