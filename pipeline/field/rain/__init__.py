"""Rain records, turned into each station's mean annual total.

Records pass through these modules in turn:

- `files` finds the tables, and where each names its stations.
- `layouts` says which columns hold the amounts. A new layout is one function there.
- `records` reshapes any layout to one long table, with a row for each station and time.
- `amount_unit` brings the amounts to mm, and `checks` asks whether they could be true.
- `totals` applies the rules for missing days and years.
- `means` brings every station to one period.
"""

from pipeline.field.rain.layouts import period_columns
from pipeline.field.rain.names import RAIN
from pipeline.field.rain.times import date_columns

__all__ = ["RAIN", "date_columns", "period_columns"]
