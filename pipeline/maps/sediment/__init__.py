"""Sediment delivery: the share of each cell's loss that reaches a stream."""
