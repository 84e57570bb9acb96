"""Completes a statement with details that the note gives elsewhere: type, site, side, and the patient's sex."""

from collections import Counter, defaultdict
from itertools import compress, pairwise

from clinicas_coding.rules.code_matcher import CodeMatcher
from clinicas_coding.rules.statement import CONCLUSION_SECTIONS, VISIT_REASON_SECTIONS, Note, Role, Statement
from clinicas_coding.rules.vocabulary import SIDES, Vocabulary, Words

_MIN_LOCATION_SHARE = 0.6
_REASON = ", with details from elsewhere in the note"


class DetailPropagator:
    def __init__(self, vocabulary: Vocabulary, matcher: CodeMatcher) -> None:
        self._vocabulary, self._matcher = vocabulary, matcher

    def propagate_sides(self, note: Note) -> None:
        """Add the side to a statement such as "knee effusion" if the note refers to only one knee."""
        unsided = [
            statement
            for statement in note.statements
            if statement.matches and "unspecified side" in statement.matches[0].assumed_details
            if SIDES.isdisjoint(statement.words)
        ]
        if not unsided:
            return
        sides: dict[str, set[str]] = defaultdict(set)
        for statement in note.statements:
            mention, words = statement.mention, statement.words
            if not SIDES.isdisjoint(words) and mention.subject == "patient" and not mention.negated:
                for site in self._find_paired_sites(words):
                    sides[site] |= SIDES & words
        for statement in unsided:
            sites = self._find_paired_sites(statement.words) or self._find_paired_sites(statement.matches[0].code_words)
            if len(stated_sides := set[str]().union(*[sides[site] for site in sites])) == 1:
                self.add_words(statement, frozenset(stated_sides))

    def propagate_sex(self, note: Note) -> None:
        """Replace a code that assumes a female patient, such as that of breast cancer, if the patient is male."""
        statements = {item for item in note.statements for match in item.matches if "female" in match.assumed_details}
        for statement in statements:
            if note.patient.sex and statement.mention.subject == "patient":
                self.add_words(statement, frozenset({note.patient.sex}))

    def propagate_conditions(self, targets: list[Statement], sources: list[Statement]) -> None:
        """Give each target the code of the one more specific statement of its condition among `sources`."""
        vocabulary = self._vocabulary
        distinct_sources = {(source.matches[0].reference.code, source.words): source for source in sources}
        sources_by_word = defaultdict(list)
        for source in distinct_sources.values():
            implied_words = vocabulary.add_hypernyms(source.words | source.matches[0].code_words)
            for word in implied_words:
                sources_by_word[word].append((source, implied_words))
        for target in targets:
            match, context = target.matches[0], target.query.context
            if not self._matcher.is_unspecified(match):
                continue
            required = (target.words & match.code_words) | frozenset(context.mention_words) - vocabulary.qualifiers
            # "Pulmonary hypertension" is no form of hypertension, so a strict word needs a closer code.
            prefix = match.reference.code[: 1 + (context.head_word in vocabulary.strict_words)]
            candidates = {
                code: source
                for source, implied_words in sources_by_word[context.head_word]
                if required <= implied_words
                and (code := source.matches[0].reference.code).startswith(prefix)
                and code[:7] != match.reference.code[:7]
            }
            if len(candidates) == 1:
                (source,) = candidates.values()
                target.matches = (source.matches[0], *target.matches[1:])
                target.evidence += source.evidence
                self.add_words(target, match.context_words)

    def propagate_location(self, note: Note) -> None:
        """Complete each problem that lacks its side or site from the location that the note is about."""
        vocabulary = self._vocabulary
        problems = [
            statement
            for statement in note.statements
            if statement.role is Role.PROBLEM
            and statement.section in CONCLUSION_SECTIONS
            and statement.mention.affirmed
        ]
        if not problems or not (location := self._find_location(note)):
            return
        for problem in problems:
            words = tuple(sorted(location - SIDES if problem.words & SIDES else location))
            if not problem.matches or problem.has_code("W"):
                # Only an injury: "sprain" is at the injured site, but "mass" or "infection" may be anywhere.
                matches = self._matcher.match_with_words(problem.query, *words)
                if problem.words.isdisjoint(vocabulary.sites) and matches and matches[0].reference.icd10[0] in "ST":
                    problem.matches = matches
            elif self._matcher.is_unspecified(match := problem.matches[0]):
                sites = vocabulary.sites & (problem.words | match.code_words) - vocabulary.default_words
                if sites <= vocabulary.add_hypernyms(location) or self._find_paired_sites(
                    sites
                ) == self._find_paired_sites(location):
                    self.add_words(problem, frozenset(words))

    def _find_location(self, note: Note) -> Words:
        """Return the side and site of the chief complaint, or else those that most such pairs in the note have."""
        location_words, paired_sites = self._vocabulary.sites | SIDES, self._vocabulary.paired_sites
        complaints = {item.words & location_words for item in note.statements if item.section in VISIT_REASON_SECTIONS}
        if len(complaints) == 1 and self._find_paired_sites(location := complaints.pop()) and location & SIDES:
            return location
        pairs = compress(pairwise(note.canonical), map(SIDES.__contains__, note.canonical))
        counts = Counter(frozenset(pair) for pair in pairs if pair[1] in paired_sites)
        ((location, count),) = counts.most_common(1) or [(frozenset(), 0)]
        return location if count > max(1, _MIN_LOCATION_SHARE * counts.total()) else frozenset()

    def add_words(self, statement: Statement, words: Words) -> None:
        statement.matches = self._matcher.refine_matches(statement.matches, words, _REASON)

    def _find_paired_sites(self, words: Words) -> set[str]:
        return set(filter(None, map(self._vocabulary.paired_sites.get, words)))
