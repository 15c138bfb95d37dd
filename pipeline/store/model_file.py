"""The map's model as plain, versioned data.

Fitted models do not load across library versions. So the file holds the settings, the site table
and the seed; loading fits again, and checks the result against stored predictions.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.core.errors import InputError
from pipeline.core.grid import Grid
from pipeline.factors.site_table import Column, Sites
from pipeline.models.trained.applicability import Applicability
from pipeline.models.trained.interval import Interval
from pipeline.models.trained.map_model import MapModel
from pipeline.models.trained.predictor import Predictor
from pipeline.models.trained.recipe import Recipe
from pipeline.project.settings import Project

MODEL_FILE = "model/model.json"
FORMAT = 1
# How far a new fit may differ from the stored one, as shares of the model's own error.
UNNOTICED, TOLERATED = 0.001, 0.1


@dataclass(frozen=True)
class StoredModel:
    predictor: Predictor
    crs: str
    cell_m: tuple[float, float]
    factors: dict[str, dict[str, Any]]  # the definition of each
    checks: np.ndarray  # from `check_predictions`

    def verify(self, notes: list[str]) -> None:
        sites = self.predictor.sites
        gap = np.sqrt(np.mean((check_predictions(self.predictor.fit(), sites) - self.checks) ** 2))
        error = max(self.predictor.skill["repeated"]["rmse"], 0.01 * sites.measured.std())
        found = f"{MODEL_FILE}: a new fit is {gap:.2g} {sites.unit} off its stored predictions"
        if not gap <= TOLERATED * error:
            raise InputError(
                f"{found}. The file was edited, or a library has changed too much. Train again "
                "with 'rillmap run'."
            )
        if gap > UNNOTICED * error:
            notes.append(f"{found}, which is little beside its own error.")


def check_predictions(model: MapModel, sites: Sites) -> np.ndarray:
    """At the sites, and at places made by mixing their factors, where two fits differ most."""
    rolled = [np.roll(column, 1 + index) for index, column in enumerate(sites.values.T)]
    values = np.vstack([sites.values, np.column_stack(rolled)])
    return model.forecast(values, np.tile(sites.local_xy, (2, 1))).rate


def store_model(path: Path, predictor: Predictor, grid: Grid, project: Project) -> None:
    factors = {name: project.definition_of(name) for name in project.factors}
    checks = check_predictions(predictor.fit(), predictor.sites)
    stored = {
        "format": FORMAT,
        **asdict(StoredModel(predictor, grid.crs, grid.cell_m, factors, checks)),
    }
    path.write_text(json.dumps(stored, ensure_ascii=False, default=lambda a: a.tolist()), "utf-8")


def read_model(folder: Path) -> StoredModel:
    path = folder / MODEL_FILE
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        if stored["format"] > FORMAT:
            raise InputError(f"{path}: was written by a newer rillmap. Upgrade to open it.")
        predictor, checks = _predictor(stored["predictor"]), np.array(stored["checks"], float)
        return StoredModel(
            predictor, stored["crs"], tuple(stored["cell_m"]), stored["factors"], checks
        )
    except FileNotFoundError:
        raise InputError(
            f"{folder}: has no {MODEL_FILE}. Name the output folder of a run."
        ) from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}: is damaged ({error!r}). Make it again with 'rillmap run'."
        ) from error


def _predictor(stored: dict[str, Any]) -> Predictor:
    sites = stored["sites"]
    arrays = {
        name: np.array(value) for name, value in sites.items() if name not in ("unit", "columns")
    }
    columns = tuple(Column(**_with_tuples(column)) for column in sites["columns"])
    return Predictor(
        Recipe(**stored["recipe"]),
        Sites(unit=sites["unit"], columns=columns, **arrays),
        Interval(**_with_tuples(stored["interval"])),
        Applicability(
            **stored["applicability"] | {"gains": np.array(stored["applicability"]["gains"])}
        ),
        stored["skill"],
    )


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
