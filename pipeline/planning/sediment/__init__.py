"""The tonnes that reach the streams, give or take."""
