"""A conditional random field that tags disorder mentions."""

from clinicas import Annotator, hookimpl
from clinicas_tagger.annotator import CrfTagger


@hookimpl
def clinicas_annotators() -> list[type[Annotator]]:
    return [CrfTagger]
