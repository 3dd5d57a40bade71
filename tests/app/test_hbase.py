"""--hbase-port: its dialects, its refusals, its data on disk, and the controls."""

import os
import socket
import struct
from pathlib import Path

import happybase
import pytest
from Hbase_thrift import IllegalArgument, IOError, Mutation, TIncrement
from thriftpy2.thrift import TApplicationException

from gemel_server import FREE_PORTS, GemelServer, on_engine, run_gemel


def connect(server, **options):
    return happybase.Connection("127.0.0.1", server.hbase_port, timeout=60_000, **options)


@pytest.fixture(scope="module")
def shared():
    with GemelServer("--temp", "--hbase-port", 0) as server:
        yield server


@pytest.fixture
def table(shared):
    shared.ctl("reset")
    connection = connect(shared)
    connection.create_table("t", {"f": {"max_versions": 1}, "brief": {"time_to_live": 60}})
    return connection.table("t")


@pytest.mark.parametrize("transport", ["buffered", "framed"])
@pytest.mark.parametrize("protocol", ["binary", "compact"])
def test_each_dialect_is_recognised(shared, table, transport, protocol):
    own = connect(shared, transport=transport, protocol=protocol).table("t")
    cells = {b"f:large": os.urandom(3_000_000), b"f:small": b""}
    own.put(b"r", cells)
    assert list(own.scan()) == [(b"r", cells)]
    with pytest.raises(IllegalArgument):
        own.put(b"r", {b"f:huge": bytes(11 << 20)})
    assert own.row(b"r") == cells


def test_the_older_and_shorter_calls(shared, table):
    client = table.connection.client
    for row in b"a", b"b1", b"b2", b"c":
        client.mutateRowTs(b"t", row, [Mutation(column=b"f:x", value=row)], 5, {})
    old = connect(shared, compat="0.90").table("t")
    assert [key for key, _ in old.scan(b"b", b"c", timestamp=6)] == [b"b1", b"b2"]
    assert list(old.scan(b"b", timestamp=5)) == []
    scanner = client.scannerOpenWithPrefix(b"t", b"b", [], {})
    assert [[one.row for one in client.scannerGet(scanner)] for _ in "123"] == [
        [b"b1"],
        [b"b2"],
        [],
    ]
    client.scannerClose(scanner)
    with pytest.raises(IllegalArgument):
        client.scannerGet(scanner)

    client.deleteAll(b"t", b"a", b"f:x", {})
    client.deleteAllRow(b"t", b"b1", {})
    assert [one.row for one in client.getRows(b"t", [b"a", b"b1", b"c"], {})] == [b"c"]
    client.incrementRows([TIncrement(b"t", b"n", b"f:n", 2)] * 2)
    assert client.get(b"t", b"n", b"f:n", {})[0].value == struct.pack(">q", 4)


def test_check_and_put_replaces_a_cell_that_is_ahead_of_the_clock(table):
    # HBase's HRegion dates the put at the later of now and the cell that it checked.
    future = 2**50
    table.put(b"r", {b"f:a": b"1"}, timestamp=future)
    put = Mutation(column=b"f:a", value=b"2")
    assert table.connection.client.checkAndPut(b"t", b"r", b"f:a", b"1", put, {})
    assert table.row(b"r", include_timestamp=True) == {b"f:a": (b"2", future)}


def test_a_delete_beside_a_put_covers_what_was_just_written(table):
    connection = table.connection
    connection.create_table("single", {"f": {"max_versions": 1}})
    single = connection.table("single")
    changes = [Mutation(isDelete=True, column=b"f"), Mutation(column=b"f:new", value=b"2")]
    for _ in range(50):
        single.put(b"r", {b"f:old": b"1"})
        connection.client.mutateRow(b"single", b"r", changes, {})
        assert single.row(b"r") == {b"f:new": b"2"}


def test_what_is_missing_fails_by_name(table):
    client = table.connection.client
    with pytest.raises(TApplicationException) as refusal:
        client.getRegionInfo(b"t,,")
    assert b"getRegionInfo" in refusal.value.message
    with pytest.raises(IOError) as refusal:
        client.getRow(b"t", b"r", {b"_ttl": b"1"})
    assert b"_ttl" in refusal.value.message


def test_what_is_not_thrift_is_hung_up_on(shared, table):
    with socket.create_connection(("127.0.0.1", shared.hbase_port), timeout=30) as line:
        line.sendall(b"GET / HTTP/1.1\r\n\r\n")
        line.makefile("rb").read()
    assert table.row(b"r") == {}


HUGE = struct.pack(">i", 2**31 - 1)
CALL = b"\x80\x01\x00\x01" + struct.pack(">i", 10) + b"mutateRows" + bytes(4)
# Each is a field's type and number, and for a list the type of its elements.
TABLE_FIELD = b"\x0b\x00\x01"
ROWS_FIELD = b"\x0f\x00\x02\x0c"
ROWS_FIELD_OF_DOUBLES = b"\x0f\x00\x02\x04"


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        (HUGE + CALL, b"at most 64 MiB"),
        (CALL + TABLE_FIELD + HUGE, b"at most 64 MiB"),
        (CALL + ROWS_FIELD + HUGE, b"at most 64 MiB"),
        # Thrift reads this double as a row, which then claims a huge list of changes.
        (CALL + ROWS_FIELD_OF_DOUBLES + b"\0\0\0\1" + ROWS_FIELD + HUGE + b"\0", b"wrong type"),
        (struct.pack(">i", len(CALL)) + CALL, b"exactly one message"),
    ],
)
def test_a_false_size_is_refused_at_once(shared, table, start, cause):
    with socket.create_connection(("127.0.0.1", shared.hbase_port), timeout=30) as line:
        line.sendall(start)
        assert cause in line.makefile("rb").read()
    assert table.row(b"r") == {}


def test_bytes_that_have_not_come_take_no_memory(shared, table):
    def resident_bytes():
        pages = Path(f"/proc/{shared.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")

    claimed = 60 << 20
    before = resident_bytes()
    with socket.create_connection(("127.0.0.1", shared.hbase_port), timeout=30) as line:
        line.sendall(CALL + TABLE_FIELD + struct.pack(">i", claimed))
        # A connection that came later has been served, so that one has been read.
        assert connect(shared).tables() == [b"t"]
        assert resident_bytes() - before < claimed / 2


def test_the_controls_cover_hbase(shared, table):
    table.put(b"r", {b"brief:a": b"1"})
    for at in 1, 2:
        table.put(b"r", {b"f:a": b"%d" % at}, timestamp=at)
    shared.ctl("snapshot", "seeded")

    assert table.row(b"r", timestamp=2) == {b"f:a": b"1"}
    shared.ctl("flush")
    assert table.row(b"r", timestamp=2) == {}
    shared.ctl("advance", "61s")
    assert table.row(b"r") == {b"f:a": b"2"}
    table.delete(b"r")
    shared.ctl("compact")
    table.put(b"r", {b"f:a": b"old"}, timestamp=1)
    assert table.row(b"r") == {b"f:a": b"old"}

    shared.ctl("restore", "seeded")
    assert table.row(b"r") == {b"f:a": b"2", b"brief:a": b"1"}
    shared.ctl("reset")
    assert table.connection.tables() == []


@pytest.mark.parametrize("engine", ["lmdb", "rocksdb"])
def test_tables_cost_no_file_until_made_and_then_survive_a_kill(tmp_path, engine):
    arguments = "--dir", tmp_path, "--hbase-port", 0, *on_engine(engine)
    with GemelServer(*arguments) as server:
        connection = connect(server)
        assert connection.tables() == []
        server.ctl("compact")
        assert sorted(os.listdir(tmp_path)) == ["columns", "documents", "gemel.json"]
        connection.create_table("t", {"f": {"compression": "LZ4"}})
        connection.table("t").put(b"r", {b"f:a": b"before"}, timestamp=1)
        server.kill()
    with GemelServer(*arguments) as server:
        table = connect(server).table("t")
        assert table.row(b"r") == {b"f:a": b"before"}
        table.put(b"r", {b"f:a": b"after"}, timestamp=1)
        assert table.row(b"r") == {b"f:a": b"after"}


def test_the_port_is_shut_unless_asked_for():
    with GemelServer("--temp") as server:
        assert server.hbase_port is None


@pytest.mark.parametrize(
    ("arguments", "environment", "cause"),
    [
        # No machine has this address, so nothing could listen there in any case.
        (["--bind", "192.0.2.1"], {}, "off loopback"),
        ([], {"GEMEL_USER": "u", "GEMEL_PASSWORD": "p", "GEMEL_TOKEN": "t"}, "when credentials"),
        (["--cql-user", "u"], {"GEMEL_CQL_PASSWORD": "p"}, "when credentials"),
    ],
)
def test_the_port_is_refused_where_it_would_bypass_a_login(tmp_path, arguments, environment, cause):
    serve = "serve", "--dir", tmp_path, *FREE_PORTS, "--hbase-port", 0
    result = run_gemel(*serve, *arguments, env=os.environ | environment)
    assert result.returncode != 0
    assert f"--hbase-port is refused {cause}" in result.stderr
    assert os.listdir(tmp_path) == []
