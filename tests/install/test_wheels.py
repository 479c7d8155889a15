"""The check that every platform has wheels, on releases that are known to lack some."""

import subprocess
import sys

import pytest

from tests.support.world import ROOT

pytestmark = pytest.mark.slow


def test_the_check_names_each_package_platform_and_python_without_a_wheel(tmp_path):
    (tmp_path / "requirements.txt").write_text(
        "cryptography==51.0.1\nonnxruntime==1.32.0 ; sys_platform == 'linux'\nsix==1.17.0\n"
    )
    (tmp_path / "pyproject.toml").write_text(
        '[project]\nname = "it"\nversion = "1"\ndependencies = ["pyyaml<=6.0.5"]\n'
    )
    done = subprocess.run([sys.executable, ROOT / "scripts/_wheels.py", tmp_path], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines()[1:-1] == [
        "cryptography 51.0.1 (pinned): macOS 13 on Intel, Python 3.11, 3.12, 3.13, 3.14, 3.15",
        "onnxruntime 1.32.0 (pinned): Linux on x64, Python 3.15",
        "onnxruntime 1.32.0 (pinned): Linux on Arm, Python 3.15",
        "pyyaml 6.0.5 (newest): Windows on Arm, Python 3.11",
    ]
