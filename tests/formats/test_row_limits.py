import geopandas
import pandas as pd
import pytest
import shapely

from pipeline.core import limits
from pipeline.core.errors import InputError
from pipeline.formats.points import read_points
from pipeline.formats.sources import PointSource


@pytest.fixture(autouse=True)
def five_sites(monkeypatch):
    monkeypatch.setitem(limits.LIMITS, "sites", 5)


def sites(count):
    return pd.DataFrame({"x": [280_000 + row**2 for row in range(count)], "y": 2_730_000})


def read(path):
    source = PointSource(path=path, crs="EPSG:3826", x="x", y="y")
    return read_points(source, "pins", None, None, [], limit=limits.RowLimit("sites", "Fix it."))


def write(table, path):
    if path.suffix == ".gpkg":
        geopandas.GeoSeries(shapely.points(table), crs=3826).to_file(path)
    elif path.suffix == ".xlsx":
        table.to_excel(path, index=False)
    else:
        table.to_csv(path, index=False)
    return path


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "gpkg"])
def test_a_file_is_read_whole_or_refused(tmp_path, suffix):
    assert len(read(write(sites(9), tmp_path / f"few.{suffix}")).x) == 9
    with pytest.raises(InputError, match="over 10 rows, past the limit of 5 sites"):
        read(write(sites(11), tmp_path / f"many.{suffix}"))


def test_empty_rows_and_other_sheets_do_not_count(tmp_path):
    (tmp_path / "pins.csv").write_text(
        sites(5).to_csv(index=False, lineterminator="\n") + ",\n" * 50
    )
    assert len(read(tmp_path / "pins.csv").x) == 5
    with pd.ExcelWriter(tmp_path / "pins.xlsx") as book:
        pd.DataFrame({"reading": range(50)}).to_excel(book, sheet_name="readings", index=False)
        sites(5).to_excel(book, sheet_name="sites", index=False)
    assert len(read(tmp_path / "pins.xlsx").x) == 5
