"""The scenarios' answers in words, the same in the terminal and the report. It loads no library."""

from pipeline.core.titles import title_of
from pipeline.planning import sediment_sentences
from pipeline.planning.sentences import rounded, span, time_of_tonnes
from pipeline.store.record import RunRecord, ScenarioSummary

ASSOCIATIONS = "These are associations among the pin sites, not proven effects."


def what_if(run: RunRecord) -> list[str]:
    """A line for each scenario, unless the map's pattern may be chance."""
    if not run.map.skill.is_shown:
        return ["These data cannot say what the scenarios would change."]
    return [f"{title_of(found.name)}: {answer(run, found)}" for found in run.map.what_if]


def answer(run: RunRecord, found: ScenarioSummary) -> str:
    """What a scenario changes, to follow its title."""
    if not found.changed_km2:
        return "changes no cell of the map."
    sentences = [f"{found.note}."] if found.note else _change(run, found)
    if found.rusle_change is not None and run.map.rusle_mean:
        sentences.append(f"RUSLE gives {found.rusle_change / run.map.rusle_mean:+z.1%}.")
    return " ".join(sentences)


def _more_or_less(
    change: float | None, ends: tuple[float, float], unit: str, digits: int = 3
) -> str:
    """A change and its range without signs, such as "5 mm/yr less (90% range 3 to 8)"."""
    low, high = ends
    if low <= 0 <= high:
        return f"between {rounded(-low, digits)} less and {rounded(high, digits)} more {unit}"
    direction = "more" if low > 0 else "less"
    least, most = sorted([abs(low), abs(high)])
    sizes = span(least, most, digits)
    if change is None:
        return f"{sizes} {unit} {direction}"
    return f"{rounded(abs(change), digits)} {unit} {direction} (90% range {sizes})"


def _change(run: RunRecord, found: ScenarioSummary) -> list[str]:
    assert found.change_range is not None
    if not any(found.change_range):
        return ["changes no rate."]
    tonnes = f"tonnes {time_of_tonnes(run)}"
    if found.tonnes_range:
        amount = _more_or_less(found.tonnes_change, found.tonnes_range, tonnes)
    else:
        amount = f"{_more_or_less(found.change, found.change_range, run.unit)} in the average rate"
    low, high = found.change_range
    is_clear = low > 0 or high < 0
    sentences = [f"{amount}." if is_clear else f"no clear change: {amount}."]
    export = run.map.sediment.changes.get(found.name) if run.map.sediment else None
    if export and is_clear:
        ends = (export.low, export.high)
        amount = _more_or_less(export.tonnes, ends, tonnes, sediment_sentences.DIGITS)
        sentences.append(f"The streams get {amount}.")
    land = f"It covers {rounded(found.changed_km2)} km²"
    if found.share_applicable < 0.5:
        land += f", of which only {found.share_applicable:.0%} is like the pin sites"
    return [*sentences, f"{land}."]
