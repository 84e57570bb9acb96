description: The 2007 paper's learning system, k-best MIRA over the sets of codes seen in training
steps:
  - include: text
  - use: language
  - use: mira
    with: {system: ICD-9-CM, book: cmc-codes.csv, negative_words: cmc-negative-words.csv, missed_cost: 1.5}
