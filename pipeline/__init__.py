"""rillmap: soil erosion maps from erosion pins, a DEM and a few GIS layers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pipeline.core.errors import InputError
from pipeline.core.versions import VERSION

__version__ = VERSION
__all__ = [
    "InputError",
    "RunResult",
    "apply",
    "check",
    "compare",
    "demo",
    "init",
    "load",
    "plan",
    "run",
]

if TYPE_CHECKING:
    from pipeline.api.apply import apply
    from pipeline.api.check import check
    from pipeline.api.compare import compare
    from pipeline.api.demo import demo
    from pipeline.api.init import init
    from pipeline.api.load import load
    from pipeline.api.plan import plan
    from pipeline.api.result import RunResult
    from pipeline.api.run import run
else:  # A type checker that saw this would take any misspelt name for a real one.

    def __getattr__(name: str) -> Any:
        """Commands load on first use, so that `rillmap --help` waits for no library."""
        if name not in __all__:
            raise AttributeError(f"module 'pipeline' has no attribute '{name}'")
        module = "result" if name == "RunResult" else name
        return getattr(import_module(f"pipeline.api.{module}"), name)


def __dir__() -> list[str]:
    """The names that a notebook offers to complete."""
    return [*__all__, "__version__"]
