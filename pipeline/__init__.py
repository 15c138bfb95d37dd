"""rillmap: soil erosion maps from erosion pins, a DEM and a few GIS layers.

The commands load on first use, so that `rillmap --help` waits for no library.
"""

from pipeline.core.errors import InputError
from pipeline.core.versions import VERSION
lazy from pipeline.api.apply import apply
lazy from pipeline.api.check import check
lazy from pipeline.api.compare import compare
lazy from pipeline.api.demo import demo
lazy from pipeline.api.init import init
lazy from pipeline.api.load import load
lazy from pipeline.api.plan import plan
lazy from pipeline.api.result import RunResult
lazy from pipeline.api.run import run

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
