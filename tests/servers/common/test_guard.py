"""The addresses here reach only the injected resolver and connector; see `Network`."""

import pytest
from pydantic import ValidationError

from gateway_common.errors import ToolError
from gateway_common.web.settings import WebSettings
from tests.servers.support.network import PUBLIC
from tests.servers.support.site import redirect

pytestmark = pytest.mark.anyio

LOOPBACK = ["127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"]
PRIVATE = ["10.1.2.3", "172.16.0.9", "192.168.7.7", "100.64.0.9", "fd12::1", "64:ff9b::a01:203", "2002:a01:203::"]
NEVER = ["169.254.7.7", "fe80::7%1", "0.0.0.0", "::", "224.0.0.9", "240.0.0.1", "192.0.2.1", "fec0::1", "::a01:203"]


@pytest.mark.parametrize(
    ("config", "allowed"), [({}, []), ({"allow_localhost": True}, LOOPBACK), ({"allow_private": True}, PRIVATE)]
)
async def test_each_setting_opens_only_its_own_addresses(network, site, config, allowed):
    site.add("/", "page")
    refusals = []
    async with network.fetcher(**config) as fetcher:
        for number, address in enumerate([PUBLIC, *LOOPBACK, *PRIVATE, *NEVER]):
            network.names[f"host{number}.test"] = [address]
            try:
                await fetcher.get_page(f"http://host{number}.test/")
            except ToolError as error:
                refusals.append(error.code)
    assert network.dialled == [PUBLIC, *allowed]
    assert set(refusals) == {"blocked_url"}


@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]", "public.test@127.0.0.1", "mixed.test"])
async def test_a_refusal_names_the_setting(network, fetcher, host):
    network.names["mixed.test"] = [PUBLIC, "127.0.0.1"]
    with pytest.raises(ToolError, match=r"^blocked_url.*allow_localhost"):
        await fetcher.get_page(f"http://{host}/")
    assert network.dialled == []


@pytest.mark.parametrize("location", ["http://inner.test/secret", "file:///secret", "ftp://public.test/secret"])
async def test_every_redirect_is_checked(network, fetcher, site, location):
    network.names["inner.test"] = ["10.1.2.3"]
    site.add("/first", redirect("/second"))
    site.add("/second", redirect(location))
    with pytest.raises(ToolError, match=r"^blocked_url"):
        await fetcher.get_page("http://public.test/first")
    assert site.paths == ["/first", "/second"]


async def test_a_name_that_moves_after_a_check_is_refused(network, fetcher):
    await fetcher.guard.check("http://moving.test/")
    network.names["moving.test"] = ["10.1.2.3"]
    with pytest.raises(ToolError, match=r"^blocked_url"):
        await fetcher.get_page("http://moving.test/")
    assert network.dialled == []


@pytest.mark.parametrize(
    "url", ["", "a.test/page", "file:///x", "http://", "http://a.test:99999/", "http://[x", "http://xn--/"]
)
async def test_only_absolute_http_urls_are_taken(fetcher, url):
    with pytest.raises(ToolError, match=r"^invalid_url"):
        await fetcher.get_page(url)


async def test_domain_lists_cover_subdomains_and_any_spelling(network):
    lists = {"allowed_domains": "*.Shop.test, bücher.test", "blocked_domains": ["https://ads.shop.test/"]}
    guard = network.fetcher(**lists).guard
    for host in ("shop.test", "WWW.shop.test.", "bücher.test", "xn--bcher-kva.test"):
        assert (await guard.check(f"http://{host}/")).scheme == "http"
    for host in ("myshop.test", "shop.test.other.test", "ads.shop.test.", "x.ADS.shop.test", PUBLIC):
        with pytest.raises(ToolError, match=r"^blocked_url.*_domains"):
            await guard.check(f"http://{host}/")


async def test_an_allowed_domain_still_needs_a_public_address(network):
    network.names["shop.test"] = ["10.1.2.3"]
    with pytest.raises(ToolError, match="allow_private"):
        await network.fetcher(allowed_domains=["shop.test"]).guard.connect("shop.test", 80)


def test_a_domain_that_could_never_match_is_a_config_error():
    with pytest.raises(ValidationError, match="not a domain"):
        WebSettings(blocked_domains=["ads.*.test"])


async def test_a_configured_endpoint_is_exempt_only_when_asked_as_one(fetcher, site):
    assert (await fetcher.get_page(site.add("/api", "ok"), trusted=True)).body == b"ok"
    with pytest.raises(ToolError, match=r"^blocked_url"):
        await fetcher.get_page(site.origin + "/api")
    assert site.paths == ["/api"]


async def test_an_endpoints_key_does_not_follow_a_redirect_elsewhere(network, fetcher, site):
    site.add("/landing", "ok")
    url = site.add("/api", redirect("http://other.test/landing"))
    await fetcher.get_page(url, trusted=True, headers={"X-Key": "hunter2"})
    assert [request.headers["X-Key"] for request in site.requests] == ["hunter2", None]
    assert network.dialled == [PUBLIC]


async def test_a_proxy_is_exempt_but_its_targets_are_not(network, site):
    network.names["inner.test"] = ["10.1.2.3"]
    site.add("/", redirect("http://inner.test/secret"))
    async with network.fetcher(proxy=site.origin) as fetcher:
        with pytest.raises(ToolError, match=r"^blocked_url"):
            await fetcher.get_page("http://public.test/")
    assert [request.target for request in site.requests] == ["http://public.test/"]
