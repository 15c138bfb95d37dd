"""A model made fit to map with: its interval, where it applies, and its stored form."""
