import calendar

import numpy as np
import pandas as pd
import pytest
import shapely

from pipeline.core.errors import InputError
from pipeline.field.gauges import GaugeSource, read_gauges
from tests.builders import write_layer

MONTHS = [(year, month) for year in (2009, 2010) for month in range(1, 13)]
DAYS = pd.date_range("2009-01-01", "2010-12-31")
MONTHLY = "x,y,year,month,mm\n" + "".join(f"1,1,{y},{m},{10 * (y - 2008)}\n" for y, m in MONTHS)


def read(folder, text, **options):
    notes = []
    (folder / "rain.csv").write_text(text, encoding="utf-8")
    source = GaugeSource(**{"path": folder / "rain.csv", "crs": "3826"} | options)
    return read_gauges(source, "rain", None, None, notes)[1].tolist(), " ".join(notes)


def daily(edit=lambda day, mm: mm):
    """2 mm a day in 2009 and 4 in 2010."""
    rows = (f"1,1,{day:%Y-%m-%d},{edit(day, 2 * (day.year - 2008))}\n" for day in DAYS)
    return "x,y,date,rain\n" + "".join(rows)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (MONTHLY, {}),
        (MONTHLY.replace(",20\n", ",20 mm\n") + "1,1,2010,Total,240\n", {}),
        (MONTHLY + "1,1,2011,1,10\n", {"date": ["year", "month"], "value": "mm"}),
        ("x,y,date,mm\n" + "".join(f"1,1,{y}-{m}-1,15\n" for y, m in MONTHS), {}),
        ("x,y,year,mm\n1,1,2009,120\n1,1,2010,240\n1,1,2011,-9999\n", {}),
        ("x,y,date,mm\n1,1,2009-12-31,120\n1,1,2010-12-31,240\n", {}),
        ("x,y,2010,2009,2008,單位\n1,1,240,120,5000,mm\n", {"years": [2009, 2010]}),
        ("x,y,98年,99年,100年\n1,1,120,240,900\n", {"years": [2009, 2010]}),
        ("x,y,2010,2009\n1,1,180,120\n", {"value": "2010"}),
        ("x,y," + ",".join(f"{y}-{m:02}" for y, m in MONTHS) + "\n1,1" + ",15" * 24, {}),
        ("x,y," + ",".join(calendar.month_abbr[1:]) + ",total\n1,1" + ",15" * 12 + ",180", {}),
        (
            "x,y,年," + ",".join(f"{m}月" for m in range(1, 13)) + "\n1,1,2009,T,30" + ",15" * 10,
            {},
        ),
        ("x,y,date,mm\n1,1,2009-01-01,180\n,,2009-06-01,\n", {"value": "mm", "date": []}),
    ],
    ids=range(13),
)
def test_layouts(tmp_path, text, options):
    assert read(tmp_path, text, **options)[0] == pytest.approx([180])


def test_names_part_stations_only_where_they_report_together(tmp_path):
    header = "name,x,y,year,mm\n"
    assert read(tmp_path, header + "A,1,1,2009,120\nA.,1,1,2010,240\n")[0] == [180]
    assert read(tmp_path, header + "A,1,1,2009,120\nB,1,1,2009,240\n")[0] == [120, 240]


def test_a_few_missing_days_keep_the_year_and_a_missing_season_loses_it(tmp_path):
    few = daily(lambda day, mm: -9999 if day.month == 7 and day.day < 6 else mm)
    assert read(tmp_path, few)[0] == pytest.approx([1095])
    season = daily(lambda day, mm: "" if day.year == 2010 and day.month in (7, 8) else mm)
    values, notes = read(tmp_path, season)
    assert values == pytest.approx([730])
    assert "incomplete years: the gauge (row 2) in 2010" in notes


def test_records_are_joined_to_a_layer(tmp_path):
    layer = write_layer(tmp_path / "g.gpkg", shapely.points([1, 2, 3], 1), name=["b", "A", "C"])
    rows = [f"{'' if m > 1 else 'A'},{y},{m},15\n" for y, m in MONTHS] + ["B,2009,1,9\nZ,2009,1,9"]
    text = "station,year,month,rainfall (mm)\n" + "".join(rows)
    values, notes = read(tmp_path, text, path=layer, id="name", records=tmp_path / "rain.csv")
    assert values == pytest.approx([np.nan, 180, np.nan], nan_ok=True)
    for said in ("complete year: B and Z", "no location in g.gpkg: Z", "nothing for C"):
        assert said in notes


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (MONTHLY, {"value": "mm"}, "set rain.date"),
        (MONTHLY.replace("year,month", "a,b"), {"value": "mm"}, "set rain.date"),
        (MONTHLY, {"value": "mm", "date": "year"}, "more parts"),
        (MONTHLY, {"years": [1990, 1999]}, "from 2009 to 2010"),
        (MONTHLY + "1,1,2010,3,99\n", {}, "different values for 2010-03"),
        (daily(lambda day, mm: mm if day.day % 3 else ""), {}, "no station has a complete year"),
        (daily(lambda day, mm: 9999 if day.day == 3 else mm), {}, "nodata"),
        ("x,y,2010\n1,1,180\n", {"value": "2010", "years": [2009, 2010]}, "needs records"),
    ],
    ids=range(8),
)
def test_doubtful_records_are_refused(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **options)


BY_MONTH = "x,y,年," + ",".join(f"{m}月" for m in range(1, 13)) + ",合計\n"
BY_MONTH += "".join(f"1,1,{year}{',15' * 12},180\n" for year in (2009, 2010))


@pytest.mark.parametrize("date", [None, "年", []])
@pytest.mark.parametrize("header", ["1月", "一月", "Jan (mm)", "1月雨量", "rain_jan", "1"])
def test_one_month_never_passes_for_a_year(tmp_path, header, date):
    with pytest.raises(InputError, match=r"Leave rain\.value out"):
        read(tmp_path, BY_MONTH.replace(",1月", f",{header}"), value=header, date=date)


def test_a_column_of_totals_is_yearly_records(tmp_path):
    assert read(tmp_path, BY_MONTH, value="合計", date="年")[0] == [180]


def test_records_join_ids_that_lost_their_zeros(tmp_path):
    (tmp_path / "records.csv").write_text("station,2009\n2,240\n1,120\n")
    gauges = "id,x,y\n001,1,1\n002,2,2\n"
    assert read(tmp_path, gauges, id="id", records=tmp_path / "records.csv")[0] == [120, 240]


def test_years_are_western(tmp_path):
    with pytest.raises(ValueError, match="Western years"):
        read(tmp_path, MONTHLY, years=[97, 99])
