import pytest

from pipeline.formats.numbers import is_number, normalised, parse


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("2\u202f730\xa0000,5", ",", 2730000.5),
        ("1'234", ".", 1234),
        ("\u22120,5", ",", -0.5),
        ("1.5E+3", ".", 1500),
        ("１２．５", ".", 12.5),
        ("+.5", ".", 0.5),
    ],
)
def test_typed_numbers(text, decimal, value):
    assert parse(normalised(text), decimal) == value


@pytest.mark.parametrize("text", ["1,2,3", "1_000", "12 5", "<0.1", "5%", "10²", "inf", "1.2.2010"])
def test_not_numbers(text):
    assert not is_number(normalised(text))
