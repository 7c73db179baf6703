"""The cache of compiled code: whatever goes wrong with it costs only time."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from isoshade.backend import disk_cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ISOSHADE_CACHE", str(tmp_path))
    return tmp_path / "compiled"


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_bytes_are_made_once_for_each_key():
    assert [disk_cache.cached(key, lambda n=n: bytes([n])) for n, key in enumerate("aba")] == [
        b"\0",
        b"\1",
        b"\0",
    ]


@pytest.mark.parametrize("spoil", [lambda data: data[:-1], lambda data: b"", lambda data: data[:-1] + b"?"])
def test_a_damaged_entry_is_made_again(folder, spoil):
    disk_cache.put("key", b"code")
    (path,) = entries(folder)
    path.write_bytes(spoil(path.read_bytes()))
    assert disk_cache.cached("key", lambda: b"again") == disk_cache.get("key") == b"again"


def test_an_entry_under_another_name_is_a_miss(folder):
    disk_cache.put("one", b"1")
    disk_cache.put("two", b"2")
    first, second = entries(folder)
    first.write_bytes(second.read_bytes())
    assert (disk_cache.get("one"), disk_cache.get("two")) in ((None, b"2"), (b"1", None))


@pytest.mark.needs("posix")
def test_it_is_private_and_is_not_used_once_others_could_write_to_it(folder):
    disk_cache.put("key", b"code")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    folder.chmod(0o777)
    assert disk_cache.get("key") is None


def test_a_place_that_cannot_be_written_costs_only_time(folder):
    folder.write_text("a file is in the way")
    assert disk_cache.cached("key", lambda: b"code") == b"code"


def test_it_is_in_the_users_cache_unless_turned_off(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("ISOSHADE_CACHE", "")
    disk_cache.put("key", b"code")
    assert entries(tmp_path) == []
    monkeypatch.delenv("ISOSHADE_CACHE")
    disk_cache.put("key", b"code")
    assert len(entries(tmp_path / "isoshade")) == 1


def test_it_is_bounded_and_keeps_what_is_in_use(folder, monkeypatch):
    monkeypatch.setattr(disk_cache, "MOST_BYTES", 1 << 20)
    disk_cache.put("favourite", b"code")
    for number in range(200):
        for path in entries(folder):  # clocks are coarse
            os.utime(path, (0, path.stat().st_mtime - 1))
        assert disk_cache.get("favourite") == b"code"
        disk_cache.put(str(number), bytes(20_000))
    assert 1 << 19 < sum(path.stat().st_size for path in entries(folder)) <= 1 << 20


def test_a_reader_never_sees_half_of_an_entry():
    versions = [bytes([number]) * 300_000 for number in range(4)]
    disk_cache.put("key", versions[0])

    # Windows may refuse to open a file while it is being replaced, which is a miss.
    allowed = [*versions, None] if os.name == "nt" else versions

    def churn(data):
        return all(disk_cache.put("key", data) or disk_cache.get("key") in allowed for _ in range(20))

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(churn, versions))


def test_a_stamp_changes_with_the_source_alone(tmp_path):
    def stamp_after(name, text):
        (tmp_path / name).write_text(text)
        disk_cache.stamp_of.cache_clear()
        return disk_cache.stamp_of(tmp_path)

    first = stamp_after("emitter.py", "one")
    assert stamp_after("emitter.pyc", "bytecode") == first
    assert stamp_after("emitter.py", "another") != first
