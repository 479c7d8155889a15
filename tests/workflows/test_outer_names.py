import pytest

from gateway.workflows.expressions import render

SCOPE = {
    "inputs": {"min": 1, "ids": ["b"], "all": False, "site": "s"},
    "rows": [{"id": "a", "p": 1, "title": "A", "tags": [1, 5]}, {"id": "b", "p": 2, "tags": [3]}],
    "known": [{"id": "a"}],
    "least": 2,
    "title": "the page",
    "error": {"code": "timeout"},
    "item": {"id": "b"},
}


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("rows[?p > inputs.min].id", ["b"]),
        ("rows[?p >= least].id", ["b"]),
        ("rows[?id == item.id].p", [2]),
        ("rows[?contains(inputs.ids, id)].p", [2]),
        ("rows[?!contains(known[].id, id)].id", ["b"]),
        ("rows[?contains(rows[?p >= least].id, id)].id", ["b"]),
        ("rows[?inputs.all || p >= least].id", ["b"]),
        ("rows[?inputs.min].id", ["a", "b"]),
        ("rows[].tags[?@ > least]", [[5], [3]]),
        ("rows[].{id: id, site: inputs.site}", [{"id": "a", "site": "s"}, {"id": "b", "site": "s"}]),
        ("map(&join('/', [inputs.site, id]), rows)", ["s/a", "s/b"]),
        ("rows | length(@) == least", True),
        # A key of the items comes first, also where some or all of them lack it.
        ("rows[].[id, title]", [["a", "A"], ["b", None]]),
        ("rows[?error]", []),
        ("rows[?!error].id", ["a", "b"]),
        ("rows[?error.code == 'timeout']", []),
        ("known[].title", []),
        ("item.inputs", None),
        ("item.{least: least}", {"least": None}),
    ],
)
def test_a_name_that_no_item_has_is_the_workflows(expression, expected):
    assert render(f"{{{{ {expression} }}}}", SCOPE) == expected


def test_work_that_grows_with_a_power_of_the_rows_is_refused():
    cubic = "{{ rows[?[rows][0][?[rows][0][?@ == `-1`] && @] && @] }}"
    with pytest.raises(ValueError, match="use a script"):
        render(cubic, {"rows": list(range(150))})
