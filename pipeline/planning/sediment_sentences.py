"""What reaches the streams in words, the same in the terminal and the report."""

from pipeline.core.errors import counted
from pipeline.planning.sentences import rounded, span, time_of_tonnes
from pipeline.store.record import ExportSummary, RunRecord

DIGITS = 2  # An export is never known to more.


def to_streams(run: RunRecord) -> list[str]:
    """Return the export with its range, what it rests on, and any yield that it cannot explain."""
    found = run.map.sediment
    if found is None:
        return []
    sentences = [f"The streams get {_tonnes(run, found.export)}."]
    if found.delivery_ratio is not None:
        sentences.append(f"As mapped, that is {100 * found.delivery_ratio:.2g}% of the loss.")
    if found.weirs_fitted:
        sentences.append(f"The delivery ratio is fitted to {counted(found.weirs_fitted, 'weir')}.")
    elif found.unexplained:
        sentences.append("No weir could calibrate the delivery ratio, so it is a rough guide.")
    else:
        sentences.append(
            "The delivery ratio is a rough guide until sediment.observed calibrates it."
        )
    for name, share in found.unexplained.items():
        sentences.append(
            f"The yield at {name} is more than the slopes can supply, and is not fitted: at least "
            f"{share:.0%} is unexplained. Pins do not see landslides, gullies or banks."
        )
    return sentences


def _tonnes(run: RunRecord, export: ExportSummary) -> str:
    ends = span(export.low, export.high, DIGITS)
    when = time_of_tonnes(run)
    if export.tonnes is None:
        return f"{ends} tonnes {when}"
    return f"about {rounded(export.tonnes, DIGITS)} tonnes {when} (90% range {ends})"
