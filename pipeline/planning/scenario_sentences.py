"""The scenarios' answers in words, the same in the terminal and the report. It loads no library."""

from pipeline.planning.sentences import rounded, span, time_of_tonnes
from pipeline.store.record import RunRecord, ScenarioSummary

ASSOCIATIONS = "A scenario shows an association among the pin sites, not a proven effect."


def what_if(run: RunRecord) -> list[str]:
    """A line for each scenario."""
    return [f"{found.name}: {' '.join(_answer(run, found))}" for found in run.map.what_if]


def _answer(run: RunRecord, found: ScenarioSummary) -> list[str]:
    if not found.changed_km2:
        return ["changes no cell of the map."]
    sentences = [f"{found.note}."] if found.note else _change(run, found)
    if found.rusle_change is not None and run.map.rusle_mean:
        share = found.rusle_change / run.map.rusle_mean
        change = f"{rounded(found.rusle_change)} {run.unit}"
        sentences.append(f"RUSLE's mean changes by {change} ({share:+z.1%}).")
    return sentences


def _change(run: RunRecord, found: ScenarioSummary) -> list[str]:
    assert found.change is not None and found.change_range is not None
    sentences = [
        f"changes {rounded(found.changed_km2)} km², and the watershed's mean by "
        f"{rounded(found.change)} {run.unit} (90% range {span(*found.change_range)})."
    ]
    if found.tonnes_range:
        ends = span(*found.tonnes_range)
        when = time_of_tonnes(run)
        if found.tonnes_change is None:
            sentences.append(f"That is {ends} tonnes {when}.")
        else:
            sentences.append(f"That is {rounded(found.tonnes_change)} tonnes {when} ({ends}).")
    low, high = found.change_range
    if low <= 0 <= high:
        sentences.append("The sites cannot tell this from no change.")
    if found.share_applicable < 0.5:
        sentences.append(f"Only {found.share_applicable:.0%} of that land is like the pin sites.")
    return sentences
