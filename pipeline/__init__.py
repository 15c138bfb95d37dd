"""rillmap: soil erosion maps from erosion pins, a DEM and a few GIS layers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pipeline.core.errors import InputError
from pipeline.core.versions import VERSION

if TYPE_CHECKING:
    from pipeline.api.apply import apply
    from pipeline.api.check import check
    from pipeline.api.compare import compare
    from pipeline.api.demo import demo
    from pipeline.api.init import init
    from pipeline.api.plan import plan
    from pipeline.api.run import run

__version__ = VERSION
__all__ = ["InputError", "apply", "check", "compare", "demo", "init", "plan", "run"]


def __getattr__(name: str) -> Any:
    """Commands load on first use, so that `rillmap --help` waits for no library."""
    if name not in __all__:
        raise AttributeError(f"module 'pipeline' has no attribute '{name}'")
    return getattr(import_module(f"pipeline.api.{name}"), name)
