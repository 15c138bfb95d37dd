"""The mapping stage: the tile loop, and the rasters that it draws."""
