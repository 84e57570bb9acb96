"""Completes an item of the assessment from the rest of its sentence, and from the discussion under it."""

import re
from itertools import dropwhile, takewhile

from clinicas_coding.rules.code_matcher import CodeMatch, CodeMatcher
from clinicas_coding.rules.detached_attributes import AttributeCollector
from clinicas_coding.rules.refinement import CodeRefiner
from clinicas_coding.rules.rule_tables import CodeReference
from clinicas_coding.rules.statement import CONCLUSION_SECTIONS, Note, Role, Statement
from clinicas_coding.rules.vocabulary import BILATERAL, SIDES, Vocabulary, Words

_REASON = ", with details from its discussion"
_MAX_DISCUSSION_TOKENS = 120
_JOINTS = frozenset({"shoulder", "elbow", "wrist", "hand", "hip", "knee", "ankle", "foot"})
_PLURAL_SITE = re.compile(rf"\b(?:(?:{'|'.join(sorted(_JOINTS))}|eye|ear|arm|leg|heel)s|feet)\b", re.IGNORECASE)
_SITE_CHARACTER, _PLURAL_COMMA = r"(?:(?!\b(?:of|at)\b)[\w &/-])", r"(?<=[^ui]s),"
_SITE_LIST = re.compile(
    rf"(?:[,:(] ?|(?:of|in) )(?P<sites>(?:{_SITE_CHARACTER}|,)+?(?: and | & |/|{_PLURAL_COMMA})"
    rf"(?:{_SITE_CHARACTER}|{_PLURAL_COMMA})*)(?:, (?P<side>left|right|bilateral)\b)?",
    re.IGNORECASE,
)
"""A comma alone narrows a site, as in "fifth metacarpal, right hand", unless the site is plural."""
_SITE_SEPARATOR = re.compile(r"(?:\s*(?:[,:/&()]|\band\b))+\s*", re.IGNORECASE)
_OBSTRUCTIVE_CODES = ("J44.9", "J45", "J47.9")
_EXACERBATION = re.compile(
    r"(?:^|[.:;\n•-] *|\b(?:believe|think) )(?:this|it|s?he|the patient|pt) "
    r"(?:is having|is experiencing|is in|is|has|presents with|represents) (?:currently |now )?an? "
    r"(?:(?:acute|mild|moderate|severe|asthma|copd) )*(?:exacerbation|flare)\b"
    r"(?! (?:about|every|once|twice|when|plan|of (?!(?:his |her )?(?:asthma|copd))))",
    re.IGNORECASE,
)


class ProblemCompleter:
    def __init__(self, vocabulary: Vocabulary, matcher: CodeMatcher, refiner: CodeRefiner) -> None:
        self._vocabulary, self._matcher = vocabulary, matcher
        self._collector = AttributeCollector(vocabulary, matcher, refiner)

    def complete_problems(self, note: Note) -> None:
        items = [
            statements
            for statements in note.sentences
            if statements[0].section in CONCLUSION_SECTIONS and statements[0].role is Role.PROBLEM
        ]
        for index, (problem, *others) in enumerate(items):
            if others and problem.matches:
                self._share_location(note, problem, others)
            for other in others:
                if other.mention.pieces and other.matches and "unspecified side" in other.matches[0].assumed_details:
                    self._add_words(other, _find_plural_site(note.doc.text[slice(*other.mention.spans[-1])]))
            if not others and self._code_listed_sites(note, problem):
                continue
            if not problem.mention.affirmed or (problem.matches and not self._is_unspecified(problem)):
                continue
            stop = items[index + 1][0].sentence.start if index + 1 < len(items) else len(note.canonical)
            conditions = (other for other in others if other.matches and not other.combined_code)
            attribute_stop = next((other.extent.start for other in conditions), None)
            self._collector.add_attributes(note, problem, attribute_stop or _find_discussion(note, problem, stop).stop)
            if not self._is_unspecified(problem):
                continue
            if "unspecified side" in problem.matches[0].assumed_details:
                sides = self._find_detached_side(note, problem) or _find_plural_site(_get_nearby_text(note, problem))
                self._add_words(problem, sides)
            elif problem.has_code(*_OBSTRUCTIVE_CODES):
                discussion = _find_discussion(note, problem, stop)
                if discussion and _EXACERBATION.search(note.get_text(discussion.start, discussion.stop)):
                    self._add_words(problem, frozenset({"acute", "exacerbation"}))
            elif not others and self._matcher.has_attribute(problem.matches[0], "siteless"):
                self._add_joint(note, problem, _find_discussion(note, problem, stop), is_first=not index)

    def _is_unspecified(self, problem: Statement) -> bool:
        return bool(problem.matches) and self._matcher.is_unspecified(problem.matches[0])

    def _add_words(self, problem: Statement, words: Words) -> None:
        if words:
            problem.matches = self._matcher.refine_matches(problem.matches, words, _REASON)

    def _code_listed_sites(self, note: Note, problem: Statement) -> bool:
        """Give "osteoarthritis, hips and knees" a code for each site. Return whether the sites have distinct codes."""
        vocabulary, query = self._vocabulary, problem.query
        if problem.extent.stop + 3 > problem.sentence.stop or problem.has_code("C"):  # one code has "scalp and neck"
            return False
        if not (site_list := _SITE_LIST.match(note.get_text(problem.extent.stop, problem.sentence.stop))):
            return False
        location_words = vocabulary.sites | SIDES
        # A trailing attribute, as in "burn of hand and forearm, second degree", would apply to every site.
        if not vocabulary.extract_words(site_list.string[site_list.end() :]) - location_words <= vocabulary.status_cues:
            return False
        attributes = [word for word in query.context.nearby_words if word not in location_words]
        sides = SIDES.intersection(note.get_words(problem.sentence.start, problem.extent.stop))
        sides = sides or vocabulary.extract_words(site_list["side"] or "")
        matches: dict[CodeReference, CodeMatch] = {}
        for phrase in filter(None, _SITE_SEPARATOR.split(site_list["sites"])):
            words = vocabulary.extract_words(phrase)
            if not words <= vocabulary.modifiers or words.isdisjoint(vocabulary.sites):
                if words <= vocabulary.status_cues:
                    break
                return False
            sides = words & SIDES or _find_plural_site(phrase) or sides - {BILATERAL}
            context = query.context._replace(nearby_words=(*sorted(words | sides), *attributes), shared_sites=())
            matches |= {match.reference: match for match in self._matcher.find_matches(query._replace(context=context))}
        has_distinct_codes = len({match.context_words & vocabulary.sites for match in matches.values()}) > 1
        if has_distinct_codes:
            problem.matches = tuple(matches.values())
        return has_distinct_codes

    def _share_location(self, note: Note, problem: Statement, others: list[Statement]) -> None:
        """Give the second condition of "right shoulder dislocation with labral tear" the location of the first."""
        other, sites = others[0], self._vocabulary.sites
        if not problem.has_code("I70", "I83", "M", "S") or "with" not in note.get_words(
            problem.extent.stop, other.extent.start
        ):
            return
        if other.matches:
            if SIDES.isdisjoint(other.words) and "unspecified side" in other.matches[0].assumed_details:
                self._add_words(other, problem.words & SIDES)
        elif sites.isdisjoint(other.words):
            matches = self._matcher.match_with_words(other.query, *sorted(problem.words & (sites | SIDES)))
            other.matches = tuple([match for match in matches if match.reference.icd10.startswith(("M", "S"))])

    def _find_detached_side(self, note: Note, problem: Statement) -> Words:
        """Return the side that coordinated modifiers separate from the mention: "left 6th and 7th rib fractures"."""
        modifiers = self._vocabulary.modifiers - self._vocabulary.sites | {"and", ",", "internal", "external", "common"}
        preceding = note.get_words(problem.sentence.start, problem.extent.start)
        nearest_first = dropwhile(self._vocabulary.sites.__contains__, reversed(preceding))
        words = takewhile(lambda word: word in modifiers or word[0].isdigit(), nearest_first)
        sides = SIDES.intersection(words)
        return sides if len(sides) == 1 else frozenset()

    def _add_joint(self, note: Note, problem: Statement, discussion: range, is_first: bool) -> None:
        """Locate a problem such as "arthritis" at the only symptomatic joint of its discussion or chief complaint."""
        if not self._vocabulary.sites.isdisjoint(problem.words - {"joint"}):
            return
        symptoms = [
            item
            for item in note.find_statements(discussion) + (note.visit_reasons if is_first else [])
            if item.matches and item.mention.affirmed and self._matcher.is_symptom(item.matches[0])
            if item.matches[0].context_words & _JOINTS
        ]
        words = frozenset[str]().union(*[item.matches[0].context_words for item in symptoms])
        if len(joints := words & _JOINTS) == 1:
            sides = problem.words & SIDES or words & SIDES
            location, context = (*joints, *({BILATERAL} if len(sides) > 1 else sides)), problem.query.context
            query = problem.query._replace(context=context._replace(nearby_words=location + context.nearby_words))
            if matches := self._matcher.find_matches(query):
                problem.query = query
                problem.matches = tuple([match._replace(reason=match.reason + _REASON) for match in matches])


def _find_discussion(note: Note, problem: Statement, stop: int) -> range:
    """Return the tokens from the end of the sentence of `problem` to `stop`, within its section."""
    start, section = problem.sentence.stop, note.find_section(problem.mention.begin)
    section_stop = note.doc.tokens.get_overlapping_indexes(section.begin, section.end).stop if section else start
    return range(start, min(stop, section_stop, start + _MAX_DISCUSSION_TOKENS))


def _get_nearby_text(note: Note, problem: Statement) -> str:
    sentence, extent = problem.sentence, problem.extent
    return note.get_text(max(extent.start - 1, sentence.start), min(extent.stop + 3, sentence.stop))


def _find_plural_site(text: str) -> Words:
    """Return the side of "dry eyes" and "arthritis of the knees"."""
    return frozenset({BILATERAL} if _PLURAL_SITE.search(text) else ())
