import os
import stat
import sys

import pytest

from gateway_common.files import partial_file, write_atomically


@pytest.mark.parametrize("private", [False, True])
def test_a_write_sweeps_what_killed_writes_left(tmp_path, private):
    left, foreign, under_way = f".{'a' * 32}.partial", "film.mkv.partial", f".{'b' * 32}.partial"
    for name in (left, foreign):
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (0, 0))
    (tmp_path / under_way).touch()
    write_atomically(tmp_path / "a", b"new", private=private)
    assert {path.name for path in tmp_path.iterdir()} == {"a", under_way, *([] if private else [foreign])}


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError), partial_file(tmp_path) as partial:
        partial.write_text(str(1 / 0))
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="It has no such modes.")
@pytest.mark.parametrize(("private", "mode"), [(False, 0o664), (True, 0o600)])
def test_a_file_keeps_its_mode_unless_it_is_private(tmp_path, private, mode):
    (path := tmp_path / "a").touch()
    path.chmod(0o664)
    write_atomically(path, b"new", private=private)
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", mode)
