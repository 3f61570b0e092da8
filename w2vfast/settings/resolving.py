"""From what the user gave to a job's settings. `resolve` is the one place where an option's value is decided."""

import os
import tomllib
from collections.abc import Mapping, Sequence
from types import MappingProxyType, SimpleNamespace
from typing import Any

from w2vfast.errors import UsageError, flag
from w2vfast.settings.option import Need, checked
from w2vfast.settings.settings import OPTIONS, Settings, Values
from w2vfast.settings.spelling import refuse_unknown
from w2vfast.system.inputs import UTF8, Reader, check_encoding
from w2vfast.system.progress import logger
from w2vfast.system.resources import usable_cpus

log = logger(__name__)
_NOTHING: Values = MappingProxyType({})


def given_values(keywords: Values, names: Sequence[str]) -> dict[str, Any]:
    """Return the keywords that are not None, over the values in the file that `config` names."""
    refuse_unknown(keywords, [*names, "config"])
    given = {name: value for name, value in keywords.items() if value is not None}
    if "config" in given:
        return read_config(given["config"], list(names)) | given
    return given


def checked_values(given: Values) -> dict[str, Any]:
    """Return the values as plain ones, if each is of its option's kind and in its range."""
    values = {name: checked(name, value, OPTIONS[name]) if name in OPTIONS else value for name, value in given.items()}
    values.pop("config", None)
    if "encoding" in values:
        check_encoding(values["encoding"])
    return values


def _unmet_needs(values: Values, given: Values) -> list[tuple[str, Need]]:
    everything = SimpleNamespace(**Settings.of(values).values())
    unmet = []
    for name, declared in OPTIONS.items():
        value = getattr(everything, name)
        is_default = value is None or (declared.default is not None and value == declared.default)
        for need in declared.needs:
            applies = not is_default if need.is_strict else name in given and value is not False
            if applies and not need.is_met(everything):
                unmet.append((name, need))
    return unmet


def _contradictions(values: Values) -> list[tuple[str, Need]]:
    return _unmet_needs(values, _NOTHING)


def _without_contradictions(suggested: Values, required: Values) -> dict[str, Any]:
    """Drop each value that was only suggested, if that ends a contradiction."""
    values = {**suggested, **required}
    while contradictions := _contradictions(values):
        name, need = contradictions[0]
        for other in [name, *suggested]:
            rest = {key: value for key, value in values.items() if key != other}
            if other not in required and (name, need) not in _contradictions(rest):
                log.warning("%s is not kept, since %s %s", flag(other, values[other]), flag(name), need.message)
                values = rest
                break
        else:
            raise UsageError(f"{flag(name)} {need.message}")
    return values


def resolve(
    given: Values,
    *,
    presets: Mapping[str, Values] = _NOTHING,
    implied: Values = _NOTHING,
    inherited: Values = _NOTHING,
    of_phrases: Values = _NOTHING,
    resumed: Values = _NOTHING,
) -> Settings:
    """Merge the sources of settings, and refuse contradictions. Those that depend on the corpus stay None.

    Args:
        given: What the user chose. It wins over all others.
        presets: The values that each name of --preset stands for.
        implied: What the kind of input, or the machine, suggests.
        inherited: The settings of the model that the run starts from. They win over those, and over an implied preset.
        of_phrases: The case and the tokenizer that the given phrases were learnt with.
        resumed: The settings in the run's own checkpoint.
    """
    given = checked_values(given)
    implied = {"threads": usable_cpus(), "check_input": given.get("tokenize") != "space", **implied}
    name = {"preset": "text", **implied, **inherited, **resumed, **given}["preset"]
    if presets and name not in presets:
        raise UsageError(f"{flag('preset')} must be one of {', '.join(presets)}, not {name!r}")
    preset = presets.get(name, {})
    suggested = {**implied, **inherited, **preset} if "preset" in given else {**implied, **preset, **inherited}
    values = _without_contradictions({**suggested, **of_phrases}, {**resumed, **given})
    for name, need in _unmet_needs(values, given):
        log.warning("%s %s", flag(name), need.message)
    return Settings.of(values)


_MAX_BYTES = 1 << 20


def read_config(path: object, names: list[str]) -> dict[str, Any]:
    """Return the file's values by keyword. It may have only these names."""
    if not isinstance(path, str | os.PathLike) or path == "":
        raise UsageError(f"{flag('config')} must be a path, not {path!r}")
    with Reader(path) as reader:
        try:
            content = tomllib.loads(reader.read(_MAX_BYTES).decode(UTF8))
            if reader.read(1):
                raise ValueError(f"it has more than {_MAX_BYTES:,} bytes")
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{reader.name} is not a TOML file in UTF-8: {error}") from None
    values = {name.replace("-", "_"): value for name, value in content.items()}
    refuse_unknown(values, names, f"{reader.name}: ")
    return values
