import random
import re
import sys

import pytest

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


@pytest.mark.parametrize(
    ("pattern", "options", "found"),
    [
        (r"(\d)kg", {}, ["1"]),
        (r"(\d)(kg)?", {}, [["1", "kg"], ["2", None]]),
        (r"(?P<n>\d)kg", {"flags": "i"}, [{"n": "1"}, {"n": "2"}]),
        (r"\p{Lu}+", {"positions": True, "limit": 1}, [{"value": "É", "start": 0, "end": 1}]),
        ("x", {}, []),
    ],
)
async def test_the_shape_of_a_match(utility, pattern, options, found):
    assert await utility.call("regex_find_all", pattern=pattern, text="É 1kg 2KG", **options) == found


async def test_results_are_those_of_pythons_re(utility):
    chance = random.Random(4)
    for _ in range(40):
        pattern = "".join(chance.choices(["a", "b+", "[ab]?", r"\s", ".", r"\b", "(?:a|é)"], k=3))
        text = "".join(chance.choices("ab é\n", k=30))
        assert await utility.call("regex_find_all", pattern=pattern, text=text) == re.findall(pattern, text)
        replaced = await utility.call("regex_replace", pattern=pattern, replacement=r"<\g<0>>", text=text, count=2)
        assert replaced == re.sub(pattern, r"<\g<0>>", text, count=2)


async def test_a_valid_pattern_is_described(utility):
    report = await utility.call("regex_validate", pattern=r"(?P<n>\d)(a)", text="1b")
    assert report == {
        "valid": True,
        "problem": None,
        "position": None,
        "groups": 2,
        "group_names": ["n"],
        "matches": False,
    }


@pytest.mark.parametrize("pattern", ["(", "a{2,1}", "*", "(?P<1>a)", "(?au)a"])
async def test_a_bad_pattern(utility, pattern):
    assert (await utility.failure("regex_find_all", pattern=pattern, text="")).startswith("invalid_pattern")
    assert (await utility.failure("regex_replace", pattern=pattern, replacement="", text="")).startswith(
        "invalid_pattern"
    )
    assert not (await utility.call("regex_validate", pattern=pattern))["valid"]


@pytest.mark.parametrize("replacement", [r"\2", r"\g<x>", "\\"])
async def test_a_bad_replacement(utility, replacement):
    failure = await utility.failure("regex_replace", pattern="(a)", replacement=replacement, text="a")
    assert failure.startswith("invalid_replacement")


@pytest.mark.parametrize(
    ("tool", "more"), [("regex_find_all", {}), ("regex_replace", {"replacement": ""}), ("regex_validate", {})]
)
async def test_endless_backtracking_is_stopped(utility, tool, more):
    failure = await utility.failure(tool, pattern="^(a|aa)+$", text="a" * 80 + "!", **more)
    assert failure.startswith("timeout: Matching was stopped after 1 seconds")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the memory cap")
async def test_a_pattern_cannot_fill_the_memory(utility):
    failure = await utility.failure("regex_validate", pattern="((a{999}){999}){999}")
    assert failure.startswith(("too_complex", "timeout"))
    assert await utility.call("regex_find_all", pattern="a", text="a") == ["a"]
