description: Disorders and codes, with medications, measurements, procedures, anatomical sites and their relations
steps:
  - include: clinical

  - name: medications
    use: dictionary
    with:
      type: Medication
      builtin_lexicon: data/medications.jsonl.xz
      lexicons: builtin
      shared_lexicons: $lexicons
      semantic_types: [T121, T125, T127, T195]
  - name: measurements
    use: dictionary
    with:
      type: Measurement
      builtin_lexicon: data/measurements.jsonl.xz
      lexicons: builtin
      shared_lexicons: $lexicons
      semantic_types: [T034, T059, T201]
  - name: procedures
    use: dictionary
    with:
      type: Procedure
      builtin_lexicon: data/procedures.jsonl.xz
      lexicons: builtin
      shared_lexicons: $lexicons
      semantic_types: [T060, T061]
  - name: sites
    use: dictionary
    with:
      type: AnatomicalSite
      builtin_lexicon: data/sites.jsonl.xz
      lexicons: builtin
      shared_lexicons: $lexicons
      semantic_types: [T017, T022, T023, T024, T029, T030]
  - name: severities
    use: dictionary
    with: {type: Severity, builtin_lexicon: data/severities.csv, lexicons: builtin}
  - name: procedure-suffixes
    use: pattern
    with:
      type: Procedure
      patterns: '\b[a-z]{7,}+(?:(?<=ectomy|ostomy|oscopy|plasty|graphy|ntesis|rhaphy|tripsy|odesis)(?<!demography)(?<!geography)(?<!topography)|(?<=otomy|opexy|ogram)(?<!program)(?<!kilogram)(?<!microgram)(?<!dichotomy)|(?<=tomies))'
      values: {source: procedure-suffixes}
  - use: unlisted-medications
  - use: measurement-values

  - name: entity-assertion
    use: assertion
    with: {only_type: Entity, cues: $assertion.cues}
  - use: entity-cues
  - {name: measurement-rules, use: context-rules, with: {type: Measurement}}
  - {name: medication-rules, use: context-rules, with: {type: Medication}}
  - {name: procedure-rules, use: context-rules, with: {type: Procedure}}
  - {name: site-rules, use: context-rules, with: {type: AnatomicalSite}}
  - use: signatures

  - name: site-relations
    use: relations
    with:
      category: site
      heads: [Mention, Procedure]
      tail: AnatomicalSite
      appositive: true
      nested: true
      tail_first: '[ -]|:[ \t]*(?:no |mild |moderate |severe )?'
      head_first: |-
        [ ]|(?:\s(?:is|was|are|were|noted|seen|present|located|localized|found|scan|performed))*
        \s(?:of|in|on|at|to|over|within|involving|around|along|from|across|throughout|affecting|into)\s
        (?:(?!(?:and|or|with|but|for|to|no)\b)[a-z-]+\s+){0,3}
      tail_separator: ',? (?:and |or )?(?:the )?|/'
  - name: severity-relations
    use: relations
    with:
      category: severity
      heads: Mention
      tail: Severity
      nested: true
      tail_first: ',?[ -](?:(?!(?:and|or|with|but|in|of|on|to|for|no)\b)[a-z-]+ ){0,2}'
      head_first: ' (?:is|was|are|were|ha(?:s|ve) been|remains|became)(?: now| very| quite| fairly| rated)? | \('
      appositive: true
      remove_unlinked: true
  - name: reason-relations
    use: relations
    with:
      category: reason
      heads: Medication
      tail: Mention
      head_separator: '(?: (?:[\d.]+ ?(?:mg|mcg|g)?|po|iv|daily|bid|tid))*(?:,? (?:and|or) |/)'
      skip_heads: {status: [allergy, stopped], negated: true}
      head_first: |-
        (?:,? (?!(?:and|but|with|in|after|before|he|she|no|seen|here|admitted|present\w*|refer\w*|evaluat\w+|monitor\w*|watch|risk)\b)(?:[\w/%-]|\.(?! [a-z]{3}))+){0,14}?
        (?:,? (?:for|prn|p\.r\.n\.?|as needed|to (?:treat|control|prevent|help with)) (?:(?!(?:and|with|but|no)\b)[a-z-]+ ){0,2}| \((?:for |chronic )?)
      tail_first: |-
        (?<!rash)(?<!bleed)(?<!bleeding)(?<!hemorrhage)(?<!cough)(?<!fever)(?<!nausea)(?<!hives)(?<!myalgia)(?<!myalgias)(?<!angioedema)(?<!diarrhea)
        ,? (?:(?:is|was|which is|which was|well|being|currently|now) )*(?:on|(?:treated|controlled|managed|relieved|improved) (?:with|on|by)|started on|requiring|for which \w+ (?:takes|uses|is on)) (?:a course of )?(?:oral |iv |daily )?|
        \s?[:–-] (?:will )?(?:continue|start|increase|on|give|add|resume|restart)(?: on| with)? (?:home |oral |iv )?
      tail_separator: ' (?:and|or) |/'
