"""What a run takes over from the model that it starts from. Each option's declaration says whether it may."""

from collections.abc import Collection
from typing import Any

from w2vfast.corpus.reading import Source
from w2vfast.errors import UsageError, flag
from w2vfast.settings.commands import TABLE
from w2vfast.settings.option import Inherited
from w2vfast.settings.settings import OPTIONS, Settings, Values
from w2vfast.system.inputs import UTF8
from w2vfast.system.progress import logger
from w2vfast.tables.ids import id_rules_of
from w2vfast.training.warm_start import StartingPoint

log = logger(__name__)
_PREPARATION = "lowercase", "tokenize", "phrases"
#: With another value of one of these, some of the old model is of no use.
_FOUNDATIONS = *_PREPARATION, "subwords", "min_n", "max_n", "buckets"


def inherited_settings(start: StartingPoint, given: Values, source: Source, options: Collection[str]) -> dict[str, Any]:
    """Return only these options are inherited, which are those of the command."""
    recorded = start.recorded_settings()
    if given.get("dim", recorded["dim"]) != recorded["dim"]:
        raise UsageError(
            f"{start.name} has vectors of dim {recorded['dim']}, not {given['dim']}; leave out {flag('dim')}"
        )

    is_update = "update" in given
    wanted = {Inherited.ALWAYS, Inherited.BY_UPDATE} if is_update else {Inherited.ALWAYS}
    names = {name for name in options if OPTIONS[name].inherited in wanted}
    if source.text is None and not is_update:  # it is prepared already
        names -= set(_PREPARATION)
    column = recorded.get("column")
    if is_update and column and "column" not in given:
        reading = Settings.of({"encoding": given.get("encoding", UTF8)})
        if not (source.text and source.text.looks_like_table(column, reading)):
            names -= set(TABLE)
            log.info(
                "%s was trained on a table, and the new corpus is read as text, since it lacks %r", start.name, column
            )
    values = {name: value for name, value in recorded.items() if name in names}
    if values.get("group_by") or given.get("group_by") or source.text is None:
        values |= id_rules_of(start.vectors.words)
    if start.vectors.preparation.tokenize == "words":
        values["word_rule"] = start.vectors.preparation.word_rule
    return values


def report_differences(start: StartingPoint, settings: Settings) -> None:
    recorded = start.recorded_settings()
    values = settings.values()
    differences = []
    for name in filter(recorded.__contains__, _FOUNDATIONS):
        if name == "phrases":
            if values[name] is None or values[name].passes != recorded[name].passes:
                differences.append("other phrases")
        elif recorded[name] != values[name]:
            differences.append(f"{flag(name, recorded[name])} (now {values[name]})")
    if differences:
        log.warning("%s was trained with %s", start.name, ", ".join(differences))
