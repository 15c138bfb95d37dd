"""Drafting a project file from what a folder holds."""
