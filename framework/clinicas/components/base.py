"""The base class of annotators, readers and writers: a name, and typed, documented parameters."""

from functools import cached_property
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Validated data from YAML or the command line. An unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, protected_namespaces=())


class Component(Settings):
    """Fields are parameters, documented by their attribute docstrings. Each `cached_property` is a resource."""

    name: ClassVar[str]

    def prepare(self) -> None:
        """Load every `cached_property`, so that an invalid file is reported before any note is read."""
        for owner in type(self).__mro__:
            for name, member in vars(owner).items():
                if isinstance(member, cached_property):
                    getattr(self, name)

    def __getstate__(self) -> dict[Any, Any]:
        """Pickle only the parameters. A worker process loads the resources again."""
        return {**super().__getstate__(), "__dict__": {name: getattr(self, name) for name in type(self).model_fields}}

    @classmethod
    def get_parameters(cls) -> dict[str, Any]:
        """Return the pydantic fields that users may set, by name."""
        return {name: info for name, info in cls.model_fields.items() if not info.exclude}
