import csv
import datetime as dt
import io
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.core.errors import InputError
from pipeline.formats.headers import without_summaries
from pipeline.formats.sources import Source
from pipeline.formats.table_files import read_sheets, read_table

CLEAN = "site,x,rate\n007,280000.5,2.5\n砂岩,281000,-1\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def read(folder, content, expect=(), **options):
    path = folder / "pins.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(Source(path=path, **options), "pins", expect)


def read_book(folder, sheets, expect=(), merges=(), **options):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cells in merges:
            sheet.merge_cells(cells)
    book.save(folder / "pins.xlsx")
    return read_table(Source(path=folder / "pins.xlsx", **options), "pins", expect)


@pytest.mark.parametrize("expect", [(), ("site", "rate")])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\r\n"),
        CLEAN.replace(",", "   "),
        CLEAN.replace("site,x,rate", " Site , X,RATE\xa0"),
        CLEAN.replace("280000.5", '"280,000.5"'),
        CLEAN.replace("2.5\n", "2.5\n\n,,\nsite,x,rate\n"),
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        "Erosion pins, 2010\n\n" + SEMICOLONS,
        "Erosion pins,,\nSurveyed by:,Lin\n,,\n" + CLEAN,
    ],
)
def test_same_as_the_clean_file(tmp_path, content, expect):
    table = read(tmp_path, content, expect)
    assert table.text("site").tolist() == ["007", "砂岩"]
    assert table.numbers("x").tolist() == [280000.5, 281000]
    assert table.numbers("rate").tolist() == [2.5, -1]


@pytest.mark.parametrize("encoding", ["cp950", "utf-16-le"])
def test_other_encodings_need_the_setting(tmp_path, encoding):
    with pytest.raises(InputError, match=r"pins\.encoding"):
        read(tmp_path, CLEAN.encode(encoding))
    assert read(tmp_path, CLEAN.encode(encoding), encoding=encoding).text("site")[1] == "砂岩"


def test_a_byte_order_mark_outranks_the_setting(tmp_path):
    assert read(tmp_path, CLEAN.encode("utf-8-sig"), encoding="cp1252").text("site")[1] == "砂岩"


def test_plain_letters_in_unmarked_utf16_need_the_setting(tmp_path):
    with pytest.raises(InputError, match=r"pins\.encoding"):
        read(tmp_path, "id,v\na,1\n".encode("utf-16-le"))


def test_no_value_is_never_zero(tmp_path):
    table = read(tmp_path, "id,v\na,\nb,NA\nc,-\nd,-9999\ne,0\n", nodata=-9999)
    np.testing.assert_array_equal(table.numbers("v"), [np.nan] * 4 + [0])
    assert table.is_numeric("v")
    assert not table.is_numeric("id")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Title\n\nid,v\na,1\nb,lost\n", "'lost' in row 5"),
        ("id,v\na,1e999\n", "infinite"),
        ("id,v\na,-9999\n", r"pins\.nodata"),
        ('id,v\na,"1,234"\nb,987\n', r"'1,234' in row 2.*pins\.decimal"),
        ('id,v\na,"1,234"\nb,2.5\n', r"pins\.decimal"),
        ("id\tv\na\t2.170\nb\t987\n", r"'2.170' in row 2.*pins\.decimal"),
        ("id,v\na,12%\n", "'12%' in row 2"),
        ("id;v\na;1.234\n", r"pins\.decimal"),
        ("lat;v\n24.81;2,170\n", r"pins\.decimal"),
        ("id;v\na;1.5\nb;2,5\n", r"pins\.decimal"),
        ("id,v\na,1,5\n", "more cells in row 2"),
        ("id,v,note\na,1,5,\nb,2,\n", "more cells in row 2"),
        ('id,v,note\na,1,"deep\nb,2,\n', "quotation mark in row 2"),
        ('id,v\na,1\n"b,2\nc,3\n', "quotation mark in row 3"),
        ("v,v\n1,2\n", "1 and 2 are all named"),
        ("\n", "empty"),
    ],
)
def test_refusals(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"pins\.csv.*{message}"):
        read(tmp_path, content, ["v"]).numbers("v")


@pytest.mark.parametrize(
    ("content", "decimal", "value"),
    [
        ('id,v\na,"1,234"\n', ".", 1234),
        ('id,v\na,"1,234"\n', ",", 1.234),
        ("id,v\na,1.234\n", None, 1.234),
        ('id,v\na,"1,234"\nb,987.5\n', None, 1234),
        ("id;v\na;1,234\nb;0,5\n", None, 1.234),
        ("x;v\n0,5;1.234\n", None, 1234),
    ],
)
def test_a_doubtful_mark_is_settled_by_the_whole_file(tmp_path, content, decimal, value):
    assert read(tmp_path, content, decimal=decimal).take([0]).numbers("v").tolist() == [value]


def test_missing_columns_come_in_one_message(tmp_path):
    with pytest.raises(InputError, match=r"'rat' \(did you mean 'rate'\?\) and 'y'.*site, x"):
        read(tmp_path, CLEAN).require("rat", "x", "y")


def test_repeated_and_blank_headers_are_reached_by_position(tmp_path):
    table = read(tmp_path, "site,diff,,diff\na,1,2,3\n")
    assert table.columns == ["site", "diff", "", "diff"]
    assert table.numbers(3).tolist() == [3]


def test_workbook(tmp_path):
    day = dt.datetime(2010, 4, 3)
    rows = [[], ["Pins"], ["site", 2022, day], ["007", 1.234, day], [], [3.0, "NA", None]]
    table = read_book(tmp_path, {"data": rows})
    assert table.columns == ["site", "2022", "2010-04-03"]
    assert table.rows.tolist() == [4, 6]
    assert table.text("site").tolist() == ["007", "3"]
    assert table.text("2010-04-03").tolist() == ["2010-04-03", ""]
    np.testing.assert_array_equal(table.numbers("2022"), [1.234, np.nan])


def test_every_sheet(tmp_path):
    sheets = {"empty": [], "A": [["", "May"], ["v", "w"], [1, 2]], "B": [["v"], [3]]}
    read_book(tmp_path, sheets, sheet="A")
    tables = read_sheets(Source(path=tmp_path / "pins.xlsx"), "pins", ["v"])
    assert {name: table.numbers("v")[0] for name, table in tables.items()} == {"A": 1, "B": 3}
    assert tables["A"].above == [["", "May"]]


def test_several_sheets(tmp_path):
    sheets = {"read me": [["Notes"]], "2009": [["v"], [1]], "2010": [["v", "w"], [2, 3]]}
    with pytest.raises(InputError, match=r"2009 and 2010.*pins\.sheet"):
        read_book(tmp_path, sheets, ["v"])
    assert read_book(tmp_path, sheets, sheet="2009").numbers("v").tolist() == [1]
    assert read_book(tmp_path, sheets, ["v", "w"]).numbers("v").tolist() == [2]


@pytest.mark.parametrize("content", [None, b"", b"not a workbook"])
def test_unreadable_files(tmp_path, content):
    if content is not None:
        (tmp_path / "pins.xlsx").write_bytes(content)
    with pytest.raises(InputError, match=r"pins\.xlsx"):
        read_table(Source(path=tmp_path / "pins.xlsx"), "pins")


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    rows=st.lists(
        st.tuples(st.text('ab07砂,;" =', min_size=1).map("S{}.".format), st.integers(0, 10**10)),
        min_size=1,
        max_size=6,
    ),
    delimiter=st.sampled_from(",;\t"),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), (" ", ",")]),
    places=st.integers(0, 4),
    title=st.sampled_from(["", "Pins; 2010, final\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_table_is_read_right_or_asks_for_its_decimal_mark(
    tmp_path_factory, rows, delimiter, marks, places, title, encoding
):
    values = [number / 10**places for _, number in rows]
    local = str.maketrans({",": marks[0], ".": marks[1]})
    typed = [f"{value:,.{places}f}".translate(local) for value in values]
    sites = [site for site, _ in rows]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(
        [("site", "v"), *zip(sites, typed, strict=True)]
    )
    content = (title + text.getvalue()).encode(encoding)
    folder = tmp_path_factory.getbasetemp()

    table = read(folder, content, ["site", "v"], decimal=marks[1])
    assert table.text("site").tolist() == sites
    # Any number may be drawn here, 99999 too. Codes for missing data have their own tests.
    assert table.numbers("v", outlying_codes=False).tolist() == values
    if marks[0] == "." and delimiter == ",":
        return  # between commas, 1.234 is taken at its word
    try:
        table = read(folder, content, ["site", "v"])
        assert table.numbers("v", outlying_codes=False).tolist() == values
    except InputError as error:
        assert "pins.decimal" in str(error)


@pytest.mark.filterwarnings("error")
def test_a_workbook_is_read_without_warnings(tmp_path):
    assert len(read_book(tmp_path, {"pins": [["site", "rate"], ["A", 1]]})) == 1


@pytest.mark.parametrize("code", ["-99", "-99.9", "999", "9999", "-9999", "65535", "1e20"])
def test_an_undeclared_code_for_missing_data_is_refused(tmp_path, code):
    content = f"id,v\na,-2.5\nb,{code}\nc,140\n"
    with pytest.raises(InputError, match=rf"'{code}' in row 3.*pins\.nodata"):
        read(tmp_path, content).numbers("v")
    assert np.isnan(read(tmp_path, content, nodata=float(code)).numbers("v")[1])


@pytest.mark.parametrize("values", [[999, 850], [9999, 12000], [-99, -98.5], [99, 3]])
def test_a_value_that_fits_its_column_is_no_code(tmp_path, values):
    assert read(tmp_path, "id,v\na,{}\nb,{}\n".format(*values)).numbers("v").tolist() == values


def test_sd_is_a_site_unless_it_follows_a_mean(tmp_path):
    assert len(without_summaries(read(tmp_path, "id,v\nSC,1\nSD,2\n"), [0], [])) == 2
    assert len(without_summaries(read(tmp_path, "id,v\nSC,1\nMean,1\nSD,0\n"), [0], [])) == 1


@pytest.mark.parametrize(
    ("top", "merges"),
    [
        ([["Pins"], ["site", "cover", "x", "y"]], ["A1:D1"]),
        ([["site", "cover", "position"], [None, None, "x", "y"]], ["A1:A2", "B1:B2", "C1:D1"]),
    ],
)
def test_merged_cells_are_filled_from_the_merge(tmp_path, top, merges):
    rows = [*top, ["a", "bare", 1, 2], ["b", None, 3, 4], ["c", None, 5, 6]]
    table = read_book(tmp_path, {"pins": rows}, ["site", "cover"], [*merges, "B3:B4"])
    assert table.columns == ["site", "cover", "x", "y"]
    assert table.text("cover").tolist() == ["bare", "bare", ""]


def test_merged_cells_in_an_ods_file(tmp_path):
    def cell(text, more=""):
        start = f'<table:table-cell office:value-type="string" {more}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    rows = [
        cell("site") + cell("cover"),
        cell("a") + cell("bare", 'table:number-rows-spanned="2"'),
        cell("b") + "<table:covered-table-cell/>",
        cell("c"),
    ]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {names}><office:body><office:spreadsheet>"
            f'<table:table table:name="pins">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    table = read_table(Source(path=tmp_path / "a.ods"), "pins")
    assert table.text("cover").tolist() == ["bare", "bare", ""]
