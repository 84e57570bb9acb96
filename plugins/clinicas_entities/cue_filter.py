"""The `entity-cues` annotator."""

import re

from clinicas import Annotator, Document
from clinicas_entities.text_windows import MAX_WINDOW_LENGTH, get_lowercase_text
from clinicas_types import Assertable, Cue, Entity, Measurement, Medication, Procedure, Section

# One of these words after the object of a cue starts a phrase that the cue does not govern: "no fever on antibiotics".
_SCOPE_END = re.compile(
    r"\w\W+(?:on|with|after|since|despite|by|following|during|from|in|at|per|to|for|and is|but|so|while|s/p|status post"
    r"|takes?|taking|uses?|using|continues?|start\w*|will|had|has|underwent|given|treated|requir\w+)\b|[:;(]|\s-\s"
)
_RESULT_WORDS = ("negative", "neg", "non", "equivocal", "indeterminate")  # "a negative biopsy" was performed


class CueFilter(Annotator):
    """Removes from medications, measurements and procedures the cues that apply only to a nearby disorder."""

    name = "entity-cues"
    needs = (Cue, Entity)
    gives = (Cue, Entity)

    def process(self, doc: Document) -> None:
        entities = [entity for entity in doc.select(Entity) if entity.cues]
        if not entities:
            return
        text = get_lowercase_text(doc)
        heading_begins = {section.begin for section in doc.select(Section) if section.body}
        rejected: set[Cue] = set()
        for entity in entities:
            if isinstance(entity, Medication | Measurement | Procedure):
                for cue in tuple(entity.cues):
                    if not _is_applicable(cue, entity, text, cue.begin in heading_begins):
                        setattr(entity, cue.effect, False)
                        entity.cues = tuple([other for other in entity.cues if other is not cue])
                        rejected.add(cue)
        if rejected:
            doc.remove(*rejected.difference(*(annotation.cues for annotation in doc.select(Assertable))))


def _is_applicable(cue: Cue, entity: Entity, text: str, is_heading: bool) -> bool:
    if cue.effect in ("family", "other"):
        return True
    if isinstance(entity, Measurement) and entity.value is not None and cue.effect != "conditional":
        return False
    if text[cue.begin : cue.end] in _RESULT_WORDS:
        return False
    if is_heading or cue.begin >= entity.end:
        # "CT negative" and "ALLERGIES: penicillin" do not deny the scan or the allergy.
        return cue.effect == "historical" and isinstance(entity, Procedure)
    return entity.begin - cue.end <= MAX_WINDOW_LENGTH and not _SCOPE_END.search(text, cue.end, entity.begin)
