"""Keys of `weights` in linker.json. The values are a stored format: a changed key silently scores 0."""

SEEN_ID, ID_FREQUENCY, RARE_ID_PREFIX, COMPOSITE_ID = "used", "uses", "rare_kind", "several"
LEXICON_COVERAGE, CORPUS_COVERAGE, TOTAL_COVERAGE = "in_lexicon_names", "in_corpus_names", "in_any_name"
HEAD_COVERED, NEIGHBOR_VOTES, UNKNOWN_BIAS = "head_in_any_name", "votes", "unknown"
CORPUS_MATCH, CORPUS_ABBREVIATION_MATCH = "learned", "learned_short"
RULE_SCORE, RULE_EXACT, RULE_FIRST_ID = "linked", "linked_exactly", "linked_first"
ANCESTOR_RULE_SCORE, ANCESTOR_COSINE = "linked_below", "below_cosine"
IN_DOCUMENT, LONG_FORM_IN_DOCUMENT = "nearby", "nearby_in_full"

# Cosine, equal stems, mention coverage by a contained name, name coverage, name coverage with equal heads.
LEXICON_SIMILARITY = ("lexicon_cosine", "lexicon_same", "lexicon_within", "lexicon_said", "lexicon_head")
CORPUS_SIMILARITY = ("corpus_cosine", "corpus_same", "corpus_within", "corpus_said", "corpus_head")
LEXICON_COSINE, CORPUS_COSINE = LEXICON_SIMILARITY[0], CORPUS_SIMILARITY[0]

# Log count of differing content stems, whether there are none, and whether the head differs.
REMOVED_STEMS = ("lost", "nothing_lost", "head_lost")
ADDED_STEMS = ("added", "nothing_added", "head_added")
