"""A Python package of the test server, whose build can be counted and held up."""

import shutil

from tests.support.world import CHILD

_BACKEND = """
import pathlib, time, zipfile

def build_wheel(folder, *_, **__):
    version = pathlib.Path("VERSION").read_text()
    with open("../builds", "a") as builds:
        builds.write("x")
    while pathlib.Path("../hold").exists():
        time.sleep(0.02)
    name, info = f"kid_server-{version}-py3-none-any.whl", f"kid_server-{version}.dist-info"
    with zipfile.ZipFile(pathlib.Path(folder, name), "w") as wheel:
        wheel.write("child.py", "kid_child.py")
        wheel.writestr("kid_server.py", "def main():\\n    import kid_child\\n")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\\nName: kid-server\\nVersion: {version}\\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(f"{info}/entry_points.txt", "[console_scripts]\\nkid-server = kid_server:main\\n")
        wheel.writestr(f"{info}/RECORD", "")
    return name
"""


class LocalPackage:
    def __init__(self, folder):
        self._source = folder / "source"
        self._source.mkdir(parents=True)
        self.hold = folder / "hold"
        self.entry = {"package": f"pypi:{self._source}"}
        shutil.copy(CHILD, self._source)
        (self._source / "backend.py").write_text(_BACKEND)
        self.release("1.0")

    def release(self, version):
        (self._source / "VERSION").write_text(version)
        backend = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
        (self._source / "pyproject.toml").write_text(backend)

    def rewrite(self, program):
        (self._source / "child.py").write_text(program)

    @property
    def builds(self):
        counter = self._source.parent / "builds"
        return len(counter.read_text()) if counter.exists() else 0
