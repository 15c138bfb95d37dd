"""The random forest's compiled parts: growing its trees, and summing them over a map."""
