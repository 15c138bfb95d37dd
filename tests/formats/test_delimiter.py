import pytest

from pipeline.formats.delimiter import likeliest_delimiter


@pytest.mark.parametrize(
    ("delimiter", "text"),
    [
        (",", "site name,time,note\na,2010-01-01 08:00\nb,2010-01-02 08:00,bent\n"),
        (",", "id,x,y,cover\na,1,2,grass; shrubs\nb,3,4,tea; bamboo\n"),
        (",", 'id,by\na,"Lin, Y"\nb,"Chen, W"\n'),
        (",", "x, y, rate\n1, 2, 3\n4, 5, 6\n"),
        (",", "rock,class\nsandy shale,very weak\nold basalt,very hard\n"),
        (";", "Pins, 2010\nRead in May, June\nid;rate\na;1,5\nb;2,5\nc;3,5\n"),
        (";", "x, m;y, m\n1,5;2,5\n3,5;4,5\n"),
        ("\t", "id\tnote\trate\na\tbent, reset\t1,5\nb\tlost, reset\t2,5\n"),
        ("|", "id|rate\ra|1,5\rb|2,5\r"),
        (" ", "id   x    rate\na    1,5  2,5\nb    3,5  4,5\n"),
    ],
)
def test_other_delimiters_within_cells_do_not_mislead(delimiter, text):
    assert likeliest_delimiter(text) == delimiter
