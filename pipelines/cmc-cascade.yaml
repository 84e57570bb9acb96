description: The 2007 paper's coding policies, and its rule system for the reports that they leave uncoded
steps:
  - include: cmc-rule
  - use: policy
    with: {system: $description-coder.system, book: $description-coder.book, edition: $description-coder.edition}
  - use: cascade
    with: {coders: [policy, description-coder]}
