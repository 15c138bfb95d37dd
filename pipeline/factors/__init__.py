"""The kinds of factor. A kind's file is imported only when a project uses it."""

from importlib import import_module

lazy from pipeline.factors.kind import FactorSettings

# The module and the class of each kind.
KINDS = {
    "elevation": "terrain.Elevation",
    "slope_class": "terrain.SlopeClass",
    "aspect_class": "terrain.AspectClass",
    "distance": "distance.Distance",
    "idw": "idw.Idw",
    "polygons": "polygons.PolygonLayer",
    "raster": "raster.RasterLayer",
    "survey": "survey.Survey",
    "slope": "slope.Slope",
    "curvature": "curvature.Curvature",
    "flow_area": "flow_area.FlowArea",
    "wetness": "wetness.Wetness",
    "ls": "ls.Ls",
    "stream_distance": "stream_distance.StreamDistance",
    "sub_watersheds": "sub_watersheds.SubWatersheds",
    "rusle": "rusle_settings.Rusle",
}


def settings_of(kind: str) -> type[FactorSettings]:
    """Return the class whose fields are the keys of this kind of factor."""
    module, name = KINDS[kind].split(".")
    return getattr(import_module(f"{__name__}.{module}"), name)
