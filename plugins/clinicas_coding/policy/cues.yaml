# Assertion cues for `policy`, `description-coder` and `mira`.
# A policy uses the values of the `assertion` step instead if its keyword is part of a mention.
#
# The scope of a `before` cue extends to the end of its clause, and backward if the cue ends the clause.
# The scope of an `after` cue extends backward to the previous cue.

negated:
  before: ["no", not, without, w/o, neither, nor, never, denies, denied, denying, negative for, free of, clear of,
           absence of, absent, lack of, resolution of, resolved, clearing of, rules out, excludes,
           nil, sans, w/out, none of, deny, neg for, free from, devoid of, recovered from, disappearance of, ruled out,
           excluded, doesn't, don't, didn't, hasn't, haven't, hadn't, isn't, wasn't, aren't, weren't]
  after: [not seen, not identified, not present, not demonstrated, not evident, not visualized, not found,
          not observed, not appreciated, no longer, is absent, are absent, has resolved, have resolved,
          has cleared, is ruled out, was ruled out, been ruled out, is excluded, was excluded,
          not detected, not noted, not apparent, not visible, not shown, is negative, was negative, is gone,
          ": none", ": negative", ": neg"]

uncertain:
  before: [possible, possibly, possibility, probable, probably, likely, unlikely, suspect, suspected, suspicious,
           suspicion, presumed, questionable, question, query, "?", may, might, could, perhaps, suggest, suggesting,
           suggestive, consistent with, compatible with, concern, concerning, worrisome, favor, favored, favoring,
           consider, differential, equivocal, rule out, r/o, exclude, cannot exclude, can not exclude,
           cannot rule out, evaluate, eval, evaluation for, assess, check for, look for, screening for, risk of,
           versus, vs, or, if,
           maybe, poss, prob, susp, presumably, presumptive, potential, doubtful, unconfirmed, c/w, in keeping with,
           indicative of, ddx, unable to exclude, unable to rule out]
  after: [versus, vs, or, "?", cannot be excluded, can not be excluded, not be excluded, not excluded,
          not entirely excluded, cannot be ruled out, not ruled out, is possible, is a possibility, is likely,
          is unlikely, is suspected, is favored, is considered, is a consideration, may be present,
          should be considered, be ruled out, be excluded, not yet ruled out, not yet excluded, not been ruled out,
          not been excluded, remains a possibility, remains a consideration]

historical:
  before: [history of, hx of, h/o, hx, prior, previous, past, status post, s/p]

family:
  before: [family history, family history of, family hx, mother, father, parent, sister, brother, sibling]

# These make their sentence uncertain, and the previous sentence too if they are the first phrase.
afterthoughts: [verify clinically, confirm clinically, correlate clinically, please correlate clinically,
                please verify clinically, clinical correlation]

# Scope boundaries.
clause_ends: [but, however, although, though, except, whereas, ";", now, currently, presents with, presenting with]

# Pseudo-cues. Their only effect is to end the backward scope of a later cue.
not_cues: [with, nil change, no change, no interval change, no significant change, without change, not changed,
           no improvement, not improved, not resolved, incomplete resolution of, partial resolution of,
           partially resolved, not only, prior to, for the past, in the past, over the past, prior study,
           previous study, prior exam, previous exam]
