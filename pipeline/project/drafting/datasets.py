"""What is known of one raster, layer or sheet that the folder holds."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import shapely

from pipeline.formats.table_files import Table

Kind = Literal["raster", "table", "point", "line", "polygon"]
MOST_FEATURES = 1000  # Only so many of a layer's features are read.


def _empty_table() -> Table:
    return Table("", "", [], [], np.arange(0))


@dataclass(frozen=True, eq=False)
class FoundData:
    """One raster or set of tiles, one layer, or one sheet.

    Attributes:
        kind: A table with coordinate columns is of the kind "point".
        source: How the project file names it: `path`, and `layer` or `sheet`.
        name: The name of the layer, or else of the file.
        table: Its columns. A raster has none.
        crs: The CRS that the file records, if any.
        location: A place within it, in its own coordinates.
        unconfirmed: The settings that it needs and does not record, each with a likely value.
        is_spreadsheet: Whether it is a CSV file or a sheet, as opposed to a layer or a raster.
        closed: Whether it is a layer of lines that all end where they start.
        compactness: The area of its first polygon, over that of a circle with its perimeter.
        whole_numbers: Whether it is a raster of integers.
        extent: The rectangle that a raster covers, in degrees if it has a CRS.
    """

    kind: Kind
    source: dict[str, Any]
    name: str
    table: Table = field(default_factory=_empty_table)
    crs: str | None = None
    location: tuple[float, float] | None = None
    unconfirmed: dict[str, Any] = field(default_factory=dict)
    is_spreadsheet: bool = False
    closed: bool = False
    compactness: float = 0.0
    whole_numbers: bool = False
    extent: shapely.Polygon | None = None

    @property
    def label(self) -> str:
        """What the draft's comments call it."""
        path = self.source["path"]
        if isinstance(path, list):
            return f"{path[0]} and {len(path) - 1} more tiles"
        part = self.source.get("layer") or self.source.get("sheet")
        return f"{path} ({part})" if part else path
