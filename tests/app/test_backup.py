"""`gemel ctl backup` and `gemel check`."""

import http.client
import os
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from gemel_server import GemelServer, on_engine, run_gemel
from logs import Cells, Documents, Rows, connected
from waiting import eventually


def back_up(server, destination, **options):
    return run_gemel("ctl", "--http-port", server.http_port, "backup", destination, **options)


def fingerprint(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in files}


@pytest.mark.parametrize(
    "arguments",
    [on_engine("lmdb"), on_engine("rocksdb"), ["--nodes", 2, "--replica-set", 3], ["--shards", 2]],
    ids=["lmdb", "rocksdb", "ring and replica set", "shards"],
)
def test_a_backup_under_load_has_all_that_came_before(tmp_path, arguments):
    logs = [Documents(), Rows(), Cells()]
    is_done = threading.Event()

    def write(log):
        while not is_done.is_set():
            assert log.append() is None

    with (
        GemelServer("--dir", tmp_path / "data", "--hbase-port", 0, *arguments) as server,
        connected(logs, server, create=True),
        ThreadPoolExecutor(len(logs)) as pool,
    ):
        writers = [pool.submit(write, log) for log in logs]
        try:
            eventually(lambda: all(log.acknowledged for log in logs))
            server.ctl("flush")
            eventually(lambda: all(len(log.acknowledged) > 30 for log in logs))
            before = [set(log.acknowledged) for log in logs]
            result = back_up(server, "a=b c/", cwd=tmp_path)
        finally:
            is_done.set()
        assert [writer.result() for writer in writers] == [None] * len(logs)
    assert result.stdout == "backup: done\n", result.stderr

    copy = tmp_path / "a=b c"
    assert copy.stat().st_mode & 0o777 == 0o700
    files = fingerprint(copy)
    assert run_gemel("check", copy).stdout.endswith(f"{copy} has no faults.\n")
    assert fingerprint(copy) == files

    with GemelServer("--dir", copy, "--hbase-port", 0) as server, connected(logs, server):
        for log, acknowledged in zip(logs, before, strict=True):
            log.acknowledged = acknowledged
            keys = log.assert_whole()
            assert keys == set(range(len(keys)))


def test_what_is_refused_leaves_nothing(tmp_path):
    data = tmp_path / "data"
    (tmp_path / "taken").mkdir()
    (tmp_path / "link").symlink_to("nowhere")
    with GemelServer("--dir", data) as server:
        for destination, cause in [
            ("taken", "exists already"),
            ("link", "exists already"),
            ("missing/copy", "is not a folder"),
            ("data/documents/copy", "inside the data folder"),
        ]:
            assert cause in back_up(server, tmp_path / destination).stderr

        for method, headers, status in [
            ("PUT", {"Origin": "http://example.com"}, 403),
            ("POST", {}, 400),
            ("GET", {}, 400),
        ]:
            with closing(http.client.HTTPConnection("127.0.0.1", server.http_port)) as connection:
                body = str(tmp_path / "copy") if method == "PUT" else None
                connection.request(method, "/backup", body, headers)
                assert connection.getresponse().status == status

        assert "in use" in run_gemel("check", data).stderr
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (10_000, 10_000))
        assert "File too large" in back_up(server, tmp_path / "copy").stderr
        server.kill()

    login = {"env": os.environ | {"GEMEL_CQL_PASSWORD": "secret"}}
    with GemelServer("--dir", data, "--cql-user", "ada", **login) as server:
        assert "a way round the login" in back_up(server, tmp_path / "copy").stderr
    with GemelServer("--temp") as server:
        assert "--temp" in back_up(server, tmp_path / "copy").stderr
    assert "is not a folder" in run_gemel("check", tmp_path / "copy").stderr
    assert "has no gemel.json" in run_gemel("check", tmp_path / "taken").stderr
    assert sorted(os.listdir(tmp_path)) == ["data", "link", "taken"]
    assert os.listdir(tmp_path / "taken") == []
