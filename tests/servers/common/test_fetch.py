import gzip
import itertools
import random
import ssl
import threading
import tracemalloc
import zlib
from datetime import UTC, datetime, timedelta
from http.cookiejar import CookieJar

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from gateway_common.errors import ToolError
from tests.servers.support.network import Network
from tests.servers.support.site import Reply, Site, redirect

pytestmark = pytest.mark.anyio
URL = "http://site.test/"


@pytest.mark.parametrize(
    ("coding", "compress"),
    [
        ("gzip", gzip.compress),
        ("gzip", lambda body: gzip.compress(body[:9]) + gzip.compress(body[9:]) + b"\n\n"),
        ("deflate", zlib.compress),
        ("deflate", lambda body: zlib.compress(body, wbits=-15)),
        ("deflate, GZIP", lambda body: gzip.compress(zlib.compress(body))),
        ("identity", bytes),
    ],
)
async def test_compressed_bodies_arrive_whole(fetcher, site, coding, compress):
    chance = random.Random(1)
    for body in (b"", b"x", b"a" * 256 * 1024, b"a" * 700_000 + chance.randbytes(200_000)):
        site.add("/", Reply(compress(body), headers={"Content-Encoding": coding}))
        assert (await fetcher.get_page(URL)).body == body


@pytest.mark.parametrize(
    "body", [gzip.compress(b"page" * 99)[:20], b"\x1f\x8bnonsense here"], ids=["cut short", "nonsense"]
)
async def test_a_damaged_body_is_not_passed_off_as_the_page(fetcher, site, body):
    site.add("/", Reply(body, headers={"Content-Encoding": "gzip"}))
    with pytest.raises(ToolError, match=r"^fetch_failed: The compressed body"):
        await fetcher.get_page(URL)


async def test_the_cap_applies_while_decompressing(fetcher, site):
    site.add("/", Reply(gzip.compress(bytes(50_000_000)), headers={"Content-Encoding": "gzip"}))
    await fetcher.request("HEAD", URL)
    tracemalloc.start()
    try:
        with pytest.raises(ToolError, match=r"^too_large"):
            await fetcher.get_page(URL, max_bytes=1_000_000)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


async def test_an_endless_body_is_cut_off(fetcher, site):
    site.add("/", itertools.repeat(b"x" * 65536))
    with pytest.raises(ToolError, match=r"^too_large.*max_body_bytes"):
        await fetcher.get_page(URL)


async def test_a_body_that_drips_runs_out_of_time(fetcher, site):
    done = threading.Event()
    site.add("/", iter(lambda: None if done.wait(0.02) else b"x", None))
    with pytest.raises(ToolError, match=r"^timeout"):
        await fetcher.get_page(URL, timeout=0.2)
    done.set()


async def test_a_redirect_loop_ends(fetcher, site):
    site.add("/", redirect("/"))
    with pytest.raises(ToolError, match=r"^fetch_failed.*10 redirects"):
        await fetcher.get_page(URL)
    assert len(site.requests) == 11


async def test_failures_name_the_page_but_not_its_secrets(network, fetcher):
    network.names["gone.test"] = []
    for host, cause in (("site.test", "HTTP 404"), ("gone.test", "not found")):
        with pytest.raises(ToolError, match=f"^fetch_failed.*{host}/page.*{cause}") as raised:
            await fetcher.get_page(f"http://ada:hunter2@{host}/page?key=hunter2")
        assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("value", ["a\r\nX-Other: b", "日本"])
async def test_a_bad_header_is_never_sent(fetcher, site, value):
    with pytest.raises(ToolError, match=r"^invalid_arguments"):
        await fetcher.get_page(URL, headers={"X-Note": value})
    assert site.requests == []


async def test_cookies_outlast_a_request_only_in_the_callers_jar(fetcher, site):
    site.add("/login", redirect("/", **{"Set-Cookie": "user=ada"}))
    site.add("/", lambda request: request.headers.get("Cookie", "nobody"))
    jar = CookieJar()
    assert (await fetcher.request("POST", URL + "login", data={"name": "ada"}, cookies=jar)).body == b"user=ada"
    assert (await fetcher.get_page(URL, cookies=jar)).body == b"user=ada"
    assert (await fetcher.get_page(URL)).body == b"nobody"
    assert (site.requests[0].body, site.requests[1].method) == (b"name=ada", "GET")


async def test_parameters_join_the_query_and_a_body_survives_a_307(fetcher, site):
    site.add("/old", redirect("/new", 307))
    site.add("/new", lambda request: request.body)
    response = await fetcher.request("POST", URL + "old?a=1", params={"b": "x y"}, json=[1])
    assert (response.url, response.body, site.requests[0].target) == (URL + "new", b"[1]", "/old?a=1&b=x+y")


def write_certificate(path, host):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={host}")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    certificate = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(private + certificate.sign(key, hashes.SHA256()).public_bytes(pem))


async def test_tls_verifies_the_name_though_an_address_is_dialled(tmp_path, monkeypatch):
    write_certificate(tmp_path / "site.pem", "site.test")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "site.pem"))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "site.pem")
    with Site(tls) as site:
        site.add("/", "secure")
        async with Network(site).fetcher() as fetcher:
            assert (await fetcher.get_page("https://site.test/")).body == b"secure"
            with pytest.raises(ToolError, match=r"^fetch_failed.*CERTIFICATE_VERIFY_FAILED"):
                await fetcher.get_page("https://other.test/")
