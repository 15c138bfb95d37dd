"""Rain records, turned into each station's mean annual total.

Records pass through these modules in turn:

- `layouts` says which columns hold what. A new layout is one function there.
- `records` reshapes any layout to one long table, with a row for each station and date.
- `checks` asks whether the amounts could be true.
- `totals` applies the rules for missing days and years to that table.
"""

from pipeline.field.rain.layouts import date_columns, period_columns
from pipeline.field.rain.names import RAIN

__all__ = ["RAIN", "date_columns", "period_columns"]
