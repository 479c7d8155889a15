import pytest

from gateway.settings.manifests import manifests
from gateway_search.settings import Settings
from tests.servers.search import engines as replies
from tests.servers.search.engines import HITS, KEY, PATHS, config_for, fields_of
from tests.servers.support.site import Reply
from tests.support.client import text, value


def test_the_manifest_passes_on_every_variable():
    assert set(Settings.variables()) <= set(manifests()["search"].env)


@pytest.mark.slow
def test_an_installed_server_answers_under_each_name(world, site):
    for engine, path in PATHS.items():
        site.add(path, getattr(replies, engine)(HITS))
    here = {"base_url": site.origin}
    fallbacks = {"engines": {"duckduckgo": here, "bing": here}}
    google = {**fallbacks, **here, "api_key": KEY, "search_engine_id": "cx1"}
    servers = {
        "search": {"use": "search", "config": config_for(site)},
        "google-search": {"command": "python", "args": ["-m", "mcp_google_search"], "config": google},
        "bing-search": {"use": "bing-search", "config": here},
        "brave-search": {"use": "brave-search", "config": {**here, "api_key": KEY}},
        "duckduckgo": {"use": "duckduckgo", "config": here},
    }
    client = world.configure(servers, autoDownload=True).connect()

    def engines(tool, **arguments):
        return [hit["engine"] for hit in value(client.call(tool, {"query": "blue widgets", **arguments}))["result"]]

    assert value(client.call("search.web_search", {"query": "blue widgets"}))["engine"] == "searxng"
    assert text(client.call("search.web_search", {"query": ""})).startswith("invalid_query: ")
    assert engines("bing-search.search") == ["bing"] * 2
    assert engines("brave-search.search", count=1) == ["brave"]
    assert engines("duckduckgo.search", max_results=1) == ["duckduckgo"]
    assert engines("google-search.search") == ["google"] * 2
    assert fields_of(site.requests[-1])["num"] == "10"
    site.add(PATHS["google"], Reply("{}", 403))
    assert engines("google-search.search", num=1) == ["duckduckgo"]
    assert len(world.installs()) == 1
    assert KEY not in world.stderr
