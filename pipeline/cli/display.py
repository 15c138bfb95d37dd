"""Progress and results in the terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import box
from rich.console import Console
from rich.progress import BarColumn, TaskID, TextColumn, TimeElapsedColumn
from rich.progress import Progress as Bars
from rich.table import Table

from pipeline.core.errors import counted, listed
from pipeline.core.limits import FEWEST_SITES
from pipeline.core.names import for_terminal
from pipeline.core.runner import Progress
from pipeline.core.titles import in_words
from pipeline.models import model_title
from pipeline.planning.headlines import headlines
lazy from pipeline.api.result import ComparisonResult, PlanResult, RunResult
lazy from pipeline.formats.summary import Summary
lazy from pipeline.store.record import RunRecord, Scores

KINDS = {"*.tif": "map", "trials_*.npz": "model validation", "*.png": "figure"}
MOST_NOTES = 3  # after a run. `check` and the report give them all.


def _console(stderr: bool = False) -> Console:
    """Without markup, so that users' text is shown as it is."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextmanager
def progress() -> Iterator[Progress]:
    """Bars in a terminal; in a log, a line for each stage."""
    console = _console(stderr=True)
    tasks: dict[str, TaskID] = {}
    columns = (TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn())
    with Bars(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=None)
                if bars.disable:
                    console.print(f"{stage} ...")
            bars.update(tasks[stage], completed=done, total=total or None)

        yield show


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        _console().print(for_terminal(line), soft_wrap=True)


def understood(summaries: Iterable[Summary], warnings: Iterable[str]) -> None:
    for found in summaries:
        cover = "" if found.cover is None else f"covers {found.cover:.0%} of the watershed"
        details = "; ".join(filter(None, (found.count, found.values, cover)))
        _say([f"{found.key}: {found.file}, {found.crs}", f"    {details}"])
    _say(["", *(f"Note: {warning}" for warning in warnings)])


def mapped(result: RunResult) -> None:
    """Show the decision first, then the models' scores, and last the notes and the files."""
    run = result.summary
    _say(["", run.title, *headlines(run), ""])
    if run.findings:
        _say([f"Error at unseen sites, {run.unit}"])
        _console().print(_scores(run.findings.distinct_scores(run.map.model)))
        _say([_drawn_by(run), ""])
    _say(f"Note: {warning}" for warning in run.warnings[:MOST_NOTES])
    if others := run.warnings[MOST_NOTES:]:
        _say([f"The report has {counted(len(others), 'more note')}."])
    _say(f"Note: {note}" for note in result.file.manifest.kept)
    _say(_reuse(result))
    _places(result.folder, {"Report": "report.html", "QGIS": "erosion.qgz", "Maps": "maps"})


def _drawn_by(run: RunRecord) -> str:
    sentence = f"The map's model: {model_title(run.map.model)}"
    if run.map.surveyed:
        sentence += f", without knowing {listed(map(in_words, run.map.surveyed))}"
    return f"{sentence}."


def planned(result: PlanResult) -> None:
    plan = result.summary
    _say(f"Note: {warning}" for warning in result.warnings)
    beside = f", beside the {plan.placed:,} in [pins]" if plan.placed else ""
    _say([f"Proposed {counted(plan.proposed, 'site')}{beside}, best first."])
    if plan.proposed + plan.placed < FEWEST_SITES:
        _say([f"A map needs measurements from at least {FEWEST_SITES} sites."])
    if plan.left_out:
        _say(["Land left out:"])
        _say(f"{share:7.1%} {rule}" for rule, share in plan.left_out.items())
    places = {"GPS": "new_sites.gpx", "Table": "tables/new_sites.csv", "QGIS": "plan.qgz"}
    files = result.file.manifest.files
    _places(result.folder, {label: name for label, name in places.items() if name in files})


def compared(result: ComparisonResult) -> None:
    _say(f"Caution: {caution}" for caution in result.summary.cautions)
    _say(result.summary.sentences)
    _say(f"Note: {warning}" for warning in result.warnings)
    _places(result.folder, {"Report": "report.html", "QGIS": "comparison.qgz"})


def _reuse(result: RunResult) -> Iterator[str]:
    rerun = result.rerun
    if result.unchanged:
        yield "Nothing has changed since the last run, so all of it is reused."
    elif rerun.changed or rerun.reused:
        yield f"Changed since the last run: {listed(rerun.changed) or 'nothing that matters'}."
        yield f"Reused: {listed(_counts(rerun.reused)) or 'nothing'}."
        yield f"Redone: {listed([*_counts(rerun.redone), 'the report'])}."


def _counts(names: list[str]) -> list[str]:
    """How many files there are of each kind that users know."""
    kinds = Counter(
        kind for name in names for pattern, kind in KINDS.items() if Path(name).match(pattern)
    )
    return [counted(count, kind) for kind, count in kinds.items()]


def _scores(scores: dict[str, Scores]) -> Table:
    table = Table("Model", box=box.SIMPLE_HEAD)
    for heading in ("RMSE", "MAE", "NSE"):
        table.add_column(heading, justify="right")
    for model, row in scores.items():
        table.add_row(model_title(model), _figure(row.rmse), _figure(row.mae), f"{row.nse:z.2f}")
    return table


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def _places(folder: Path, places: dict[str, str]) -> None:
    _say(f"{label + ':':8}{folder / name}" for label, name in places.items())
