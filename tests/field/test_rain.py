import calendar

import numpy as np
import openpyxl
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


def monthly(amount, header="rain"):
    rows = (f"1,1,{year},{month},{amount}\n" for year, month in MONTHS)
    return f"x,y,year,month,{header}\n" + "".join(rows)


@pytest.mark.parametrize(
    ("text", "options", "mm"),
    [
        (monthly(4), {"unit": "in"}, 1219.2),
        (monthly(4, "rain_in"), {}, 1219.2),
        (monthly(4).replace("rain\n", "rain\n,,,,(inches)\n"), {}, 1219.2),
        ("Monthly rainfall in inches\n" + monthly(4), {}, 1219.2),
        (monthly(1000, "PRCP (tenths of mm)"), {}, 1200),
        (monthly(1000), {"unit": "0.1 mm"}, 1200),
        (monthly(4, "rain (mm/day)"), {}, 1460),
        (monthly(100), {"unit": "mm/yr"}, 1200),
        (monthly(4), {"unit": "mm"}, 48),
    ],
    ids=range(9),
)
def test_records_are_converted_to_mm(tmp_path, text, options, mm):
    assert read(tmp_path, text, **options)[0] == pytest.approx([mm])


def with_code(code, days=(3,)):
    return daily(lambda day, mm: code if day.month == 7 and day.day in days else mm)


YEARLY = "x,y,year,mm\n1,1,2008,1900\n1,1,2009,2100\n1,1,2010,2000\n"
GAUGES = "x,y,rain\n" + "".join(f"{n},1,{2000 + 50 * n}\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (monthly(4), {}, "names no unit"),
        (monthly(1000), {}, "names no unit"),
        (monthly(2000), {"unit": "mm"}, "more than any place"),
        (monthly(4, "rain (in)"), {"unit": "mm"}, "more than one unit"),
        (monthly(100), {"unit": "buckets"}, "not a unit of rain"),
        (with_code(-9.8), {}, r"row 185.*rain.trace = \[-9.8\].*rain.missing"),
        (with_code(99.99), {}, "99.99.*row 185.*nodata"),
        (with_code(99.9, (3, 4, 5)), {}, "99.9.*nodata"),
        (with_code(999), {}, "999.*nodata"),
        (with_code(888.8), {}, "888.8.*nodata"),
        (with_code(1250), {}, "1250.*confirmed"),
        (YEARLY + "1,1,2011,300\n", {}, r"in 2011 \(300 mm"),
        (GAUGES + "20,1,9999\n", {"value": "rain"}, "'9999' in row 14"),
        (GAUGES + "20,1,230\n", {"value": "rain"}, "'230' in row 14"),
        (GAUGES + "20,1,0\n", {"value": "rain"}, "'0' in row 14"),
        ("x,y,rain,unit\n1,1,80,in\n", {"value": "rain"}, 'rain.unit = "in"'),
        ("x,y,date,mm\n1,1,2009-01,200\n1,1,2010-01,300\n", {}, "no station has a complete year"),
        ("x,y,season,rain\n1,1,wet,1900\n1,1,dry,300\n", {"value": "rain"}, "2 rows for 1 place"),
    ],
    ids=range(18),
)
def test_what_no_gauge_could_have_stops(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **options)


def test_declared_codes_and_marks(tmp_path):
    assert read(tmp_path, with_code(-9.8), trace=-9.8)[0] == pytest.approx([1092])
    assert read(tmp_path, with_code("&"))[0] == pytest.approx([1092])
    assert read(tmp_path, with_code(999), confirmed=999)[0] == pytest.approx([2091])
    for text in (with_code(888.8), with_code("...")):
        values, notes = read(tmp_path, text, missing=[888.8, 999])
        assert values == pytest.approx([1095])
        assert "filled 2 missing days" in notes


def test_one_storm_may_leave_gauges_dry(tmp_path):
    text = "x,y,rain\n" + "".join(f"{n},1,{n * n}\n" for n in range(12))
    assert read(tmp_path, text, value="rain")[0][:3] == [0, 1, 4]


def test_a_real_99_9_is_not_a_code(tmp_path):
    wet = np.random.default_rng(0).gamma(0.3, 30, len(DAYS)).round(1)
    wet[100] = 99.9
    text = daily(lambda day, mm: wet[(day - DAYS[0]).days])
    assert read(tmp_path, text)[0] == pytest.approx([wet.sum() / 2])


def test_wet_years_are_not_taken_for_a_wet_place(tmp_path):
    text = "name,x,y,2000,2001,2010,2011\nN,1,1,1500,2000,,\nS,2,2,,,3000,4000\n"
    with pytest.raises(InputError, match="N in 2000 to 2001; S in 2010 to 2011"):
        read(tmp_path, text)
    linked = text + "M,3,3,,1000,1500,\n"
    assert read(tmp_path, linked)[0] == pytest.approx([2625, 2625, 1312.5])


HOURS = pd.date_range("2009-01-01", "2009-12-31 23:00", freq="h")
YEAR = DAYS[:365]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("time,rain", [f"{hour:%Y-%m-%d %H:%M},0.125" for hour in HOURS[3:]]),
        ("date,hour,rain", [f"{hour:%Y-%m-%d},{hour.hour + 1},0.125" for hour in HOURS]),
        ("date," + ",".join(map(str, range(1, 25))), [f"{d:%F}" + ",0.125" * 24 for d in YEAR]),
        ("year,doy,rain", [f"2009,{day},3" for day in range(1, 366)]),
        ("year,day,rain", [f"2009,{day},3" for day in range(1, 366)]),
    ],
    ids=range(5),
)
def test_hours_and_days_of_the_year(tmp_path, header, rows):
    text = f"x,y,{header}\n" + "".join(f"1,1,{row}\n" for row in rows)
    assert read(tmp_path, text)[0] == pytest.approx([1095])


def test_a_column_a_file_or_a_sheet_for_each_station(tmp_path):
    records = pd.DataFrame({"date": YEAR, "467490": 3.0, "B (mm)": 4.0, "mean": 3.5})
    records.to_csv(tmp_path / "wide.csv", index=False)
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"name": ["B"], "height": [9]}).to_excel(book, sheet_name="about")
        for station, mm in (("467490", 3.0), ("B", 4.0)):
            own = records[["date"]].assign(rain=mm)
            own.to_excel(book, sheet_name=station, index=False)
            own.to_csv(tmp_path / f"daily_{station}_2009.csv", index=False)
    for path in ("wide.csv", "daily_*.csv", "book.xlsx"):
        values, _ = read(tmp_path, "id,x,y\nB,1,1\n467490,2,2\n", id="id", records=tmp_path / path)
        assert values == pytest.approx([1460, 1095])


@pytest.mark.parametrize("file_of", ["{x}", "{year}", "{x}_{year}"])
def test_the_factors_own_path_may_be_a_file_for_each_station_or_year(tmp_path, file_of):
    for x in (1, 2):
        for year, month in MONTHS:
            path = tmp_path / f"rain_{file_of.format(x=x, year=year)}.csv"
            text = path.read_text() if path.exists() else "x,y,year,month,mm\n"
            path.write_text(f"{text}{x},1,{year},{month},{10 * x * (year - 2008)}\n")
    source = GaugeSource(path=tmp_path / "rain_*.csv", crs="3826")
    points, means = read_gauges(source, "rain", None, None, [])
    assert points.x.tolist() == [1, 2]
    assert means == pytest.approx([180, 360])


def test_a_total_merged_over_several_days_stops(tmp_path):
    book = openpyxl.Workbook()
    for line in daily().splitlines():
        book.active.append(line.split(","))
    book.active.merge_cells("D10:D12")
    book.save(tmp_path / "rain.xlsx")
    with pytest.raises(InputError, match="rain in merged cells: '2' in row 10"):
        read(tmp_path, "", path=tmp_path / "rain.xlsx")


def test_one_station_in_another_unit_stops(tmp_path):
    text = "name,x,y,year,rain\nA,1,1,2009,2100\nB,2,1,2009,2500\nC,3,1,2009,90\n"
    with pytest.raises(InputError, match=r'C \(90 mm a year\).*confirmed = \["C"\]'):
        read(tmp_path, text)
    assert read(tmp_path, text, confirmed="C")[0] == [2100, 2500, 90]
