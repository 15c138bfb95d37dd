import datetime as dt
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from pipeline.core.errors import InputError
from pipeline.field.pins import PinSource, Readings, read_pins
from pipeline.field.pins.rates import read_pin_sheet, sheet_rates

# 100 days apart, so that 1 mm a visit is UNIT mm/yr.
D = [dt.date(2008, 9, 8) + dt.timedelta(100 * n) for n in range(8)]
UNIT = 3.6525
LONG = "date,site,pin,reading_mm,reset,notes\n"


def read_rates(source, notes):
    sheet = read_pin_sheet(source, notes)
    return sheet_rates(sheet, np.arange(len(sheet.sites)), source, notes).sites


def read(folder, text, **options):
    notes = []
    (folder / "sheet.csv").write_text(text.format(*D), encoding="utf-8")
    return read_rates(Readings(path=folder / "sheet.csv", **options), notes), " ".join(notes)


def one_pin(*entries):
    return LONG + "".join(f"{day},A,1,{entry}\n" for day, entry in zip(D, entries, strict=False))


def test_a_site_is_the_mean_of_its_pins(tmp_path):
    text = "site,pin,{0},{1},{2}\nA,1,50,53,56\n,2,50,49,lost\n,mean,50,51,56\nB,1,50,,\n"
    rates, notes = read(tmp_path, text, unit="mm")
    expected = ["A", UNIT, 2, 150, 2 * UNIT, "2008-09-08", "2009-03-27", 0, 1]
    assert rates.iloc[0, :9].tolist() == pytest.approx(expected)
    assert np.isnan(rates["rate"][1])
    assert "totals and means: row 4" in notes


@pytest.mark.parametrize(
    ("entries", "options", "days"),
    [
        (["50", "52,30", "32"], {}, 200),
        ([",50", "52,40", "42,45"], {}, 200),
        (["50", ",,road closed", "54"], {}, 200),
        (["50", "buried", "54"], {}, 200),
        (["50", "52", "lost", "20", "22"], {}, 200),
        (["50", "52", ",,遺失", "20", "22"], {}, 200),
        (["50", "52", ",,reset", "20", "22"], {}, 200),
        (["50", "52", "30 (reset)", "32", "34"], {}, 200),
        (["50", "52", "54,yes", "32", "34"], {}, 200),
        (["50,0", "52,0", "54,1", "32,0", "34,0"], {}, 200),
        (["50", "52", "30,,重設", "32"], {"reset_reading": "after"}, 200),
        (["50", "52R", "30", "32"], {"reset_reading": "before"}, 200),
        (["50", "52,,not reset", "54 mm"], {}, 200),
    ],
)
def test_no_change_is_taken_across_a_reset(tmp_path, entries, options, days):
    rates, _ = read(tmp_path, one_pin(*entries), **options)
    assert (rates["rate"][0], rates["days"][0]) == pytest.approx((2 * UNIT, days))


@pytest.mark.parametrize(
    "text",
    [
        one_pin("50", "52", "32") + "{1},a ,1,30,,reset\n{2},A,1,32\n",
        "日期,樣區,針號,讀數(公分)\n97/9/8,A,1,5\n97/12/17,,,5.2\n",
        "date,site,pin,reading\n,,,(cm)\n{0},A,1,5\n{1},A,1,5.2\nTotal,,,10.2\n",
        "site,pin,{0},,{1},\n,,reading (cm),diff,reading (cm),diff\nA,1,5,0,5.2,0.2\n",
        "Unit: cm\nsite,pin,97/9/8,97/12/17,difference,notes\nA,1,5,5.2,0.2,ok\n",
        "site;pin;{0} (cm);{1} (cm);new baseline;{2} (cm);diff {2}\nA;1;5;5,2;3;3,2;0,2\n",
        "date,site,pin,HeightCM\n{0},A,1,5\n{1},A,1,5.2\n",
        "date,site,pin,reading (ft)\n{0},A,1,0.25\n{1},A,1,0.25656168\n",
        "date,site,pin,reading_in\n{0},A,1,2\n{1},A,1,2.07874016\n",
        "date,site,pin,reading\n,,,m\n{0},A,1,0.05\n{1},A,1,0.052\n",
        # One pin a site.
        "date,site,reading_mm\n{0},A,50\n{1},A,52\n",
        "site,{0} (mm),{1} (mm)\nA,50,52\n",
        # A column for each pin.
        "date,site,Pin 1 (mm),Pin 2 (mm),mean,n\n{0},A,50,70,60,2\n{1},A,51,73,62,2\n",
        "Unit: cm\nsite,date,P1,P2,notes\nA,{0},5,7,\n,{1},5.1,7.3,\n,{2},2,3,reset\n",
        "單位:mm\n日期,樣區,1,2\n{0},A,50,70\n{1},A,51,73\n",
        "Unit: mm\n,{0},,{1},\nsite,pin 1,pin 2,pin 1,pin 2\nA,50,70,51,73\n",
        # Dates in a row above the headers.
        ",,{0},{1},\nsite,pin,reading (mm),reading (mm),diff\nA,1,50,52,2\n",
        "Date:,,{0},{1}\nsite,pin,cm,cm\nA,1,5,5.2\n",
        "row,date,site,pin,reading_mm\n1,{0},A,1,50\n2,{1},A,1,52\n",
        # Pin numbers that start again in each transect.
        "date,site,transect,pin,reading_mm\n{0},A,N,1,50\n2008-09-09,A,S,1,70\n"
        "{1},A,N,1,51\n2008-12-18,A,S,1,73\n",
        "site,line,pin,{0} (mm),{1}\nA,1,1,50,51\n,,2,50,53\n,2,1,70,72\n",
        "site,pin,{0} (mm),notes,{1},notes,{2},notes,{3}\nA,1,50,,20,reset,22,,24\n",
        "site,pin,{0} (mm),{1},{2},notes\nA,1,50,52,54,\nA,2,50,20,22,reset in winter\n",
    ],
)
def test_layouts(tmp_path, text):
    assert read(tmp_path, text)[0]["rate"].tolist() == pytest.approx([2 * UNIT])


def test_a_workbook_with_date_cells_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["site", "x", "y"])
    sheet = book.create_sheet("field")
    for row in (["Pins"], ["Site", "Pin no.", D[0], D[1], "差值"], [7, 1, 5, 5.2, 0.2]):
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    rates = read_rates(Readings(path=tmp_path / "book.xlsx", unit="cm"), [])
    assert rates.loc[0, ["site", "rate"]].tolist() == ["7", pytest.approx(2 * UNIT)]


def test_a_sheet_for_each_site(tmp_path):
    book = openpyxl.Workbook()
    for row in (["site", D[0], D[1]], ["A", 50, 51]):  # Means, which are not one more pin.
        book.active.append(row)
    for site, length in (("A", 51), ("B", 52)):
        sheet = book.create_sheet(site)
        for row in (["date", "pin", "reading (mm)"], [D[0], 1, 50], [D[1], 1, length]):
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    rates = read_rates(Readings(path=tmp_path / "book.xlsx"), [])
    assert dict(zip(rates["site"], rates["rate"] / UNIT, strict=True)) == pytest.approx(
        {"A": 1, "B": 2}
    )


def test_a_sheet_for_each_date(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for day, length in ((D[0], 50), (D[1], 52)):
            visit = pd.DataFrame({"site": ["A"], "pin": 1, "reading_mm": length})
            visit.to_excel(book, sheet_name=str(day), index=False)
    assert read_rates(Readings(path=tmp_path / "book.xlsx"), [])["rate"][0] == 2 * UNIT


@pytest.mark.parametrize("labels_above", [True, False])
def test_dates_merged_over_their_columns(tmp_path, labels_above):
    book = openpyxl.Workbook()
    labels, blank = ["site", "pin"], [None, None]
    book.active.append([*(labels if labels_above else blank), D[0], None, D[1], None])
    book.active.append([*(blank if labels_above else labels), *["reading (mm)", "notes"] * 2])
    book.active.append(["A", 1, 50, None, 52, None])
    for cells in ["C1:D1", "E1:F1"] + ["A1:A2", "B1:B2"] * labels_above:
        book.active.merge_cells(cells)
    book.save(tmp_path / "book.xlsx")
    assert read_rates(Readings(path=tmp_path / "book.xlsx"), [])["rate"][0] == 2 * UNIT


def test_pins_read_days_apart_are_not_merged(tmp_path):
    text = "date,site,where,pin,reading_mm\n{0},A,N,1,50\n2008-09-09,A,S,1,60\n"
    text += "{1},A,N,1,51\n2008-12-18,A,S,1,63\n"
    with pytest.raises(InputError, match="read again within days"):
        read(tmp_path, text)
    assert read(tmp_path, text, pin=["where", "pin"])[0]["rate"][0] == pytest.approx(2 * UNIT)


def three_pins(*last, date=D[3]):
    """Three pins that gain 2 mm a visit up to their `last` readings. The first's is on `date`."""
    rows = [f"{D[n]},A,{pin},{70 + 2 * n}" for pin in (1, 2, 3) for n in range(3)]
    rows += [f"{date},A,1,{last[0]}", f"{D[3]},A,2,{last[1]}", f"{D[3]},A,3,{last[2]}"]
    return "date,site,pin,reading_mm\n" + "\n".join(rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (three_pins(760, 76, 76), r"jump.*pin 1 .*row 11"),
        (three_pins(7.6, 76, 76), r"jump.*pin 1 .*row 11"),
        (three_pins(9999, 9999, 9999), "not likely for a pin"),
        (three_pins(999, 999, 76), "not likely for a pin"),
        (three_pins(7.6, 7.6, 7.6), "ten times"),
        (three_pins(76, 76, 76, date="2010-07-05"), "year may be mistyped"),
        (three_pins(76, 76, 76, date="2019-07-06"), "year may be mistyped"),
    ],
    ids=range(7),
)
def test_a_typo_or_a_code_stops(tmp_path, text, message):
    with pytest.raises(InputError, match=message + ".*readings.confirmed"):
        read(tmp_path, text)


def test_a_storm_that_other_pins_share_is_data(tmp_path):
    assert read(tmp_path, three_pins(150, 170, 160))[0]["rate"][0] == pytest.approx(30 * UNIT)
    missed_it = "site,pin,{0} (mm),{1},{2},{3}\nA,1,50,51,141,142\nA,2,50,51,141,142\n"
    missed_it += "A,3,50,51,,142\n"
    assert read(tmp_path, missed_it)[0]["rate"][0] == pytest.approx(92 / 3 * UNIT)


def test_a_jump_stops_until_it_is_confirmed(tmp_path):
    text = one_pin("50", "52", "54", "20", "22")
    with pytest.raises(InputError, match=r"A pin 1 on 2009-07-05 \(row 5, -34.0 mm\)"):
        read(tmp_path, text)
    for confirmed in ("A pin 1 on 2009-07-05", "a", ["2009-07-05"]):
        assert read(tmp_path, text, confirmed=confirmed)[0]["rate"][0] == pytest.approx(-7 * UNIT)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (one_pin("50", "52"), {"unit": "cm"}, "more than one unit"),
        (one_pin("50", "52") + "{1},A,1,53\n", {}, "row 4 and 3"),
        (one_pin("50", "5o"), {}, "'5o' in row 3"),
        (one_pin("50", "-99"), {}, "nodata"),
        (one_pin("50,0", "52,40"), {}, "new length of 0"),
        (one_pin("50"), {}, "no pin has two readings"),
        (one_pin("50") + "2190-01-01,A,1,53\n", {}, "future"),
        ("date,site,pin,reading,baseline\n{0},A,1,52,50\n", {}, "readings.reset"),
        ("site,pin,{0},,{1}\nA,1,50,40,42\n", {}, "column 4"),
        ("site,pin,{0},2008/13,{1}\nA,1,50,51,52\n", {}, "whole date"),
        ("date,where,pin,reading\n{0},A,1,50\n", {}, "Set pins.readings.site"),
    ],
)
def test_doubtful_sheets_are_refused(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **options)


def test_rates_are_joined_to_locations(tmp_path):
    read(tmp_path, "site,pin,{0} (mm),{1}\na,1,50,52\nB,1,50,51\nZ,1,50,50\n")
    (tmp_path / "sites.csv").write_text("id,x,y\nC,1,1\nB,2,2\nA,3,3\n")
    source = {"path": tmp_path / "sites.csv", "crs": "3826", "readings": tmp_path / "sheet.csv"}
    notes = []
    pins = read_pins(PinSource(id="id", **source), None, None, notes)
    assert pins.measured == pytest.approx([np.nan, UNIT, 2 * UNIT], nan_ok=True)
    assert pins.take(pins.measured > 0).rates["site"].tolist() == ["B", "A"]
    assert "no location in sites.csv: Z" in notes[-2]
    assert "nothing for C" in notes[-1]
    for wrong in ({}, {"id": "id", "value": "x"}, {"id": "id", "unit": "cm"}):
        with pytest.raises(ValidationError):
            PinSource(**source, **wrong)


def test_the_example_sheet_gives_back_its_rates():
    folder = Path(__file__).parents[2] / "gis_inputs"
    notes = []
    rates = read_rates(Readings(path=folder / "pin_readings.csv"), notes)
    expected = pd.read_csv(folder / "pins.csv")["erosion_mm_yr"]
    assert rates["rate"].to_numpy() == pytest.approx(expected.to_numpy(), abs=0.005)
    assert not notes


EVENTS = st.lists(st.sampled_from(["read", "miss", "baseline", "mark", "lost"]), max_size=6)
PROPERTY = settings(max_examples=15, deadline=None, derandomize=True, database=None)


def history(events, steps):
    """A pin's reading, new baseline and note at each visit, in mm."""
    length, entries = 100, []
    for event, step in zip(["read", "read", *events], steps, strict=False):
        length += step
        moved = length if event in ("read", "miss") else 100
        reading = None if event in ("miss", "lost") else length
        note = {"mark": "reset", "lost": "lost"}.get(event, "")
        entries.append((reading, moved if event == "baseline" else None, note))
        length = moved
    return entries + [(None, None, "")] * (len(D) - len(entries))


def cells(entry, divisor=1):
    return ",".join([*("" if mm is None else str(mm / divisor) for mm in entry[:2]), entry[2]])


def long_rows(pins):
    return [
        f"{day},S{n % 2},{n},{cells(entry)}\n"
        for n, pin in enumerate(pins)
        for day, entry in zip(D, pin, strict=True)
    ]


@PROPERTY
@given(st.lists(EVENTS, min_size=1, max_size=4), st.integers(-9, 9))
def test_a_steady_rate_survives_any_history(tmp_path_factory, histories, step):
    pins = [history(events, [step] * 8) for events in histories]
    rates, _ = read(tmp_path_factory.mktemp("pins"), LONG + "".join(long_rows(pins)))
    assert rates["rate"].to_numpy() == pytest.approx(step * UNIT)
    assert rates["pins"].sum() == len(pins)


STEPS = st.lists(st.integers(-9, 9), min_size=8, max_size=8)


@PROPERTY
@given(
    st.lists(st.builds(history, EVENTS, STEPS), min_size=1, max_size=4),
    st.randoms(use_true_random=True),
)
def test_layout_order_and_unit_do_not_matter(tmp_path_factory, pins, random):
    folder, rows = tmp_path_factory.mktemp("pins"), long_rows(pins)
    random.shuffle(rows)
    wide = ["site,pin," + ",".join(f"{day},reset,notes" for day in D)]
    wide += [f"S{n % 2},{n}," + ",".join(cells(e, 10) for e in pin) for n, pin in enumerate(pins)]
    pd.testing.assert_frame_equal(
        read(folder, LONG + "".join(rows))[0], read(folder, "\n".join(wide), unit="cm")[0]
    )


WIDE = "site,pin,{0},{1}\nA,1,5,5.2\n"
BARE = "date,site,pin,reading,notes\n{0},A,1,5,\n{1},A,1,5.2,\n"


@pytest.mark.parametrize(
    "text",
    [
        "單位:公分\n" + WIDE,
        "Pin readings (cm)\n" + WIDE,
        WIDE.replace("{1}", "{1},單位:cm"),
        WIDE.replace("{1}", "{1},diff (cm)"),
        WIDE + "註:單位為公分\n",
        WIDE + "Unit:,cm\n",
        BARE + "unit: cm\n",
        BARE + ",,,All readings in centimetres\n",
        BARE.replace("notes", "單位:cm"),
        BARE.replace("5,", "5,measured in cm"),
    ],
)
def test_a_unit_counts_wherever_it_is_stated(tmp_path, text):
    rates, notes = read(tmp_path, text)
    assert (rates["rate"].tolist(), notes) == (pytest.approx([2 * UNIT]), "")
    with pytest.raises(InputError, match="more than one unit"):
        read(tmp_path, text, unit="mm")


@pytest.mark.parametrize(
    "text",
    [
        "30 cm pins; erosion in mm/yr\n" + WIDE,
        WIDE + "座標單位:公尺\n",
        BARE.replace("5,", "5,moved 20 cm"),
        BARE.replace("notes", "slope length (m)"),
    ],
)
def test_other_lengths_are_not_the_unit(tmp_path, text):
    with pytest.raises(InputError, match="names no unit"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("ids", "expected"), [(["001", "2"], [UNIT, 2 * UNIT]), (["001", "1"], [np.nan, UNIT])]
)
def test_leading_zeros_count_only_where_they_tell_ids_apart(tmp_path, ids, expected):
    read(tmp_path, "site,pin,{0} (mm),{1}\n1,1,50,51\n02,1,50,52\n")
    (tmp_path / "sites.csv").write_text("id,x,y\n{},1,1\n{},2,2\n".format(*ids))
    source = {"path": tmp_path / "sites.csv", "crs": "3826", "readings": tmp_path / "sheet.csv"}
    pins = read_pins(PinSource(id="id", **source), None, None, [])
    assert pins.measured == pytest.approx(expected, nan_ok=True)
    assert pins.rates["site"].tolist() == ids


@pytest.mark.parametrize("usual_mm", [3, 40])
def test_changes_are_not_read_as_lengths(tmp_path, usual_mm):
    changes = (usual_mm * np.random.default_rng(0).lognormal(0, 0.6, (20, 4))).round(1)

    def sheet(values):
        rows = [f"S{n // 4},{n % 4}," + ",".join(map(str, row)) for n, row in enumerate(values)]
        return "site,pin,{0},{1},{2},{3}\n" + "\n".join(rows)

    with pytest.raises(InputError, match=r'look like changes.*confirmed = \["lengths"\]'):
        read(tmp_path, sheet(changes), unit="mm")
    # Pins that were driven in flush are as short, but they grow.
    rates, _ = read(tmp_path, sheet(changes.cumsum(axis=1)), unit="mm")
    assert rates["rate"].mean() == pytest.approx(changes[:, 1:].mean() * UNIT)
