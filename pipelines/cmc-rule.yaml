description: The 2007 paper's rule system, which looks for the words of its 45 codes' descriptions in each sentence
steps:
  - include: text
  - use: language
  - use: description-coder
    with: {system: ICD-9-CM, book: cmc-codes.csv}
