"""Compiled geometry and terrain. Kernels see arrays only, never files or settings."""
