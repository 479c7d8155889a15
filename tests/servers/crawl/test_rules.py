"""Addresses, scope, traps and passages, as plain functions."""

import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.deadline import MAX_RENEWALS
from gateway.settings.manifests import manifests
from gateway_common.errors import ToolError
from gateway_common.reading.page import Page
from gateway_crawl import passages, traps
from gateway_crawl.addresses import canonical
from gateway_crawl.plan import Plan
from gateway_crawl.reading import read_markup, read_text
from gateway_crawl.scope import Scope, check_patterns, folder_for
from gateway_crawl.settings import Settings

DOCS = "https://a.example/docs/"


def test_the_manifest_passes_on_every_variable_and_outlasts_a_call():
    manifest = manifests()["crawl"]
    assert set(Settings.variables()) <= set(manifest.env)
    assert all(manifest.tools[tool].timeout * MAX_RENEWALS > Settings().max_seconds for tool in ("crawl", "map"))


@pytest.mark.parametrize(
    ("written", "address"),
    [
        ("HTTPS://A.example:443/x/../b?utm_source=n&id=2&fbclid=1#top", "https://a.example/b?id=2"),
        ("https://a.example?gclid=1", "https://a.example/"),
        ("https://ada:secret@a.example/%7Eada/caf%c3%a9;jsessionid=1", "https://a.example/~ada/caf%C3%A9"),
        ("https://a.example/café?ref=main&_gap=1", "https://a.example/caf%C3%A9?ref=main&_gap=1"),
        (f"https://a.example/?SID={'3f' * 16}&page=2&session_id={'a1' * 13}", "https://a.example/?page=2"),
        (f"https://a.example/?sid=42&newsid={'3f' * 16}", f"https://a.example/?sid=42&newsid={'3f' * 16}"),
        ("mailto:ada@a.example", None),
        ("http://[broken", None),
    ],
)
def test_an_address_has_one_spelling(written, address):
    assert canonical(written) == address


@given(st.text())
def test_a_canonical_address_stays_as_it_is(text):
    address = canonical(f"{DOCS}{text}")
    assert address is None or canonical(address) == address


@pytest.mark.parametrize(
    ("asked", "reached", "folder"),
    [
        (DOCS, DOCS, DOCS),
        (DOCS[:-1], DOCS, DOCS),
        (f"{DOCS}intro.html", f"{DOCS}intro.html", DOCS),
        (f"{DOCS}3.11", f"{DOCS}3.11", f"{DOCS}3.11/"),
        ("http://b.example/docs", f"{DOCS}en/intro", DOCS),
        (DOCS, "https://a.example/manual/v2/index.html", "https://a.example/manual/v2/"),
    ],
)
def test_the_folder_to_stay_under(asked, reached, folder):
    assert folder_for(asked, reached) == folder


@pytest.mark.parametrize("pattern", ["/api/", "api/*", "/api/*", "/docs/api/*", "*.html", f"{DOCS}api", "?v=2", "café"])
def test_a_pattern_may_be_written_in_many_ways(pattern):
    scope = Scope(DOCS, Plan(url=DOCS, exclude=[pattern]))
    assert scope.excludes(f"{DOCS}api/caf%C3%A9.html?v=2")
    assert not scope.excludes(f"{DOCS}guide")


@pytest.mark.parametrize("pattern", ["^/blog", r"\.pdf", "/blog/.*", "/(a|b)/"])
def test_a_regular_expression_is_refused(pattern):
    with pytest.raises(ToolError, match="regular expression"):
        check_patterns(pattern)


def test_a_site_is_one_with_and_without_www_and_tls():
    scope = Scope(DOCS, Plan(url=DOCS))
    assert scope.respelled("http://www.a.example/docs/x") == f"{DOCS}x"
    assert not any(map(scope.is_under, ["https://a.example/docs-old/", "https://a.example.org/docs/"]))


def test_links_to_many_random_ids_are_no_session():
    here, *links = (f"{DOCS}file?id={digit * 32}" for digit in "123")
    assert traps.session_links(here, links) == set()


def test_a_table_of_figures_gets_a_longer_run_than_a_calendar():
    assert traps.wording("March 2031: no events. Mon 3") == traps.wording("April 2032: no events. Tue 1")
    assert all(traps.is_spent(f"{DOCS}{end}", 30, 30) for end in ("2031/03", "events?month=14", "calendar/7"))
    assert not traps.is_spent(f"{DOCS}rates?page=498", 498, 498)
    assert not traps.is_spent(f"{DOCS}item/4000", 4000, 12)
    assert traps.is_spent(f"{DOCS}rates?page=501", 501, 501)


@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        ("Text\n\nLast updated on 3 May 2031", "Text\n\nLast updated on 4 May 2031", True),
        ("![A](https://a.example/a.png?v=1)", "![A](https://a.example/a.png?v=2)", True),
        ("[A](https://a.example/?utm_id=1)", "[A](https://a.example/?utm_id=2)", True),
        ("[A](https://a.example/?id=1)", "[A](https://a.example/?id=2)", False),
        ("Text\n\nYou are visitor number 999", "Text\n\nYou are visitor number 1,000", True),
        ("Text\n\n*Visitors: 7*\n\n© 2031", "Text\n\n*Visitors: 8*\n\n© 2032", True),
        ("Text\n\nThis page has been accessed 7 times.", "Text\n\nThis page has been accessed 8 times.", True),
        ("Visitors: 7\n\nText", "Visitors: 8\n\nText", False),
        ("The fee is 5 from 3 May.", "The fee is 6 from 3 May.", False),
    ],
)
def test_what_counts_as_a_change(before, after, is_same):
    assert (read_text("T", before).digest == read_text("T", after).digest) == is_same


@pytest.mark.parametrize("footer", ["<footer>{}</footer>", "<div class=footer>{}</div>", "<div id=copyright>{}</div>"])
def test_a_footer_that_outweighs_the_text_is_no_change(footer):
    def digest(text, visitor):
        words = f"<p>You are visitor {visitor} of this site, which three people keep up in their spare time.</p>"
        return read_markup(
            Page(f"<h1>Hours</h1><p>{text}</p>{footer.format(words)}", DOCS), DOCS, Plan(url=DOCS), True
        ).digest

    assert digest("Open at 9", 1) == digest("Open at 9", 2) != digest("Open at 8", 2)


def test_passages_follow_headings_but_not_those_in_code():
    code = "```sh\n# not a heading\n\nls\n```"
    markdown = (
        f"# 5\\. Tools\n\n## `Shell`\n\nSee [ls](https://a.example/ls).\n\n{code}\n\n`run(x)`\n\nRuns x.\n\n## Empty"
    )
    assert [each[:2] for each in passages.split(markdown)] == [
        ("5. Tools > Shell", f"See ls.\n\n{code}"),
        ("Shell > run(x)", "Runs x."),
        ("5. Tools > Empty", "Empty"),
    ]


@given(st.lists(st.sampled_from(["word ", "x" * 700, "\n", "\n\n", ". ", "語" * 90, "```\n", "| a |"]), max_size=60))
def test_passages_are_short_and_lose_nothing(parts):
    found = passages.split(markdown := "".join(parts))
    assert all(len(each.text) <= passages.MAX_CHARS + 1 for each in found)
    assert "".join("".join(each.text for each in found).split()) == "".join(markdown.split())


@given(st.text(st.characters(exclude_categories=["Cs"])) | st.text("\"'*^():-+ ANDORNEAR\0"))
def test_no_question_is_a_syntax_error(question):
    index = sqlite3.connect(":memory:")
    index.execute("CREATE VIRTUAL TABLE t USING fts5(a)")
    if query := passages.query_for(question):
        assert index.execute("SELECT * FROM t WHERE t MATCH ?", [query]).fetchall() == []
    index.close()
