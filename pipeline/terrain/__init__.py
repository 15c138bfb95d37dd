"""The DEM on the grid, and the water that runs over it."""
