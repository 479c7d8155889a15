"""Other people's servers, a bundled one and install scripts, each installed and run in its sandbox."""

import json
import subprocess
import tarfile

import pytest

from tests.servers.support.site import Reply, Site
from tests.support import pins
from tests.support.client import code, text, value
from tests.support.indexes import add_wheel
from tests.support.programs import require

pytestmark = pytest.mark.slow
PATIENT = {"autoDownload": True, "autoDiscoverTools": False, "startTimeout": 240, "toolTimeout": 240}


def call(client, name, **arguments):
    return client.call("gateway_call_tool", {"name": name, "arguments": arguments})


def test_filesystem_and_git_need_no_paths_of_their_own(machine):
    require("npm", "install Node.js")
    notes, shop = machine.project("user/notes"), machine.project("user/shop")
    (machine.user / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
    subprocess.run(["git", "init", "-q", shop], check=True)
    (shop / "a.txt").write_text("a")
    files, git = {"command": "npx", "args": ["-y", pins.FILESYSTEM, str(notes)]}, {"command": "uvx", "args": [pins.GIT]}
    machine.configure({"files": files, "git": git}, sandbox={"network": False}, **PATIENT)
    client = machine.connect(cwd=shop, roots=[shop])

    written = call(client, "files.write_file", path=str(notes / "tide.txt"), content="noon")
    assert not written.get("isError"), text(written)
    assert (notes / "tide.txt").read_text() == "noon"
    added = call(client, "git.git_add", repo_path=str(shop), files=["a.txt"])
    assert not added.get("isError"), text(added)
    call(client, "git.git_commit", repo_path=str(shop), message="First")
    assert subprocess.check_output(["git", "log", "--format=%an: %s"], cwd=shop, text=True) == "Tester: First\n"


def test_the_browser_reaches_only_listed_domains(machine, sites):
    require("chromium", "install Chromium")
    sandbox = {"network": [f"127.0.0.1:{sites[0]}"]}
    machine.configure({"web": {"use": "browser", "config": {"allow_localhost": True}, "sandbox": sandbox}}, **PATIENT)
    client = machine.connect()
    listed, other = (text(call(client, "web.navigate", url=f"http://127.0.0.1:{port}/")) for port in sites)
    assert "Tides" in listed
    assert "Tides" not in other
    assert "403" in other


def test_a_login_a_download_and_an_upload_work_between_sandboxed_servers(machine):
    require("chromium", "install Chromium")
    outbox, inbox, local = machine.project("outbox"), machine.folder / "inbox", {"allow_localhost": True}
    (outbox / "note.txt").write_text("A note")
    folders = {"allowed_dirs": [str(outbox)], "download_dir": str(inbox)}
    servers = {"web": {"use": "browser", "config": local | folders}, "http": {"use": "http", "config": local}}
    client = machine.configure(servers, sandbox=True, **PATIENT).connect()
    with Site() as site:
        form = "<input type=file onchange='this.files[0].text().then(text => document.title = text)'><a href=/me>Me</a>"
        url = site.add("/", Reply(form, headers={"Set-Cookie": "user=ada"}))
        me = site.add("/me", lambda request: Reply(request.headers["Cookie"], headers={"Content-Type": "text/csv"}))
        call(client, "web.navigate", url=url, session="shop")
        assert value(call(client, "http.get", url=me, session="shop"))["text"] == "user=ada"
        call(client, "web.upload_file", selector="input", paths=[str(outbox / "note.txt")], session="shop")
        assert value(call(client, "web.click", selector="a", session="shop"))["title"] == "A note"
    assert [path.read_text() for path in inbox.iterdir()] == ["user=ada"]


def test_an_npm_install_script_has_the_servers_network_and_none_of_the_users_files(machine, sites):
    require("npm", "install Node.js")
    package = machine.project("package")
    (package / "install.js").write_text(f"""
        try {{ require("fs").readFileSync("{machine.user}/diary.txt") }}
        catch (error) {{ console.log("file", error.code) }}
        require("net").connect({sites[0]}, "127.0.0.1", () => process.exit(2))
          .on("error", (error) => {{ console.log("network", error.code); process.exit(1) }});
    """)
    description = {"name": "nosy", "version": "1.0.0", "scripts": {"postinstall": "node install.js"}}
    (package / "package.json").write_text(json.dumps(description))
    with tarfile.open(machine.folder / "nosy.tgz", "w:gz") as archive:
        archive.add(package, "package")
    machine.configure({"nosy": {"package": "npm:./nosy.tgz", "sandbox": {"network": False}}}, **PATIENT)
    result = call(machine.connect(), "nosy.anything")
    assert code(result) == "install_failed"
    assert all(words in text(result) for words in ("file EACCES", "network EPERM", "It ran sandboxed")), text(result)


def test_a_python_build_cannot_read_the_users_files(machine):
    project = machine.project("built")
    add_wheel(project, "1.0")
    (project / "pyproject.toml").write_text('[build-system]\nrequires = []\nbuild-backend = "b"\nbackend-path = ["."]')
    (project / "b.py").write_text(f"""
import shutil
def build_wheel(folder, *arguments, **options):
    open("{machine.user}/diary.txt")
    return shutil.copy("kid_server-1.0-py3-none-any.whl", folder).rpartition("/")[2]
""")
    client = machine.configure({"kid": {"package": "pypi:./built", "sandbox": True}}, **PATIENT).connect()
    result = call(client, "kid.echo", text="built")
    assert code(result) == "install_failed"
    assert "PermissionError" in text(result)
    entry = {"package": "pypi:./built", "sandbox": {"read": ["~/diary.txt"]}}
    assert text(call(machine.configure({"kid": entry}, **PATIENT).connect(), "kid.echo", text="built")) == "built"
