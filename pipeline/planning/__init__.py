"""What the maps are for: totals, new sites and comparisons."""
