# docs/entities.md describes the format. A later rule overrides an earlier one.
lists: true
before_gap: |-
  an?|the|his|her|their|my|your|any|all|some|on|of|with|taking|using|to take|him|them|patient|pt|home|daily|oral|po|iv|topical|inhaled|intravenous|
  (?:low|high)[ -]dose|empiric|course|trial|doses?|dosage|these|following|medications?|meds|prn|regular|otc|use|includes?|iodinated|full|cycles?|
  (?:\d+|two|three|five|seven|ten)[ -](?:day|week|month)s?|[\d.]+ ?(?:mg|mcg|g|units?)?
after_gap: |-
  [\d.,/]*\d|mg|mcg|g|units?|meq|po|iv|sq|daily|nightly|bid|tid|qid|qd|qhs|prn|q\d+h|p\.o\.|[btq]\.i\.d\.|q\.(?:d|h\.s)\.|once|twice|a day|xl|er|xr|sr|dose|dosage|therapy|treatment|drip|infusion|
  was|were|is|are|has|have|had|been|being|will|be|should|then|also|now|recently|subsequently|later|therefore|gradually|temporarily|which
rules:
  # The name of a substance, where it is not a treatment.
  - {after: 'levels?|trough|concentrations?|receptors?|deficiency|antibod(?:y|ies)|resistant|sensitive|susceptible|diet|intake|rich', remove: true}
  - {before: '(?:resistan(?:t|ce)|susceptib\w+) to|(?:screen|tox\w*|uds|urine|tested)(?: was| is)? (?:positive|negative) for', remove: true}
  - {before: sensitive to, section: '(?!allergies).*', remove: true}
  - {overlaps: Measurement, remove: true}

  - before: |-
      (?:re-?)?start(?:s|ed|ing)?|beg[aiu]n(?:ning)?|(?:re)?initiat(?:e|ed|ing|ion)|commenc(?:e|ed|ing)|add(?:ed|ing|ition)?|resum(?:e|ed|ing)|new|
      prescrib(?:e|ed|ing)|(?:prescription|rx|script) for|(?:placed|put) (?:\w+ )?on|introduc(?:e|ed|tion)|(?:will|let's|to) (?:try|treat with|give)|
      (?:switch|chang|transition|convert)\w* (?:\w+ )?to|in favou?r of
    set: {status: started}
  - {before: '^\s*to', set: {status: started}}
  - before: |-
      (?:increas|decreas|reduc|doubl|halv|titrat|up-?titrat|down-?titrat|taper|adjust|rais|chang|wean)(?:e|es|ed|ing|tion)?|lower(?:ed|ing)?|
      (?:increase|decrease|reduction|change) in|cut (?:back|down)|go up
    set: {status: changed}
  - before: |-
      stop(?:s|ped|ping)?|discontinu(?:e|ed|ing|ation)|d/?c(?:'?e?d)?|hold(?:ing)?|held|withh[eo]ld|ceased?|cessation|quit|off|no longer|
      complet(?:ed|ion)|finished|ran out|withdr[ae]wn?|(?:switch|chang|transition|convert)\w* (?:\w+ )?from|instead of|in place of|
      (?:not|cannot|\w+n['’]t|unable to) tolerate|replaced?|swap(?:ped)?|suspend(?:ed)?|paused?
    set: {status: stopped, negated: false}
  - before: '(?:previously|formerly)(?: been)?(?: treated| took| taken| used| tried)?|used to (?:take|use|be)|(?:has|had|have) tried|failed|former|(?:prior|previous|past) (?:treatment|therapy|use|trial)'
    set: {status: stopped, historical: true}
  - {before: '(?:replaced|swapped|substituted) (?:by|with|for)', set: {status: started}}
  - {before: 'replaced?', text: 'potassium.*|magnesium.*|calcium.*|iron|.*fluids?|vitamin.*', set: {status: current}}
  - before: |-
      continu(?:e|es|ed|ing)|(?:not|never|\w+n['’]t) (?:to )?(?:stop|discontinue|hold|change|miss|increase|decrease|reduce)|
      no changes? (?:in|to)|d/?c(?:'?e?d)? (?:to )?(?:home|on|with)
    set: {status: current, negated: false}

  - {after: '(?:re)?started|(?:re)?initiated|added|begun|commenced|prescribed|resumed|introduced', set: {status: started}}
  - after: (?:increas|decreas|reduc|doubl|halv|titrat|up-?titrat|taper|adjust|lower|rais|wean)e?d|(?:changed|increase|decrease) (?:to|from) \d+\w*
    set: {status: changed}
  - after: |-
      stopped|discontinued|d/?c'?e?d|held|on hold|withheld|withdrawn|ceased|suspended|completed|(?:weaned|tapered|titrated) off|
      (?:switched|changed|transitioned|converted) to(?! (?:\d|po\b|oral|iv\b|once|twice|[bt]id|daily))|replaced (?:by|with)|paused|
      (?<=[:-] )(?:stop|hold|discontinue)(?=\s*(?:[.;]|$)| (?:today|now|until|for now))
    set: {status: stopped, negated: false}
  - {before: 'switch(?:ed)?|chang(?:ed?)|transition(?:ed)?', after: 'to\s*$', set: {status: stopped}}
  - {after: 'in the past|last year|until (?:(?:19|20)\d\d|last|recently)|previously', where: {status: current}, set: {status: stopped, historical: true}}
  - {before: 'was|had been', after: 'until', where: {status: current}, set: {status: stopped, historical: true}}
  - {after: 'but (?:(?:he|she|it|this|has|had|was|since|then|recently) )*(?:stopped|discontinued|quit|ran out)(?= (?:it|taking it|due|because|after|in|last|\d)|\W*$)', set: {status: stopped}}

  - before: |-
      (?:not|never|\w+n['’]t)(?: currently| presently| yet| been| be| to)*(?: on| taking| take| taken| took| using| use| used| receiv\w+| given?| (?:re)?start\w*| resume| add| tried| prescribed?| need| requir\w+| treated)|
      no|without|denie[sd](?: use)?|avoid(?:s|ed|ing)?|declin(?:e[sd]|ing)|refus(?:e[sd]|ing)|no (?:need|indication) for|not a candidate for|
      (?:cannot|unable to) (?:take|use|afford)|hold(?:ing)? off
    set: {negated: true, uncertain: false, status: current}
  - {after: 'not (?:been )?(?:given|started|indicated|needed|required|taken|used|prescribed|recommended)|declined|refused|contraindicated|avoided', set: {negated: true}}
  - before: |-
      (?:consider(?:s|ed|ing)?|offered|(?:recommend|suggest)(?:s|ed)?(?= (?:starting|adding|initiating))|discuss(?:ed)?|(?:may|might|could|would) (?:need|require|benefit from|try|add|start|consider)|candidate for)
      (?: (?:starting|adding|initiating|switching to|to start))?|
      if [^.;:]{3,45}?(?:,| then| will| can)(?: (?:we|will|can|may|then))* (?:start|add|try|begin|give|switch to)
    set: {conditional: true, uncertain: false}

  - after: (?:if|unless|when|for) (?:sbp|bp|hr|systolic|heart rate|pulse|k|inr)|if|unless
    where: {status: stopped}
    set: {status: current, conditional: false}
  - {after: 'in (?:19|20)\d\d|(?:\w+ )?(?:years?|months) ago', before: 'was|were|took|used|received', set: {status: stopped, historical: true}}
  - {after: 'induced|related|associated|side effects?', where: {status: current}, set: {generic: true}}

  - {section: allergies, set: {status: allergy}}
  - {section: allergies, before: 'given|received|takes|taking|on|continue|start(?:ed)?|tolerate[sd]?|(?:can|able to) (?:take|get|have|use)', set: {status: current}}
  - before: |-
      (?:allerg(?:y|ies|ic)|intoleran(?:t|ce)|hypersensitiv\w+|anaphylaxis|reactions?)(?: to| of)?|(?:hives|rash|angioedema|anaphylaxis) (?:with|from|to)|
      (?:all|adrs?)(?=:)
    set: {status: allergy}
  - {before: '(?:seasonal|environmental|nasal|for(?: his| her)?) allerg(?:y|ies)', set: {status: current}}
  - {section: allergies, after: '(?<=mg |cg )(?:po )?(?:daily|nightly|[bt]id)(?=\W*$)', set: {status: current}}
  - after: |-
      (?<!, )(?:allerg(?:y|ies|ic)(?! (?:tab|pill|relief|med|spray|eye|nasal)\w*|:)|intoleran(?:t|ce))|hypersensitivity|anaphylaxis|hives|
      (?:cause[sd]|(?:gives|gave) (?:him|her|me)) (?:an? )?(?:rash|hives|anaphylaxis|angioedema|itching)
    set: {status: allergy}
  - {before: '(?:no|not|denies)(?: known| any)? allerg\w+ to', set: {negated: true}}
