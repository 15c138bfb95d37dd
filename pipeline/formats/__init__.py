"""Rasters, layers, tables and CRSs as people save them. It knows nothing of erosion."""
