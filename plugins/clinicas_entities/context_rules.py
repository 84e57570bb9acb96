"""The `context-rules` annotator: features from the words around an annotation."""

from functools import cached_property

from clinicas import Annotator, Document, Sources, TypeName, Types
from clinicas.components import resolve_source
from clinicas_entities.text_windows import DATA_DIRECTORY
from clinicas_types import Assertable, Cue, Sentence
lazy from clinicas_entities.rule_applier import RuleApplier
lazy from clinicas_entities.rule_file import RuleSet, load_rule_set


class ContextRules(Annotator):
    """Sets features of annotations, extends them or removes them, by rules about the words before and after them."""

    name = "context-rules"

    type: TypeName
    """The type that the rules apply to."""
    rules: Sources = ("builtin",)
    """YAML rule files, applied in order. `builtin` exists for the four types of `entities`."""

    def inputs(self) -> Types:
        return (Sentence, *self.outputs())

    def outputs(self) -> Types:
        return (self.type, Cue) if issubclass(self.type, Assertable) else (self.type,)

    @cached_property
    def _rule_sets(self) -> list[RuleSet]:
        builtin_path = DATA_DIRECTORY / "rules" / f"{self.type.__name__}.yaml"
        return [load_rule_set(resolve_source(source, builtin_path), self.type) for source in self.rules]

    def process(self, doc: Document) -> None:
        for rule_set in self._rule_sets:
            if annotations := doc.select(self.type):
                RuleApplier(doc, rule_set).apply_rules(annotations)
