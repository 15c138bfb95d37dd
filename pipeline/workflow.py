"""The stages of a run, in order."""

from dataclasses import asdict
from pathlib import Path

from threadpoolctl import threadpool_limits

from pipeline.core.runner import Runner
from pipeline.evaluation.study import Study, run_study
from pipeline.export.results import write_results
from pipeline.inputs.loading import Inputs
from pipeline.inputs.request import read_inputs
from pipeline.maps.idw_maps import IdwMaps
from pipeline.planning.mapping import Maps, make_maps
from pipeline.store.folder import OutputFolder, open_output, open_result
from pipeline.store.model_file import MODEL_FILE, read_model, store_model
from pipeline.store.record import Record, input_files


def run_stages(request: Record, out: Path, runner: Runner) -> Record:
    with runner.stage("Reading inputs"):
        inputs, record = read_inputs(request, runner)
    project, sites = inputs.project, inputs.sites
    with open_output(out, "run", input_files(record)) as folder, threadpool_limits(1):
        with runner.stage("Comparing models"):
            study = run_study(inputs, runner, folder.array)
            store_model(folder.new(MODEL_FILE), study.predictor, inputs.area.grid, project)
        with runner.stage("Drawing maps"):
            idw = IdwMaps.of(sites, {name: study.unseen[name] for name in project.idw_models})
            maps = make_maps(inputs, study.predictor, [idw], folder, runner)
        return _publish(folder, inputs, study, maps, record | {"findings": study.findings}, runner)


def apply_stages(run: Path, request: Record, out: Path, runner: Runner) -> Record:
    with threadpool_limits(1):
        with runner.stage("Reading inputs"):
            open_result(run)
            stored = read_model(run)
            inputs, record = read_inputs(request, runner, stored)
        with open_output(out, "apply", input_files(record)) as folder:
            with runner.stage("Drawing maps"):
                maps = make_maps(inputs, stored.predictor, [], folder, runner)
            return _publish(folder, inputs, None, maps, record, runner)


def _publish(
    folder: OutputFolder,
    inputs: Inputs,
    study: Study | None,
    maps: Maps,
    record: Record,
    runner: Runner,
) -> Record:
    record = record | {"map": maps.findings, "rasters": [asdict(f) for f in maps.atlas.files]}
    with runner.stage("Writing the report"):
        write_results(folder, inputs, study, maps, record, runner)
    return folder.commit(record)
