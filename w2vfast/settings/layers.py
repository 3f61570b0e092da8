"""Where each setting's value comes from. `resolved` is the one place where that is decided."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from typing import Any, NamedTuple, Self

from w2vfast.errors import UsageError
from w2vfast.settings.config_file import read_config
from w2vfast.settings.option import Inherited, Need, checked, options_in
from w2vfast.settings.spelling import flag, refuse_unknown
from w2vfast.system.progress import logger

log = logger(__name__)


class Origin(IntEnum):
    """A later one wins over an earlier one."""

    DEFAULT = auto()
    DERIVED = auto()  # from the corpus or the machine
    INHERITED = auto()  # from the model that the run starts from
    PRESET = auto()
    PHRASES = auto()  # the case and the tokenizer that saved phrases were learnt with
    RESUMED = auto()  # from the run's own checkpoint
    CONFIG = auto()
    GIVEN = auto()
    RANK = auto()  # all ranks but the first write nothing


class Layer(NamedTuple):
    origin: Origin
    values: Mapping[str, Any]


def resolved(layers: Iterable[Layer]) -> tuple[dict[str, Any], dict[str, Origin]]:
    """The value of each name that the layers have, and its origin."""
    values = {}
    origins = {}
    for layer in sorted(layers, key=lambda layer: layer.origin):
        for name, value in layer.values.items():
            values[name] = value
            origins[name] = layer.origin
    return values, origins


def user_layers(keywords: Mapping[str, Any], names: list[str]) -> list[Layer]:
    """The keywords, and the file that `config` names. None stands for a keyword that was left out."""
    refuse_unknown(keywords, [*names, "config"])
    given = {name: value for name, value in keywords.items() if value is not None}
    path = given.pop("config", None)
    if path is None:
        return [Layer(Origin.GIVEN, given)]
    return [Layer(Origin.CONFIG, read_config(path, names)), Layer(Origin.GIVEN, given)]


@dataclass(frozen=True, kw_only=True)
class Layered:
    """Settings that know where their values came from."""

    layers: tuple[Layer, ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def _of(cls, layers: Iterable[Layer]) -> Self:
        layers = tuple(layers)
        values, _ = resolved(layers)
        return cls(**values, layers=layers)

    @classmethod
    def from_layers(cls, layers: Iterable[Layer]) -> Self:
        """The user's values are checked one by one. `consistent` checks them together, once all layers are in."""
        options = options_in(cls)
        checked_layers = []
        for origin, values in layers:
            checked_layers.append(Layer(origin, {name: checked(name, values[name], options[name]) for name in values}))
        return cls._of(checked_layers)

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Self:
        return cls.from_layers(user_layers(keywords, list(options_in(cls))))

    def with_layers(self, *layers: Layer) -> Self:
        layers = (*self.layers, *layers)
        values, _ = resolved(layers)
        return replace(self, **values, layers=layers)

    def origin(self, name: str) -> Origin:
        _, origins = resolved(self.layers)
        return origins.get(name, Origin.DEFAULT)

    def is_chosen(self, name: str) -> bool:
        """By the user, for this start."""
        return self.origin(name) in (Origin.CONFIG, Origin.GIVEN)

    def fixed_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name, declared in options_in(self).items() if declared.fixed}

    def recorded_values(self) -> dict[str, Any]:
        """What a checkpoint stores: all that is fixed or inherited. Objects, such as phrases, are stored as arrays."""
        return {
            name: getattr(self, name)
            for name, declared in options_in(self).items()
            if declared.kind is not object and (declared.fixed or declared.inherited is not Inherited.NEVER)
        }

    def _unmet_needs(self) -> list[tuple[str, Need]]:
        unmet = []
        for name, declared in options_in(self).items():
            value = getattr(self, name)
            is_default = value is None or (declared.default is not None and value == declared.default)
            for need in declared.needs:
                applies = not is_default if need.is_strict else self.is_chosen(name) and value is not False
                if applies and not need.is_met(self):
                    unmet.append((name, need))
        return unmet

    def _without(self, name: str) -> Self:
        """Without the value that now counts."""
        layers = []
        for origin, values in self.layers:
            if origin is self.origin(name):
                values = {other: value for other, value in values.items() if other != name}
            layers.append(Layer(origin, values))
        return self._of(layers)

    def consistent(self) -> Self:
        """Refuse contradictions, and warn of options that mean nothing. A value that was not chosen gives way."""
        unmet = self._unmet_needs()
        for name, need in unmet:
            if self.origin(name) in (Origin.INHERITED, Origin.PRESET):
                source = "preset" if self.origin(name) is Origin.PRESET else "old run"
                log.warning("the %s's setting is not kept: %s %s", source, flag(name), need.message)
                return self._without(name).consistent()
        for name, need in unmet:
            if need.is_strict:
                raise UsageError(f"{flag(name)} {need.message}")
        for name, need in unmet:
            log.warning("%s %s", flag(name), need.message)
        return self
