"""The Python functions, one for each command."""

DEFAULT_PROJECT = "gis_inputs/project.toml"
