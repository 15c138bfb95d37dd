"""Pin sheets and rain records, turned into rates and totals."""
