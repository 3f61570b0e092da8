"""What a run takes over from the model that it starts from. Each option's declaration says whether it may."""

from w2vfast.corpus.sources import Source
from w2vfast.errors import UsageError
from w2vfast.settings.declarations import TABLE_OPTIONS, Settings
from w2vfast.settings.layers import Layer, Origin
from w2vfast.settings.option import Inherited, options_in
from w2vfast.settings.spelling import flag
from w2vfast.system.progress import logger
from w2vfast.training.warm_start import StartingPoint

log = logger(__name__)
_PREPARATION = "lowercase", "tokenize", "phrases"
#: The options of the other groups are expected to change from one run to the next.
_REPORTED_GROUPS = "Corpus", "Model", "Output"


def inherited_settings(start: StartingPoint | None, settings: Settings, source: Source) -> Layer:
    if start is None:
        return Layer(Origin.INHERITED, {})
    recorded = start.recorded_settings()
    if settings.is_chosen("dim") and settings.dim != recorded["dim"]:
        raise UsageError(f"{start.name} has vectors of dim {recorded['dim']}, not {settings.dim}; leave out --dim")

    wanted = {Inherited.ALWAYS, Inherited.BY_UPDATE} if settings.update else {Inherited.ALWAYS}
    names = {name for name, declared in options_in(settings).items() if declared.inherited in wanted}
    if source.encoded and not settings.update:  # its text is prepared already
        names -= set(_PREPARATION)
    column = recorded.get("column")
    if settings.update and column and not settings.column and not source.looks_like_table(column):
        names -= set(TABLE_OPTIONS)
        if source.paths:
            log.warning(
                "%s was trained on a table, but %s does not start with its column %r, and is read as plain text; "
                "if it is a table, give --column",
                start.name,
                source.paths[0],
                column,
            )
    values = {name: value for name, value in recorded.items() if name in names}
    if start.vectors.preparation.tokenize == "words":
        values["word_rule"] = start.vectors.preparation.word_rule
    return Layer(Origin.INHERITED, values)


def report_differences(start: StartingPoint, settings: Settings) -> None:
    """Under --update, only those are worth a warning that make some of the old model useless."""
    recorded = start.recorded_settings()
    differences = []
    for name, declared in options_in(settings).items():
        if name not in recorded or declared.group not in _REPORTED_GROUPS:
            continue
        if settings.update and declared.inherited is not Inherited.ALWAYS:
            continue
        if name == "phrases":
            if settings.phrases is None or settings.phrases.passes != recorded[name].passes:
                differences.append("other phrases")
        elif recorded[name] != getattr(settings, name):
            differences.append(f"{flag(name)} {recorded[name]} (now {getattr(settings, name)})")
    if differences:
        remedy = "" if settings.update else "; --update keeps a checkpoint's settings"
        log.warning("%s was trained with %s%s", start.name, ", ".join(differences), remedy)
