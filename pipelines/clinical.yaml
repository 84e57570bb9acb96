description: Disorders and ICD-10-CM codes for any note
steps:
  - include: lookup
  - use: rule-coder
    with: {system: ICD-10-CM}
