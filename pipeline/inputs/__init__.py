"""The first stage: reads and checks all that a project names."""
