"""A disk that is full or failing gives errors, reads go on, and writes resume without a restart."""

import os
import resource
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pymongo
import pytest
from ports import is_listening
from thriftpy2.thrift import TException

from gemel_server import FREE_PORTS, ROOT, GemelServer, on_engine, run_gemel
from logs import Cells, Documents, Rows, connected
from waiting import PATIENCE_SECONDS, eventually

ENGINES = pytest.mark.parametrize("engine", ["lmdb", "rocksdb"])
CAUSES = {"full": "No space left|disk is full", "write": "Input/output", "sync": "Input/output"}


class Disk:
    """The disk of one folder, as disk_faults.c makes it look to a server."""

    def __init__(self, library, scratch):
        self.folder = scratch / "disk"
        self.folder.mkdir()
        self.switch = scratch / "switch"
        self.environment = os.environ | {
            "LD_PRELOAD": str(library),
            "FAULTY_FOLDER": str(self.folder),
            "FAULT_SWITCH": str(self.switch),
            "TMPDIR": str(self.folder),
        }

    def serve(self, *arguments, **options):
        place = [] if "--temp" in arguments else ["--dir", self.folder]
        return GemelServer(*place, "--hbase-port", 0, *arguments, env=self.environment, **options)

    def fail(self, fault):
        self.switch.symlink_to(fault)

    def mend(self):
        self.switch.unlink()

    def assert_holds(self, logs):
        check = run_gemel("check", self.folder)
        assert check.returncode == 0, check.stdout + check.stderr
        with self.serve() as server, connected(logs, server):
            return [log.assert_whole() for log in logs]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    built = tmp_path_factory.mktemp("faults") / "disk_faults.so"
    source = ROOT / "tests/disk_faults.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", built, source], check=True)
    return built


@pytest.fixture
def disk(library, tmp_path):
    return Disk(library, tmp_path)


def assert_says(error, fault):
    assert any(cause in error for cause in CAUSES[fault].split("|")), error


def assert_control_fails(server, *control):
    assert run_gemel("ctl", "--http-port", server.http_port, *control).returncode == 1


@ENGINES
def test_writes_are_refused_and_resume(disk, engine):
    logs = [Documents(), Rows(), Cells()]
    with disk.serve(*on_engine(engine)) as server, connected(logs, server, create=True):
        for fault in CAUSES:
            disk.fail(fault)
            with pytest.raises(pymongo.errors.OperationFailure):  # More than a log's buffer holds.
                logs[0].log.insert_one({"_id": -1, "payload": "x" * 3_000_000})
            for log in logs:
                assert_says(log.append_until_refused(), fault)
                assert_says(log.append_until_refused(), fault)
                # A write that was refused is not to be seen, as a crash might undo it.
                assert log.assert_whole() == log.acknowledged
            disk.mend()
            for log in logs:
                assert [log.append() for _ in range(5)] == [None] * 5
        server.kill()
    assert disk.assert_holds(logs) == [log.acknowledged for log in logs]


@ENGINES
def test_reads_go_on_beside_writes_that_fail(disk, engine):
    writers, readers = [Documents(), Rows(), Cells()], [Documents(), Rows(), Cells()]
    with (
        open("/dev/full", "w") as messages,
        disk.serve(*on_engine(engine), stderr=messages) as server,
        connected(writers, server, create=True),
        connected(readers, server),
        ThreadPoolExecutor(1) as pool,
    ):
        assert not any(writer.append() for writer in writers)
        writers[0].log.database.other.insert_many({} for _ in range(9))
        disk.fail("write")
        assert all(writer.append() for writer in writers)
        cursor = readers[0].log.database.other.find(batch_size=2)
        cursor.next()
        for writer, reader in zip(writers, readers, strict=True):
            refusals = pool.submit(list, (writer.append() for _ in range(100)))
            while not refusals.done():
                assert reader.assert_whole() == {0}
            assert all(refusals.result())
        assert len(list(cursor)) == 8


@ENGINES
def test_hbase_is_first_used_on_a_full_disk(disk, engine):
    log = Cells()
    with disk.serve(*on_engine(engine)) as server, connected([log], server):
        disk.fail("full")
        with pytest.raises(TException):
            log.create()
        assert log.connection.tables() == []
        disk.mend()
        log.create()
        assert log.append() is None
    disk.assert_holds([log])


@ENGINES
def test_a_restore_that_fails_can_be_repeated(disk, engine):
    logs = [Documents(), Rows(), Cells()]
    with (
        disk.serve(*on_engine(engine), "--allow-test-controls") as server,
        connected(logs, server, create=True),
    ):
        assert not any(log.append() for log in logs)
        disk.fail("write")
        server.ctl("snapshot", "first")
        disk.mend()
        for log in logs:
            log.write(1)
        disk.fail("write")
        assert_control_fails(server, "restore", "first")
        disk.mend()
        server.ctl("restore", "first")
    assert disk.assert_holds(logs) == [{0}] * len(logs)


@ENGINES
def test_a_failed_compaction_loses_nothing(disk, engine):
    logs = [Documents(), Rows(), Cells()]
    with disk.serve(*on_engine(engine)) as server, connected(logs, server, create=True):
        for fault in [*CAUSES, "meta"] if engine == "lmdb" else CAUSES:
            assert not any(log.append() for log in logs)
            disk.fail(fault)
            assert_control_fails(server, "compact")
            for log in logs:
                log.assert_whole()
            disk.mend()
        assert not any(log.append() for log in logs)
        server.ctl("compact")
        server.kill()
    disk.assert_holds(logs)


def test_a_crash_after_lmdb_has_failed_to_write_its_meta_page(disk):
    log = Cells()
    with disk.serve(*on_engine("lmdb")) as server, connected([log], server, create=True):
        server.ctl("flush")
        assert log.append() is None
        disk.fail("meta")
        assert_control_fails(server, "flush")
        server.kill()
    disk.mend()
    disk.assert_holds([log])


@ENGINES
def test_a_server_starts_on_a_full_disk(disk, engine):
    logs = [Documents(), Rows(), Cells()]
    with disk.serve(*on_engine(engine)) as server, connected(logs, server, create=True):
        assert not any(log.append() for log in logs)
        server.kill()
    disk.fail("full")
    with disk.serve() as server, connected(logs, server):
        for log in logs:
            log.assert_whole()
            assert_says(log.append_until_refused(), "full")
        disk.mend()
        assert not any(log.append() for log in logs)
    disk.assert_holds(logs)


@ENGINES
def test_a_temporary_server_outlives_a_full_disk(disk, engine):
    log = Documents()
    with disk.serve("--temp", *on_engine(engine)) as server, connected([log], server, create=True):
        assert log.append() is None
        disk.fail("full")
        if engine == "rocksdb":  # It needs no disk until a memtable is flushed.
            assert_control_fails(server, "flush")
        assert_says(log.append_until_refused(), "full")
        log.assert_whole()
        disk.mend()
        assert [log.append() for _ in range(5)] == [None] * 5
        server.ctl("compact")
        log.assert_whole()


@ENGINES
def test_reads_go_on_when_an_index_fills_the_disk(disk, engine):
    log = Documents()
    with disk.serve(*on_engine(engine)) as server, connected([log], server):
        many = log.log.database.many
        many.insert_one({"n": list(range(30_000))})
        many.insert_many({"n": n} for n in range(5_000))
        server.ctl("flush")
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (200_000, limits[1]))
        with pytest.raises(pymongo.errors.OperationFailure):
            many.create_index("n")
        disk.fail("full")
        assert many.count_documents({"n": 7}) == 2
        assert list(many.index_information()) == ["_id_"]

        disk.mend()
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        many.create_index("n")
        assert many.count_documents({"n": 7}, hint="n_1") == 2
    disk.assert_holds([])


def test_a_sort_that_cannot_spill_fails_alone():
    log = Documents()
    pipeline = [
        {"$documents": [{"n": list(range(1_200)), "padding": "x" * 100_000}]},
        {"$unwind": "$n"},
        {"$sort": {"n": -1}},
        {"$group": {"_id": None, "first": {"$first": "$n"}, "last": {"$last": "$padding"}}},
    ]
    with GemelServer("--temp") as server, connected([log], server):
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
        with pytest.raises(pymongo.errors.OperationFailure, match="temporary file for a sort"):
            log.log.database.aggregate(pipeline)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        assert log.log.database.aggregate(pipeline).next()["first"] == 1_199


CLUSTERS = pytest.mark.parametrize(
    ("engine", "documents"), [("lmdb", ["--replica-set", 3]), ("rocksdb", ["--shards", 2])]
)


@CLUSTERS
def test_a_cluster_keeps_the_last_of_its_disk_for_itself(disk, engine, documents):
    logs = [Documents(), Rows()]
    with (
        disk.serve("--nodes", 2, *documents, *on_engine(engine)) as server,
        connected(logs, server, create=True),
    ):
        assert not any(log.append() for log in logs)
        disk.fail("low")
        for log in logs:
            assert_says(log.append(), "full")
            log.assert_whole()
        disk.mend()
        assert not any(log.append() for log in logs)
    disk.assert_holds(logs)


@CLUSTERS
def test_a_node_whose_disk_fails_stops_and_comes_back(disk, engine, documents):
    logs = [Documents(), Rows()]
    options = ["--nodes", 2, *documents, *on_engine(engine), "--allow-test-controls"]
    with disk.serve(*options) as server:
        with connected(logs, server, create=True):
            assert not any(log.append() for log in logs)
            disk.fail("sync")
            assert all(log.append() for log in logs)
        disk.mend()
        server.ctl("advance", "1m")  # An election would take ten seconds.
        eventually(lambda: is_listening(server.cql_port))
        with connected(logs, server):
            eventually(lambda: not any(log.append() for log in logs))
        server.kill()
    disk.assert_holds(logs)


def test_a_file_that_is_cut_short_while_in_use_is_named(tmp_path):
    log = Documents()
    with GemelServer("--dir", tmp_path, stderr=subprocess.PIPE) as server, connected([log], server):
        assert log.append() is None
        server.ctl("flush")
        os.truncate(tmp_path / "documents/data.mdb", 0)
        assert log.append() is not None
        assert server.process.wait(PATIENCE_SECONDS) == 1
        with server.process.stderr as messages:
            assert f"{tmp_path}/documents/data.mdb was cut short" in messages.read()


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("ring/topology.txt", lambda text: text[: text.rindex(b"\n", 0, -1) + 1]),
        ("cluster/topology.txt", lambda text: text.replace(b"member2", b"member3")[:-1]),
        ("ring/topology.txt", None),
        ("ring/node2/CURRENT", None),
        ("cluster/member2/data.mdb", None),
        ("cluster/member2/data.mdb", lambda pages: pages[: len(pages) // 2]),
    ],
)
def test_a_damaged_file_of_a_cluster_is_named(tmp_path, name, damage):
    with GemelServer("--dir", tmp_path, "--nodes", 2, "--replica-set", 2):
        pass
    file = tmp_path / name
    if damage:
        file.write_bytes(damage(file.read_bytes()))
    else:
        file.unlink()
    for command in (["check", tmp_path], ["serve", "--dir", tmp_path, *FREE_PORTS]):
        result = run_gemel(*command)
        assert result.returncode == 1
        assert str(file) in result.stdout + result.stderr
