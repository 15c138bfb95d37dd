"""Raster files that stay open between windows, so that GDAL decodes each block once."""

import os
import threading
from typing import Any
from weakref import WeakSet

import numpy as np
import rasterio
from rasterio.env import set_gdal_config

MOST_OPEN_FILES = 32
CACHE_BYTES = 24_000_000
MOST_STRIP_BYTES = 16 * CACHE_BYTES
CACHED_ROWS = 600  # A row of map tiles, with its margins.
_IN_USE: WeakSet[OpenFiles] = WeakSet()


class OpenFiles:
    """The open datasets of one raster. Hold `lock` while using one."""

    def __init__(self) -> None:
        self.lock = threading.Lock()  # A GDAL dataset serves one thread at a time.
        self._datasets: dict[str, Any] = {}
        self._strip_bytes = 0

    def get(self, address: str) -> Any:
        """Return the dataset at a GDAL address, closing the oldest if too many are open."""
        if address not in self._datasets:
            if len(self._datasets) == MOST_OPEN_FILES:
                oldest = next(iter(self._datasets))
                self._datasets.pop(oldest).close()
            dataset = rasterio.open(address)
            self._datasets[address] = dataset
            self._fit_cache(dataset)
        return self._datasets[address]

    def _fit_cache(self, dataset: Any) -> None:
        """GDAL would fill 5% of the memory. Only files in strips need much: one row of tiles."""
        _, block_width = dataset.block_shapes[0]
        if block_width >= dataset.width or dataset.driver == "VRT":
            cell_bytes = sum(np.dtype(dtype).itemsize for dtype in dataset.dtypes)
            needed = CACHED_ROWS * dataset.width * cell_bytes
            self._strip_bytes = min(self._strip_bytes + needed, MOST_STRIP_BYTES)
        _IN_USE.add(self)
        if "GDAL_CACHEMAX" not in os.environ:
            strip_bytes = sum(files._strip_bytes for files in _IN_USE)
            set_gdal_config("GDAL_CACHEMAX", CACHE_BYTES + strip_bytes)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A copy in another process opens the files for itself."""
        return OpenFiles, ()
