import numpy as np
import pytest

from pipeline.core.errors import InputError
from pipeline.formats.dates import Dates, DateSettings


def read(*texts, spans_only=True, **settings):
    dates = Dates(DateSettings(**settings), "sheet.csv", "readings", [])
    return list(dates.read(np.array(texts, object), None, spans_only).astype(str))


@pytest.mark.parametrize(
    "text",
    [
        *("2008-09-28", "2008/9/28", "2008-09-28T10:30:00", "20080928", "39719", "2008年9月28日"),
        *("28/09/2008", "9/28/2008 1:05 PM", "28.9.2008", "28-Sep-08", "September 28th, 2008"),
        *("97/9/28", "097/09/28", "民國97年9月28日", "0970928", "Sun, 28 Sep 2008"),
    ],
)
def test_one_day_written_many_ways(text):
    assert read(text) == ["2008-09-28"]


def test_other_rows_or_the_setting_settle_the_order():
    assert read("03/04/2010", "25/04/2010")[0] == "2010-04-03"
    assert read("03/04/2010", "04/25/2010")[0] == "2010-03-04"
    assert read("03/04/2010", date_order="dmy") == ["2010-04-03"]
    assert read("08/09/10", date_order="ymd") == ["2008-09-10"]


def test_other_rows_or_the_setting_settle_the_era():
    assert read("99/9/8", "100/1/5") == ["2010-09-08", "2011-01-05"]
    assert read("99/9/8", "00/1/5") == ["1999-09-08", "2000-01-05"]
    assert read("97/9/8", calendar="western") == ["1997-09-08"]
    with pytest.raises(InputError, match="calendar"):
        read("97/9/8", spans_only=False)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["03/04/2010", "05/06/2010"], "date_order"),
        (["08/09/10", "09/03/11"], "date_order"),
        (["25/04/2010", "04/26/2010"], "cannot read"),
        (["2010-02-30"], "cannot read '2010-02-30'"),
        (["2010-02"], "cannot read"),
        (["97/9/8", "2009-03-01"], "calendar"),
        (["1999-09-08", "100/1/5"], "ROC years for 19xx"),
        (["2010-03-04", "25/04/2010"], "swapped day and month"),
    ],
)
def test_doubtful_dates_are_refused(texts, message):
    with pytest.raises(InputError, match=message):
        read(*texts)
