"""What every stage needs: the grid, errors, threads and compiled geometry."""
