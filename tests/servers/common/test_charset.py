import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway_common.web.charset import decode

FRENCH = "<p>Le café coûte 3 € à côté de l’hôtel.</p>"
RUSSIAN = "<p>Сегодня в городе открылась новая библиотека, и жители пришли посмотреть на книги.</p>"
JAPANESE = "<p>今日は町に新しい図書館ができて、たくさんの人が本を見に来ました。</p>"
CHINESE = "<p>今天城里的新图书馆开放了，很多人都来这里看书和学习。</p>"


@pytest.mark.parametrize(
    ("text", "codec", "header"),
    [
        (FRENCH, "utf-8", "iso-8859-1"),
        (FRENCH, "cp1252", "iso-8859-1"),
        (FRENCH, "cp1252", "utf-8"),
        (FRENCH, "cp1252", "utf-16"),
        (FRENCH, "cp1252", "hex"),
        ("<p>£5</p>", "cp1252", ""),
        ("<p>Müller</p>", "cp1252", ""),
        ("<p>café</p>", "cp1252", ""),
        (FRENCH, "utf-8-sig", "koi8-r"),
        (FRENCH, "utf-16", "utf-8"),
        (RUSSIAN, "utf-16-le", "utf-16le"),
        (RUSSIAN, "koi8-r", '"KOI8-R"'),
        (RUSSIAN, "cp1251", ""),
        ("<!-- <meta charset=koi8-r> --><meta charset='windows-1251'><p>Да</p>", "cp1251", "utf-8"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=Shift_JIS">①', "cp932", ""),
        (JAPANESE, "iso-2022-jp", "iso-2022-jp"),
        (JAPANESE, "cp932", ""),
        (CHINESE, "gbk", "gb2312"),
        (CHINESE, "gbk", ""),
        (JAPANESE, "euc_jp", ""),
        (f"<meta charset=utf-8>{FRENCH}", "cp1252", ""),
        pytest.param("<script>show(menu);</script>" * 500 + RUSSIAN, "cp1251", "", id="much markup"),
        ("<p>Dziś w Łodzi otwarto nową bibliotekę, więc mieszkańcy przyszli po książki.</p>" * 3, "cp1250", ""),
    ],
)
def test_a_page_is_read_whatever_it_claims(text, codec, header):
    assert decode(text.encode(codec), f"text/html; charset={header}") == text


def test_one_bad_byte_costs_one_character():
    assert decode(RUSSIAN.encode() + b"\xd0") == RUSSIAN + "\ufffd"
    assert decode(b"\xd0 " + RUSSIAN.encode()) == "\ufffd " + RUSSIAN
    assert decode(b"\xbd " + CHINESE.encode("gbk"), "text/html; charset=gbk") == "\ufffd " + CHINESE


def test_configured_encodings_come_before_a_guess_and_after_a_label():
    assert decode("Łódź".encode("iso-8859-2"), "", ["utf-8", "latin2"]) == "Łódź"
    assert decode("Да".encode("cp1251"), "text/html; charset=cp1251", ["latin-1"]) == "Да"


@settings(derandomize=True, deadline=None, database=None)
@given(st.text().filter(lambda text: "\0" not in text), st.sampled_from(["", "latin1", "gbk", "utf-16", "replacement"]))
def test_utf8_survives_any_label(text, label):
    assert decode(f"<p>{text}".encode(), f"text/html; charset={label}") == f"<p>{text}"


@settings(derandomize=True, deadline=None, database=None)
@given(st.binary(), st.sampled_from(["", "utf-8", "utf-16", "big5", "x-user-defined", "iso-2022-kr", "idna"]))
def test_any_bytes_give_text_that_can_be_sent(body, label):
    text = decode(body, f"text/html; charset={label}")
    assert text.encode().decode() == text
