description: The 2007 paper's best system, k-best MIRA with the cascade's codes among its features
steps:
  - include: cmc-cascade
  - use: mira
    with:
      system: $description-coder.system
      book: $description-coder.book
      edition: $description-coder.edition
      negative_words: cmc-negative-words.csv
      missed_cost: 1.5
      coders: [policy, description-coder]
