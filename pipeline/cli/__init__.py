"""Arguments and exit codes. This package is the only code that prints."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

import pipeline
from pipeline.api import DEFAULT_PROJECT
from pipeline.core.errors import InputError, long_path_advice
from pipeline.core.names import for_terminal
lazy from pipeline.cli import display
lazy from pipeline.cli.plugin import install, write_zip
lazy from pipeline.cli.qgis_profiles import active_profiles
lazy from pipeline.cli.supervised import Supervisor
lazy from pipeline.inputs.loading import LoadFailed

PATH = click.Path(path_type=Path)
project_argument = click.argument("project", type=PATH, default=DEFAULT_PROJECT)
out_option = click.option("--out", type=PATH, required=True, help="The output folder.")
dem_option = click.option("--dem", type=PATH, help="Use this DEM in place of the project's.")
z_unit_option = click.option("--z-unit", metavar="UNIT", help="Of --dem: m, cm, dm, ft or us-ft.")
jobs_option = click.option("--jobs", type=click.IntRange(1), help="Threads. Default: all cores.")


class Command(click.Command):
    """A command that says why it may have got too many arguments."""

    allow_extra_args = True  # They are refused below.

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        extra = super().parse_args(ctx, args)
        if extra and not ctx.resilient_parsing:
            noun = "argument" if len(extra) == 1 else "arguments"
            ctx.fail(
                f"Got unexpected extra {noun} ({' '.join(extra)}). Put a path that has spaces "
                "between quotes."
            )
        return extra


class Commands(click.Group):
    """The commands, with an exit code and no traceback for a problem or an interruption."""

    command_class = Command

    def invoke(self, ctx: click.Context) -> Any:
        _prepare_process()
        try:
            return super().invoke(ctx)
        except InputError as error:
            count = len(error.problems)
            heading = "Error: " if count == 1 else f"{count} problems:\n- "
            click.echo(for_terminal(heading + "\n- ".join(error.problems)), err=True)
            ctx.exit(2)
        except OSError as error:
            if error.filename is None:  # A closed pipe is for click to handle.
                raise
            message = f"Error: {error.filename}: it cannot be used ({error.strerror})."
            click.echo(for_terminal(message + long_path_advice(error.filename)), err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            click.echo("Stopped. Any earlier result is unchanged.", err=True)
            ctx.exit(130)


def _prepare_process() -> None:
    # QGIS and PostGIS point these at their own, often older, files. The libraries bring theirs,
    # unless they are conda's, which lie in this environment.
    for variable in ("PROJ_LIB", "PROJ_DATA", "GDAL_DATA", "GDAL_DRIVER_PATH"):
        if not Path(os.environ.get(variable, "")).is_relative_to(sys.prefix):
            os.environ.pop(variable, None)
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # It chats about its font cache.
    # Dask logs a traceback for each failure that is then reported as an InputError.
    os.environ.setdefault("DASK_LOGGING__DISTRIBUTED", "critical")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    # Our own threads use the cores. Those of OpenBLAS would only spin while they wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # By default, the collector spends over a second on the libraries' objects, which all live on.
    gc.set_threshold(200_000, 20, 100)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):  # A file's name may hold bytes that are no text.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(pipeline.__version__, prog_name="rillmap")
@click.option("--supervised", is_flag=True, help="Give progress as JSON, for another program.")
def main(supervised: bool) -> None:
    """Map soil erosion from erosion pins, a DEM and a few GIS layers."""


def _with_progress(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Call a function that writes a result, and show its progress to a person or a program."""
    context = click.get_current_context()
    if not context.find_root().params["supervised"]:
        with display.progress() as progress:
            return function(**options, progress=progress)

    if options["out"] is None:
        raise click.UsageError("--supervised needs --out.")
    supervisor = Supervisor(sys.stdout, options["out"])
    context.with_resource(redirect_stdout(sys.stderr))  # Standard output is for events alone.
    result = function(**options, progress=supervisor.progress)
    supervisor.finished(result)
    return result


@main.command()
@project_argument
@click.option("--out", type=PATH, help="Default: outputs, or a new folder in it.")
@dem_option
@z_unit_option
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Draw the maps on this Dask cluster.")
def run(**options: Any) -> None:
    """Derive the factors, compare the models and write the maps."""
    display.mapped(_with_progress(pipeline.run, options))


@main.command()
@click.argument("run_dir", type=PATH)
@click.argument("project", type=PATH)
@out_option
@dem_option
@z_unit_option
@jobs_option
def apply(**options: Any) -> None:
    """Map with an earlier run's model, without retraining."""
    display.mapped(_with_progress(pipeline.apply, options))


@main.command()
@project_argument
@click.option("--count", type=int, required=True, help="How many sites to propose.")
@out_option
@dem_option
@z_unit_option
@jobs_option
def plan(**options: Any) -> None:
    """Propose where to set pins, before any are measured."""
    display.planned(_with_progress(pipeline.plan, options))


@main.command()
@click.argument("run_a", type=PATH)
@click.argument("run_b", type=PATH)
@out_option
@jobs_option
def compare(**options: Any) -> None:
    """Show what changed from RUN_A to RUN_B."""
    display.compared(_with_progress(pipeline.compare, options))


@main.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--cell", type=float, default=30, metavar="METRES", help="Default: 30. Full: 10.")
def demo(folder: Path, cell: float) -> None:
    """Write the synthetic example watershed and its project.toml."""
    with display.progress() as progress:
        progress("Writing the synthetic watershed", 0, 0)
        project = pipeline.demo(folder, cell)
    click.echo(f'Wrote the synthetic example. Map it with: rillmap run "{project}"')


@main.command()
@click.argument("folder", metavar="DIR", type=PATH)
def init(folder: Path) -> None:
    """Draft a project.toml from the layers in a folder."""
    draft = pipeline.init(folder)
    click.echo(f"Wrote {draft.path}")
    if draft.undecided:
        click.echo("Open it and settle the lines marked TODO:")
        click.echo(for_terminal("- " + "\n- ".join(draft.undecided)))
    click.echo(f'Then: rillmap check "{draft.path}"')


@main.command()
@project_argument
@dem_option
@z_unit_option
def check(**options: Any) -> None:
    """Read every input and list every problem. It fits and writes nothing."""
    try:
        checked = pipeline.check(**options)
    except LoadFailed as failure:
        display.understood(failure.summaries, failure.notes)
        raise
    display.understood(checked.understood, checked.warnings)
    click.echo("No problems.")


@main.command()
@click.option("--zip", "zip_file", type=PATH, metavar="FILE", help="Write it to this ZIP file.")
def plugin(zip_file: Path | None) -> None:
    """Install the QGIS plugin, already pointing at this rillmap."""
    if zip_file:
        write_zip(zip_file)
        click.echo(f"Wrote {zip_file}")
        click.echo("In QGIS, choose Plugins > Manage and Install Plugins > Install from ZIP.")
        return
    for profile in active_profiles():
        click.echo(f"Installed and turned on in {install(profile)}")
    click.echo("Start QGIS, or restart it. rillmap is then in Processing > Toolbox.")
