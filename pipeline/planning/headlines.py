"""A run's answers in order, the same in the terminal and a notebook. It loads no library."""

from collections.abc import Iterator

from pipeline.planning.scenario_sentences import ASSOCIATIONS, what_if
from pipeline.planning.sediment_sentences import to_streams
from pipeline.planning.sentences import cautions, how_much, typical_error, where_first
from pipeline.store.record import RunRecord, Subject


def headlines(run: RunRecord) -> Iterator[str]:
    """The answers of the report's first two pages, each followed by its cautions.

    An empty line parts the groups.
    """
    yield from _cautions(run, "map")
    yield from how_much(run)
    yield from _cautions(run, "total")
    yield from to_streams(run)
    yield from where_first(run)[:1]
    yield from _cautions(run, "priority")
    if run.map.what_if:
        yield ""
        yield from what_if(run)
        if run.map.skill.is_shown:
            yield ASSOCIATIONS
    yield ""
    yield from typical_error(run)
    yield f"{run.map.share_applicable:.0%} of the map is like the pin sites."
    yield from _cautions(run, "trust")


def _cautions(run: RunRecord, about: Subject) -> list[str]:
    return [f"Caution: {text}" for text in cautions(run, about)]
