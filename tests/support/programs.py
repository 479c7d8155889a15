"""System programs that tests need."""

import os
import shutil

import pytest


def require(program, hint):
    """The program's path. Without it the test is skipped, except in CI, where a skip would hide a hole."""
    if path := shutil.which(program):
        return path
    message = f"{program} is not installed: {hint}"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)
