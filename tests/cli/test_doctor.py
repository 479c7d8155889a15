import pytest

from tests.support.terminal import on_terminal

pytestmark = pytest.mark.slow


def test_each_finding_comes_with_its_fix(world):
    servers = {
        "kid": world.child("kid", toolTimout=5),
        "dead": world.child("dead", "--exit-at-start"),
        "unset": {"command": "${NOT_SET_ANYWHERE}"},
        "parsing": {"use": "parsing"},
    }
    world.configure(servers, {"workflows": {"lost": {"steps": [{"tool": "kid.nope"}]}}}, search={"backend": "onnx"})
    (world.folder / ".env").touch(0o644)
    report = world.json("doctor", status=1)
    worst = {finding["subject"]: finding["level"] for finding in report["findings"]}
    expected = {
        "config": "warning",
        "variables": "warning",
        "search model": "note",
        "kid": "ok",
        "not installed": "note",
    }
    assert {**expected, **dict.fromkeys(("dead", "unset", "workflow.lost"), "problem")}.items() <= worst.items()
    assert all(finding["fix"] for finding in report["findings"] if finding["level"] != "ok")
    assert {cost["name"] for cost in report["context"] if cost["tokens"] > 100} == {"kid", "parsing"}
    assert "did you mean 'toolTimeout'" in world.run("doctor", status=1).stdout
    assert not world.installs()


def test_globs_that_match_nothing_are_named_unless_their_server_is_unknown(world):
    servers = {
        "parsing": {"use": "parsing", "excludeTools": ["extract_pfd", "xpath_*"], "cache": ["parsing.find_all"]},
        "soup": {"use": "beautifulsoup", "includeTools": ["find_all"]},
        "later": {"package": "pypi:not-installed-yet"},
    }
    profile = {
        "allow": ["parsng.*", "soup.*", "later.anything", "parsing.file://*"],
        "deny": ["soup", "parsing_find_one", "parsing.find_alll", "gateway.run_workflow"],
    }
    world.configure(servers, {"profiles": {"team": profile}}, pinnedTools=["soup_find_all", "zzzz"])
    assert [one["message"] for one in world.json("doctor")["findings"] if "matches nothing" in one["message"]] == [
        "'extract_pfd' in the 'excludeTools' of server 'parsing' matches nothing. Did you mean 'extract_pdf'?",
        "'zzzz' in pinnedTools matches nothing.",
        "'parsng.*' in the 'allow' of profile 'team' matches nothing. Did you mean 'parsing.*'?",
        "'parsing.find_alll' in the 'deny' of profile 'team' matches nothing. Did you mean 'parsing.find_all'?",
    ]


def test_a_broken_config_is_a_finding_and_no_color_is_obeyed(world):
    world.configure({}).config.write_text("{,}")
    assert "line 1" in world.json("doctor", status=1)["findings"][0]["message"]
    world.configure({})
    assert "\x1b[32m" in on_terminal(world, "doctor", prompt="", answer=None)[1]
    world.env["NO_COLOR"] = "1"
    assert "\x1b[32m" not in on_terminal(world, "doctor", prompt="", answer=None)[1]


def test_the_shell_completes_commands(world):
    world.env |= {"_GATEWAY_COMPLETE": "complete_bash", "COMP_WORDS": "gateway servers un", "COMP_CWORD": "2"}
    assert world.run().stdout.split() == ["uninstall", "undo"]


def test_newer_versions_are_found_in_both_registries(world):
    old = {"py": {"package": "pypi:six==1.15.0"}, "js": {"package": "npm:is-number@6.0.0"}}
    world.configure(old).run("servers", "install", "--all", status=1)
    messages = [finding["message"] for finding in world.json("doctor", status=1)["findings"]]
    assert all(any(f"is out; {version} is" in message for message in messages) for version in ("1.15.0", "6.0.0"))
