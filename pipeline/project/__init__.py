"""The project file: its typed settings, reading one and drafting one."""
