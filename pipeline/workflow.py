"""The stages of each command, in order. Each takes values and returns one."""

from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from pipeline.core.runner import SAVING, Runner
from pipeline.evaluation.evidence import Evidence, examine
from pipeline.evaluation.study import Study, run_study
from pipeline.evaluation.training import ready_to_map, train
from pipeline.export.glyphs import missing_glyphs_unreported
from pipeline.inputs.request import Reading, read_inputs, read_land
from pipeline.maps.mapping import make_maps, sample_land
from pipeline.planning.comparison.changes import summarise_changes
from pipeline.planning.comparison.differences import draw_differences
from pipeline.planning.comparison.runs import open_runs
from pipeline.planning.decisions import decide
from pipeline.planning.network import plan_network
from pipeline.store.cache import cache_in
from pipeline.store.folder import OutputFolder, open_output, open_result
from pipeline.store.kept_routing import find_routing, keep_routing
from pipeline.store.model_file import TrainedModel, read_model, store_model
from pipeline.store.record import ComparisonRecord, PlanRecord, RecordFile, Request, RunRecord
lazy from pipeline.export.comparison import write_comparison
lazy from pipeline.export.plan import write_plan
lazy from pipeline.export.results import Results, write_charts, write_results


def run_stages(request: Request, out: Path, runner: Runner) -> RecordFile[RunRecord]:
    with runner.stage("Reading inputs"):
        reading = read_inputs(request, runner, find_routing=partial(find_routing, out))
    with open_output(out, "run", reading.provenance.input_files) as folder, threadpool_limits(1):
        with runner.stage("Comparing models"):
            study = run_study(reading.inputs, runner, cache_in(folder))
            basis = (study.training, study.calibration)
            model = store_model(folder, basis, partial(train, *basis))
            unit_m = reading.inputs.area.grid.unit_m
            evidence = examine(study, model.predictor, unit_m, runner, cache_in(folder))
        return _map_and_report(reading, model, study, evidence, folder, runner)


def apply_stages(run: Path, request: Request, out: Path, runner: Runner) -> RecordFile[RunRecord]:
    with runner.stage("Reading inputs"), threadpool_limits(1):
        open_result(run)
        stored = read_model(run)
        reading = read_inputs(request, runner, stored.training, partial(find_routing, out))
        stored = stored.with_sites(reading.inputs.sites)
        model, notes = ready_to_map(stored, reading.inputs.scan.sample_points(), runner)
    with open_output(out, "apply", reading.provenance.input_files) as folder, threadpool_limits(1):
        model = store_model(folder, model, lambda: model)
        return _map_and_report(reading.with_notes(notes), model, None, None, folder, runner)


def _map_and_report(
    reading: Reading,
    model: TrainedModel,
    study: Study | None,
    evidence: Evidence | None,
    folder: OutputFolder,
    runner: Runner,
) -> RecordFile[RunRecord]:
    inputs = reading.inputs
    with missing_glyphs_unreported(), runner.stage("Drawing maps"):
        # Loading Matplotlib and drawing charts can use only one core, so the tiles go beside them.
        charts = runner.start(lambda: write_charts(inputs, study, evidence, folder))
        keep_routing(inputs.terrain.drainage, folder)
        maps = make_maps(inputs, model.predictor, study.unseen if study else None, folder, runner)
        decisions = decide(inputs, model, maps, runner)
        results = Results(reading, study, evidence, charts.result(), maps, decisions)
    with runner.stage("Writing the report"):
        record = write_results(results, folder, runner)
    with runner.stage(SAVING):
        return folder.commit(record, runner.seconds)


def plan_stages(request: Request, count: int, out: Path, runner: Runner) -> RecordFile[PlanRecord]:
    with runner.stage("Reading inputs"):
        land, provenance = read_land(request, runner)
    with open_output(out, "plan", provenance.input_files) as folder, threadpool_limits(1):
        with runner.stage("Choosing sites"):
            sites = plan_network(land, sample_land(land, folder, runner), count)
            record = write_plan(land, provenance, sites, folder)
        with runner.stage(SAVING):
            return folder.commit(record, runner.seconds)


def compare_stages(a: Path, b: Path, out: Path, runner: Runner) -> RecordFile[ComparisonRecord]:
    pair = open_runs(a, b)
    with open_output(out, "compare", []) as folder, threadpool_limits(1):
        with runner.stage("Drawing differences"):
            differences = draw_differences(pair, folder, runner)
            changes = summarise_changes(pair, differences)
        with runner.stage("Writing the report"):
            write_comparison(pair, differences, changes, folder, runner)
        with runner.stage(SAVING):
            return folder.commit(changes.record, runner.seconds)
