description: Assertion values for the mentions that the input already has
steps:
  - include: text
  - use: assertion
