import itertools
import random

import pytest

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(
    ("inner", "headers", "rows"),
    [
        (
            "<tr><th rowspan=2>Year<th colspan=2>Sales<tr><th>EU<th>US<tr><td>2025<td colspan=2>n/a",
            ["Year", "Sales / EU", "Sales / US"],
            [["2025", "n/a", "n/a"]],
        ),
        ("<tr><td><th>A<th>A<th>A_2<tr><td>1", ["column_1", "A", "A_3", "A_2"], [["1", "", "", ""]]),
        ("<tr><th>Size<td>L<tr><th>Fit<td>", ["column_1", "column_2"], [["Size", "L"], ["Fit", ""]]),
        ("<tfoot><tr><td>sum</tfoot><tbody><tr><td>1</tbody><thead><tr><td>N", ["N"], [["1"], ["sum"]]),
        ("<tr><td><b>A</b><td><b>B</b><tr><td>1<td>2", ["A", "B"], [["1", "2"]]),
        ("<tr><th>A<th>B<tr><th colspan=2>Fruit<tr><td>1<td>2", ["A", "B"], [["Fruit", "Fruit"], ["1", "2"]]),
        ("<tr><th>A<tr><td><span style='display: none'>07</span>7<br>kg<tr><td> ", ["A"], [["7 kg"]]),
        (
            "<thead><tr><th rowspan=9>A<th colspan=x>B<tbody><tr><td rowspan=0>1<td>2<tr><td>3",
            ["A", "B"],
            [["1", "2"], ["1", "3"]],
        ),
        ("<thead><th>A<th>B</thead><tr><td>1<td>2", ["A", "B"], [["1", "2"]]),
        ("", [], []),
    ],
)
async def test_headers_and_rows(parsing, inner, headers, rows):
    tables = await parsing.call("extract_tables", html=f"<table>{inner}</table>")
    assert tables == [{"caption": None, "headers": headers, "rows": rows}]


async def test_a_title_row_becomes_the_caption(parsing):
    html = "<table><tr><th colspan=2>Prices<tr><th>A<th>B<tr><td>1<td>2</table>"
    (table,) = await parsing.call("extract_tables", html=html, include_grid=True)
    assert (table["caption"], table["headers"]) == ("Prices", ["A", "B"])
    assert table["grid"] == [["Prices", "Prices"], ["A", "B"], ["1", "2"]]


async def test_a_nested_table_keeps_its_rows_to_itself(parsing):
    html = "<table><caption>Outer</caption><tr><td>a<td><table><tr><td>x<tr><td>y</table></table>"
    tables = await parsing.call("extract_tables", html=html)
    assert [(table["caption"], table["rows"]) for table in tables] == [
        ("Outer", [["a", "x y"]]),
        (None, [["x"], ["y"]]),
    ]


async def test_any_tiling_by_spans_comes_back_as_drawn(parsing):
    chance = random.Random(11)
    html, grids = "", []
    for _ in range(50):
        height, width = chance.randint(1, 6), chance.randint(1, 6)
        grid = [[None] * width for _ in range(height)]
        html += "<table>"
        for y, x in itertools.product(range(height), range(width)):
            html += "" if x else "<tr>"
            if grid[y][x] is None:
                free = len(list(itertools.takewhile(lambda cell: cell is None, grid[y][x:])))
                down, across = chance.randint(1, height - y), chance.randint(1, free)
                html += f"<td rowspan={down} colspan={across}>{y}.{x}"
                for row in grid[y : y + down]:
                    row[x : x + across] = [f"{y}.{x}"] * across
        html += "</table>"
        grids.append(grid)
    assert [table["grid"] for table in await parsing.call("extract_tables", html=html, include_grid=True)] == grids


async def test_spans_cannot_multiply_a_page_without_bound(parsing):
    html = "<table><tr><td colspan=99999 rowspan=99999>x" + "<tr>" * 9000
    assert (await parsing.failure("extract_tables", html=html)).startswith("too_large")
