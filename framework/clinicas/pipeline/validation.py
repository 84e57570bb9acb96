"""Validates the order of steps, and repeats the assertion step where it is required."""

from collections.abc import Container, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from clinicas.components.registry import Registry
from clinicas.document.document import Document
from clinicas.pipeline.step import Step
from clinicas.util.errors import ClinicasError
from clinicas_types import Annotation, Assertable, Cue, Section, Sentence, Token


class StepOrderError(ClinicasError):
    def __init__(self, step_name: str, requirement: str) -> None:
        super().__init__(step_name, requirement)
        self.step_name, self.requirement = step_name, requirement

    def __str__(self) -> str:
        return f"'{self.step_name}' needs {self.requirement}"


class StepPlan(NamedTuple):
    steps: list[Step]
    input_types: list[type[Annotation]]
    """The types that a step needs and no step produces."""
    missing_producers: dict[type[Annotation], StepOrderError]
    """The error for each input type that an installed annotator should produce."""


def plan_steps(steps: Sequence[Step], registry: Registry) -> StepPlan:
    """Return the steps to run and their input types. Raise StepOrderError if a step precedes its producer."""
    plan = StepPlan(_repeat_assertion_steps(steps), [], {})
    for index, step in enumerate(plan.steps):
        others = [other for other in plan.steps if other is not step and other.view == step.view]
        input_types: list[type[Annotation]] = [*step.annotator.inputs(), *([Section] if step.sections else [])]
        for cls in input_types:
            if cls is Cue:
                continue
            if producer := next((other for other in others if _creates_type(other, cls)), None):
                if any(producer is later for later in plan.steps[index:]):
                    advice = f"which a later step produces. Move it after '{producer.name}'."
                    raise StepOrderError(step.name, f"{cls.__name__} annotations, {advice}")
            elif cls not in plan.input_types:
                plan.input_types.append(cls)
                annotators = () if issubclass(cls, Assertable) else registry.annotators
                if names := [annotator.name for annotator in annotators if cls in annotator.gives]:
                    advice = f"which no step produces. Add `use: {names[0]}` before it."
                    plan.missing_producers[cls] = StepOrderError(step.name, f"{cls.__name__} annotations, {advice}")
    return plan


def validate_input(text: str | Document, missing_producers: Mapping[type[Annotation], StepOrderError]) -> None:
    """Raise the error in `missing_producers` for a type that `text` does not provide."""
    for cls, error in missing_producers.items():
        if isinstance(text, Document):
            # Every text with a word has tokens and sentences. Other types, such as Section, can validly be absent.
            is_absent = (cls is Token and not text.tokens) or (cls is Sentence and not text.select(Sentence))
            if is_absent and any(map(str.isalnum, text.text)):
                raise error.with_traceback(None)
        elif isinstance(text, str):
            raise error.with_traceback(None)


def _creates_type(step: Step, annotation_type: type[Annotation]) -> bool:
    """A type that is both an input and an output of `step` is only modified, not created."""
    inputs = step.annotator.inputs()
    return any(issubclass(cls, annotation_type) and not issubclass(cls, inputs) for cls in step.annotator.outputs())


def _repeat_assertion_steps(steps: Sequence[Step]) -> list[Step]:
    """Return `steps` with assertion repeated for annotations added after it. Otherwise "no fever" is affirmed."""
    result: list[Step] = []
    assertion_steps: dict[str | None, Step] = {}  # by view
    unasserted_steps: dict[str | None, Step] = {}

    def repeat_assertion(view: str | None) -> None:
        name = make_unique_name(assertion_steps[view].name, [step.name for step in (*steps, *result)])
        result.append(assertion_steps[view].with_name(name))
        del unasserted_steps[view]

    for step in steps:
        annotator, view = step.annotator, step.view
        if Cue in annotator.inputs() and view in unasserted_steps:
            if view not in assertion_steps:
                advice = f"Put `use: assertion` between '{unasserted_steps[view].name}' and it."
                raise StepOrderError(step.name, f"assertion values. {advice}")
            repeat_assertion(view)
        result.append(step)
        if Cue in annotator.outputs():
            # A step that is restricted to one type cannot be repeated for the others.
            if view not in assertion_steps or Assertable in annotator.outputs():
                assertion_steps[view] = step
            unasserted_steps.pop(view, None)
        elif annotator.only_finds and any(issubclass(cls, Assertable) for cls in annotator.outputs()):
            unasserted_steps[view] = step
    for view in [view for view in unasserted_steps if view in assertion_steps]:
        repeat_assertion(view)
    return result


def make_unique_name(name: str, used_names: Container[str]) -> str:
    """Return `name`, or the first of `name-2`, `name-3`, ... that is not in `used_names`."""
    candidates = (f"{name}-{number}" if number > 1 else name for number in count(1))
    return next(candidate for candidate in candidates if candidate not in used_names)
