"""The data folder, the control API and the command line of `gemel serve`."""

import http.client
import json
import os

import pymongo
import pytest

from gemel_server import FREE_PORTS, GemelServer, on_engine, run_gemel


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_refused_unchanged(folder, cause, *arguments):
    before = contents(folder)
    result = run_gemel("serve", *FREE_PORTS, "--dir", folder, *arguments)
    assert result.returncode == 1
    assert cause in result.stderr
    assert contents(folder) == before


@pytest.fixture
def used_folder(tmp_path):
    with GemelServer("--dir", tmp_path, "--document-engine", "rocksdb"):
        pass
    return tmp_path


def test_a_folder_remembers_its_engines(used_folder):
    with GemelServer("--dir", used_folder) as server:
        layers = json.loads(server.ctl("status", "--json"))["layers"]
    assert [layer["engine"] for layer in layers.values()] == ["rocksdb", "rocksdb"]


def test_the_wrong_engine_is_refused(used_folder):
    assert_refused_unchanged(used_folder, "columns in rocksdb", "--column-engine", "lmdb")


@pytest.mark.parametrize(
    ("manifest", "cause"), [('{"format": 9}', "format version 9"), ('{"form', "is damaged")]
)
def test_a_newer_or_damaged_format_is_refused(used_folder, manifest, cause):
    (used_folder / "gemel.json").write_text(manifest)
    assert_refused_unchanged(used_folder, cause)


def test_a_second_process_is_refused(tmp_path):
    with GemelServer("--dir", tmp_path):
        assert_refused_unchanged(tmp_path, "in use by another Gemel process")


def test_a_folder_of_other_files_is_refused(tmp_path):
    (tmp_path / "thesis.txt").write_text("Chapter 1")
    assert_refused_unchanged(tmp_path, "not a Gemel data folder")


def test_a_temporary_folder_goes_at_exit(tmp_path):
    with GemelServer("--temp", env={**os.environ, "TMPDIR": str(tmp_path)}):
        assert contents(tmp_path)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("taken", ["mongo", "cql", "http"])
def test_a_port_in_use_is_refused(taken):
    with GemelServer("--temp") as server:
        ports = {"mongo": 0, "cql": 0, "http": 0, taken: getattr(server, f"{taken}_port")}
        result = run_gemel("serve", "--temp", *(f"--{k}-port={v}" for k, v in ports.items()))
    assert result.returncode == 1
    assert f"127.0.0.1:{ports[taken]}: Address already in use" in result.stderr


def test_flush_and_compact_reach_the_engine():
    with (
        GemelServer("--temp", "--oplog-size", 1, *on_engine("rocksdb")) as server,
        pymongo.MongoClient(server.mongo_uri) as client,
    ):

        def after(action):
            return json.loads(server.ctl(action, "--json"))["layers"]["documents"]

        # Once the oplog drops its oldest entries, the engine may flush by itself.
        client.shop.items.insert_one({})
        assert after("status")["memtable_entries"] > 0
        client.shop.items.insert_many({"noise": os.urandom(10_000)} for _ in range(1000))
        full = after("flush")
        assert full["memtable_entries"] == 0
        assert full["file_bytes"] > 10_000_000

        client.shop.items.delete_many({})
        assert after("compact")["file_bytes"] < 2_500_000  # What the oplog keeps.
        assert "rocksdb" in server.ctl("status")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.rebound.example:1"}, 403),
        ({"Origin": "https://page.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_only_local_callers_may_control_the_server(headers, status):
    with GemelServer("--temp") as server:
        for method, path in [("GET", "/status"), ("POST", "/flush")]:
            connection = http.client.HTTPConnection("127.0.0.1", server.http_port)
            connection.request(method, path, headers=headers)
            assert connection.getresponse().status == status
            connection.close()
