"""All settings of a job, as plain values in small structs. After a change to an option, run scripts/generate.py."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Self, TypeAlias

from w2vfast.settings.graphs import GraphSettings, WalkSettings
from w2vfast.settings.hyperparameters import RequestedHyperparameters
from w2vfast.settings.option import Inherited, options_in
from w2vfast.settings.reading import PhraseSettings, TableSettings, TextSettings, VocabularySettings
from w2vfast.settings.running import ItemSettings, JobSettings, OutputSettings, StartSettings

#: Values of options, by keyword.
Values: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Settings:
    text: TextSettings
    table: TableSettings
    vocabulary: VocabularySettings
    phrasing: PhraseSettings
    graph: GraphSettings
    walking: WalkSettings
    hyper: RequestedHyperparameters
    outputs: OutputSettings
    job: JobSettings
    start: StartSettings
    catalogue: ItemSettings

    @classmethod
    def of(cls, values: Values) -> Self:
        """Put each value into the struct that has its name. The others keep their defaults."""
        structs = {}
        for name, struct in _STRUCTS.items():
            structs[name] = struct(
                **{entry.name: values[entry.name] for entry in fields(struct) if entry.name in values}
            )
        return cls(**structs)

    def values(self) -> dict[str, Any]:
        return {name: value for struct in vars(self).values() for name, value in vars(struct).items()}

    def replaced(self, **changes: Any) -> Self:
        return self.of(self.values() | changes)


_STRUCTS: dict[str, Any] = {entry.name: entry.type for entry in fields(Settings)}
OPTIONS = {name: declared for struct in _STRUCTS.values() for name, declared in options_in(struct).items()}
RECORDED = [
    name
    for name, declared in OPTIONS.items()
    if declared.kind is not object
    and declared.group != "Phrases"
    and (declared.fixed or declared.inherited is not Inherited.NEVER)
]


def recorded_among(values: Values) -> dict[str, Any]:
    """Return what a checkpoint stores: all that is fixed or inherited, except objects such as phrases."""
    return {name: values[name] for name in RECORDED}


def fixed_among(values: Values) -> dict[str, Any]:
    """Return the values that shape the weights."""
    return {name: value for name, value in values.items() if name not in OPTIONS or OPTIONS[name].fixed}
