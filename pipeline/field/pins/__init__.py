"""Erosion pins: the sites, and the rate at each, from a column or from a field sheet.

A field sheet passes through these modules in turn:

- `label_columns` finds the site, the pin and the date.
- `layouts` says which columns hold the readings. A new layout is one function there.
- `sheet` reshapes any layout to one long table, with a row for each pin and visit.
- `intervals` applies the rules for resets, repeats and missed visits to that table.
- `checks` and `jumps` ask whether the readings could be true.
- `surveys` groups the dates, and `erosivity` fits how erosive the time between two surveys was.
- `period_choice` settles the period, and `common_period` brings each site's rate to it.
- `pin_scatter` and `through_time` give the sites' errors and the watershed's rate through time.
- `rates` runs these, and makes the table of sites.
"""

from pipeline.field.pins.settings import PinSource, Readings, is_mm_a_year
from pipeline.field.pins.sites import Pins, read_pins

__all__ = ["PinSource", "Pins", "Readings", "is_mm_a_year", "read_pins"]
