"""The project file, as typed and frozen settings."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    SerializeAsAny,
    ValidationInfo,
)

from pipeline.core.errors import not_one_of
from pipeline.factors import KINDS, settings_of
from pipeline.factors.changes import Change
from pipeline.factors.kind import FactorSettings
from pipeline.factors.layer_source import LayerSource
from pipeline.factors.rusle_settings import RusleSettings
from pipeline.field.pins import PinSource
from pipeline.formats.sources import FileSource, Settings, Source, as_list
from pipeline.models import DEFAULT_MODELS, MODELS
from pipeline.project.sediment import SedimentSettings
from pipeline.project.thresholds import SeveritySettings, ToleranceSettings
from pipeline.terrain.dem import DemSource, GridSettings
from pipeline.terrain.hydrology_settings import HydrologySettings


def _factor_of_its_kind(table: Any, info: ValidationInfo) -> FactorSettings:
    if not isinstance(table, dict) or "kind" not in table:
        raise ValueError('needs a kind, as in { kind = "elevation" }.')
    if str(table["kind"]) not in KINDS:
        raise ValueError(not_one_of(str(table["kind"]), KINDS, "a kind of factor"))
    return settings_of(table["kind"]).model_validate(table, context=info.context)


def _name_or_layer(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, dict):
        return LayerSource.model_validate(value, context=info.context)
    if not isinstance(value, str | LayerSource | None):
        raise ValueError('needs a factor\'s name, or { path = "zones.gpkg", value = "name" }.')
    return value


def _known_model(name: str) -> str:
    if name not in MODELS:
        raise ValueError(not_one_of(name, MODELS, "a model"))
    return name


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def _not_empty(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names:
        raise ValueError("is empty. Name at least one model, or leave it out for the usual ones.")
    return names


AnyFactor = Annotated[SerializeAsAny[FactorSettings], BeforeValidator(_factor_of_its_kind)]
ModelName = Annotated[str, AfterValidator(_known_model)]
ModelNames = Annotated[tuple[ModelName, ...], BeforeValidator(as_list), AfterValidator(_distinct)]


class ModelSettings(Settings):
    """The [models] table. Any further key is a model's name: see `model_faults`."""

    model_config = ConfigDict(extra="allow")

    use: Annotated[ModelNames, AfterValidator(_not_empty)] = DEFAULT_MODELS
    encoding: Literal["target", "codes"] = "target"

    def settings_of(self, *names: str) -> dict[str, dict[str, Any]]:
        """Return the settings of those of the named models that have any."""
        given = self.model_extra or {}
        return {name: given[name] for name in names if given.get(name)}


class ValidationSettings(Settings):
    """The [validation] table."""

    stratify_by: str | None = None
    groupings: int = Field(3, ge=1, le=100)
    train_fraction: float = Field(0.7, ge=0.3, le=0.9)
    seed: int = Field(0, ge=0, lt=2**31)


class MapSettings(Settings):
    """The [maps] table."""

    idw: ModelNames | None = None
    model: ModelName | None = None
    # A factor's name, or a layer of their own.
    zones: Annotated[str | LayerSource | None, BeforeValidator(_name_or_layer)] = None
    mask: Annotated[tuple[Source, ...], BeforeValidator(as_list)] = ()
    bulk_density: float | None = Field(None, ge=0.1, le=2.7)  # g/cm3
    severity: SeveritySettings | None = None
    tolerance: ToleranceSettings | None = None
    priority_share: float = Field(0.1, ge=0, le=0.9)


class NewSiteSettings(Settings):
    """The [new_sites] table."""

    count: int = Field(10, ge=0, le=100)
    near: str | None = None  # a distance factor
    within: float = Field(200, gt=0)  # metres
    steepest: float = Field(70, gt=0)  # percent, which is 35 degrees


class Project(Settings):
    """The whole project file."""

    title: str | None = None
    dem: DemSource
    boundary: Source | None = None
    pins: PinSource | None = None
    factors: dict[str, AnyFactor] = {}  # noqa: RUF012 (pydantic copies defaults)
    models: ModelSettings = ModelSettings()
    validation: ValidationSettings = ValidationSettings()
    maps: MapSettings = MapSettings()
    new_sites: NewSiteSettings = NewSiteSettings()
    hydrology: HydrologySettings = HydrologySettings()
    rusle: RusleSettings | None = None
    sediment: SedimentSettings | None = None
    scenarios: dict[str, dict[str, Change]] = {}  # noqa: RUF012 (by name, and then by factor)
    grid: GridSettings = GridSettings()

    # The keys of the tables that the file has, but that were left out for a fault.
    _faulty: frozenset[str] = PrivateAttr(frozenset())

    def model_post_init(self, context: Any) -> None:
        """Keep the keys that the reader says it left out."""
        self._faulty = frozenset((context or {}).get("faulty", ()))

    def is_faulty(self, key: str) -> bool:
        """Whether a table, such as "pins" or "factors.rain", was left out for a listed fault."""
        return key in self._faulty

    def lacks(self, table: str) -> bool:
        """Whether the file has no such table at all, not even a faulty one."""
        return getattr(self, table) is None and not self.is_faulty(table)

    @property
    def heading(self) -> str:
        """The title of the report and the QGIS project."""
        return self.title or "Soil erosion"

    @property
    def idw_models(self) -> tuple[str, ...]:
        """The models that get an IDW map."""
        if self.maps.idw is not None:
            return self.maps.idw
        return tuple(name for name in ("rf", "anfis") if name in self.models.use)

    @property
    def map_model(self) -> str:
        """The model that draws the erosion map."""
        if self.maps.model:
            return self.maps.model
        for name in ("gp", "rf"):
            if name in self.models.use:
                return name
        return self.models.use[0]

    @property
    def zones(self) -> str | None:
        """The name of the factor, or of the layer's column, by whose classes totals are given."""
        if isinstance(self.maps.zones, LayerSource):
            return self.maps.zones.value or "zone"
        return self.maps.zones or self.validation.stratify_by

    @property
    def grouping_factors(self) -> dict[str, str]:
        """The settings that name a factor with classes, where they are set."""
        named = {
            "validation.stratify_by": self.validation.stratify_by,
            "maps.zones": self.maps.zones,
        }
        return {key: name for key, name in named.items() if isinstance(name, str)}

    def definition_of(self, name: str) -> dict[str, Any]:
        """Return the settings of a factor that must stay the same for a model to be applied."""
        factor = self.factors[name]
        definition = factor.defining_keys()
        for key in factor.depends_on:
            table, setting = key.split(".")
            definition[key] = getattr(getattr(self, table), setting, None)
        return definition

    def sources(self) -> Iterator[tuple[str, FileSource]]:
        """Yield every setting that names a file, with its key."""
        return _sources(self, "")


def _sources(value: object, key: str) -> Iterator[tuple[str, FileSource]]:
    if isinstance(value, FileSource) and value.paths:
        yield key, value
    if isinstance(value, tuple):
        for child in value:
            yield from _sources(child, key)
    if isinstance(value, Settings | dict):
        for name, child in dict(value).items():
            yield from _sources(child, f"{key}.{name}" if key else name)
