"""Past each limit comes a refusal, and a client that stalls costs others nothing."""

import gzip
import http.client
import itertools
import struct
import zlib
from contextlib import ExitStack, closing, suppress

import bson
import pytest

from capped_server import (
    CQL_ERROR,
    CQL_EXECUTE,
    CQL_PREPARE,
    CQL_QUERY,
    CQL_RESULT,
    KINDS,
    MIB,
    CappedServer,
    cql_frame,
    cql_query,
    cql_text,
    dial,
    read_to_end,
)
from cql_sessions import ONE_REPLICA
from mongo_wire import EXHAUST_ALLOWED, MORE_TO_COME, OP_COMPRESSED, OP_MSG, ZLIB, frame
from waiting import PATIENCE_SECONDS, eventually

THRIFT_CALL = b"\x80\x01\x00\x01" + struct.pack(">i", 10) + b"mutateRows" + bytes(4)
THRIFT_STRING, THRIFT_STRUCT, THRIFT_LIST = b"\x0b", b"\x0c", b"\x0f"


@pytest.fixture
def alone():
    with CappedServer() as server:
        yield server
        server.expect_service()


@pytest.fixture(params=KINDS)
def any_kind(request):
    with CappedServer(*KINDS[request.param]) as server:
        yield server


@pytest.fixture
def stack():
    with ExitStack() as opened:
        yield opened


def beginnings(server, size):
    """For each port, the start of a request that says it has so many bytes."""
    return {
        server.mongo_port: frame(OP_MSG, b"", more_bytes=size),
        server.cql_port: struct.pack(">BBhBi", 4, 0, 1, CQL_QUERY, size),
        server.hbase_port: THRIFT_CALL + THRIFT_STRING + struct.pack(">hi", 1, size),
        server.http_port: b"PUT /kv/a/b HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % size,
    }


def ask_http(server, method, path, body=None, **headers):
    port = server.http_port
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)) as line:
        line.request(method, path, body, {k.replace("_", "-"): v for k, v in headers.items()})
        reply = line.getresponse()
        return reply.status, reply.read()


def test_half_a_request_holds_no_thread_and_no_memory(any_kind, stack):
    for port, start in beginnings(any_kind, 15 * MIB).items():
        for cut in [0, 3, len(start)] * 30:
            stack.enter_context(dial(port)).sendall(start[:cut])
    any_kind.expect_service()
    assert any_kind.kibibytes("VmHWM") < 500 << 10


def test_a_client_that_never_reads_is_not_worked_for(any_kind, stack):
    mongo = stack.enter_context(closing(any_kind.mongo()))
    mongo.run({"insert": "large", "documents": [{"text": "x" * MIB}]})
    cql = stack.enter_context(closing(any_kind.cql()))
    cql.run(f"CREATE KEYSPACE k WITH replication = {ONE_REPLICA}")
    cql.run("CREATE TABLE k.t (k int PRIMARY KEY, v text)")
    cql.run(f"INSERT INTO k.t (k, v) VALUES (1, '{'x' * MIB}')")
    hbase = stack.enter_context(closing(any_kind.hbase()))
    hbase.create_table("t", {"f": {}})
    hbase.table("t").put(b"r", {b"f:v": b"x" * MIB})

    # On each port the replies would be more than the server may allocate.
    for _ in range(1100):
        mongo.send({"find": "large"})
        cql.socket.sendall(cql_query("SELECT v FROM k.t WHERE k = 1"))
        hbase.client._send("getRow", tableName=b"t", row=b"r", attributes={})
    for _ in range(20):
        line = stack.enter_context(dial(any_kind.http_port))
        line.sendall(b"GET /main.js HTTP/1.1\r\nHost: localhost\r\n\r\n")
    any_kind.await_rest()
    any_kind.expect_service()
    assert len(mongo.receive()["cursor"]["firstBatch"]) == 1
    assert cql.receive()[0] == CQL_RESULT
    assert any_kind.kibibytes("VmHWM") < 900 << 10


def test_a_client_may_vanish_in_a_cursor_a_transaction_or_a_wait(any_kind, stack):
    other = stack.enter_context(closing(any_kind.mongo()))
    admin = stack.enter_context(closing(any_kind.mongo("admin")))
    other.run({"insert": "c", "documents": [{"_id": i} for i in range(5)]})
    session = {"id": bson.Binary(bytes(16), 4)}
    change = {"update": "c", "updates": [{"q": {"_id": 1}, "u": {"$inc": {"n": 1}}}]}
    with closing(any_kind.mongo()) as gone:
        assert gone.run({"find": "c", "batchSize": 1})["cursor"]["id"] != 0
        begin = {"txnNumber": bson.Int64(1), "autocommit": False, "startTransaction": True}
        assert gone.run(change | begin | {"lsid": session})["nModified"] == 1
        stream = gone.run({"aggregate": "c", "pipeline": [{"$changeStream": {}}], "cursor": {}})
        more = {"getMore": stream["cursor"]["id"], "collection": "c", "maxTimeMS": 3_600_000}
        gone.send(more, EXHAUST_ALLOWED)
        eventually(lambda: admin.run({"currentOp": 1, "op": "getmore", "desc": "client"})["inprog"])
    eventually(lambda: not admin.run({"currentOp": 1, "op": "getmore"})["inprog"])
    any_kind.expect_service()

    # As in MongoDB, the transaction is its session's, and keeps its own documents until it ends.
    assert other.run({"delete": "c", "deletes": [{"q": {"_id": 2}, "limit": 1}]})["n"] == 1
    other.send(change)
    assert admin.run({"killSessions": [session]})["ok"] == 1
    assert other.receive()["nModified"] == 1
    assert other.run({"find": "c", "filter": {"_id": 1}})["cursor"]["firstBatch"][0]["n"] == 1


@pytest.mark.parametrize("port_name", ["mongo_port", "cql_port", "hbase_port", "http_port"])
def test_when_input_piles_up_the_longest_silent_is_dropped(alone, stack, port_name):
    port = getattr(alone, port_name)
    most_of_request = beginnings(alone, 15 * MIB)[port] + bytes(14 * MIB)
    lines = [stack.enter_context(dial(port)) for _ in range(20)]
    for line in lines:
        with suppress(ConnectionError):
            line.sendall(most_of_request)
    assert read_to_end(lines[0]) == b""
    with closing(alone.mongo()) as wire:
        assert wire.run({"insert": "c", "documents": [{"text": "x" * 15 * MIB}]})["n"] == 1


def test_a_request_that_is_too_large_is_refused_before_it_comes(alone):
    starts = beginnings(alone, 65 * MIB)
    for port, cause in [
        (alone.mongo_port, b""),
        (alone.cql_port, b"limit is 16777216 bytes"),
        (alone.hbase_port, b"at most 64 MiB"),
        (alone.http_port, b"at most 16 MiB"),
    ]:
        with dial(port) as line:
            line.sendall(starts[port])
            reply = line.recv(MIB)
            assert cause in reply if cause else reply == b""


def test_what_expands_too_far_is_refused(alone):
    bomb = bytes(50 * MIB)
    with dial(alone.mongo_port) as line:
        contents = struct.pack("<iib", OP_MSG, 1000, ZLIB) + zlib.compress(bomb, 1)
        line.sendall(frame(OP_COMPRESSED, contents))
        assert read_to_end(line) == b""
    with closing(alone.cql(COMPRESSION="lz4")) as cql:
        opcode, body = cql.ask(cql_frame(CQL_QUERY, struct.pack(">i", 2**31 - 1), flags=1))
        assert (opcode, b"decompresses to over" in body) == (CQL_ERROR, True)
    packed = gzip.compress(bomb, 1)
    status, body = ask_http(alone, "PUT", "/kv/a/b", packed, Content_Encoding="gzip")
    assert (status, b"at most 16 MiB" in body) == (400, True)


def test_a_thrift_list_takes_no_more_memory_than_it_has_elements(alone):
    def rows(kind, count):
        return THRIFT_LIST + struct.pack(">h", 2) + kind + struct.pack(">i", count)

    # Thrift takes this double for a row, which has a long list.
    hidden = rows(THRIFT_STRUCT, 7_000_000)
    doubles = rows(b"\x04", 1) + hidden
    for arguments, cause in [
        (doubles + b"\0", b"wrong type"),
        (rows(THRIFT_STRUCT, 7_000_000), b"2000000 in lists"),
    ]:
        with dial(alone.hbase_port) as line:
            line.sendall(THRIFT_CALL + arguments)
            assert cause in read_to_end(line)
    assert alone.kibibytes("VmHWM") < 250 << 10


def test_http_takes_a_body_in_chunks_and_no_endless_headers(alone):
    pieces = iter([b"db.c.insertOne(", b"{_id: 7})"])
    status, body = ask_http(alone, "POST", "/live/console", pieces)
    assert (status, b"insertedId" in body) == (200, True)
    assert ask_http(alone, "PUT", "/kv/a/b", itertools.repeat(bytes(MIB), 17))[0] == 413
    assert ask_http(alone, "GET", "/status", **{f"X{i}": "x" * 1000 for i in range(70)})[0] == 431


def test_a_web_page_cannot_post_frames_to_the_other_ports(alone):
    for port in alone.mongo_port, alone.cql_port, alone.hbase_port:
        with dial(port) as line:
            line.sendall(b"POST /!!! HTTP/1.1\r\nHost: localhost\r\n\r\n")
            read_to_end(line)  # It times out unless the server hangs up.


def test_connections_leave_descriptors_for_the_engines():
    with CappedServer(most_files=400) as server:
        with ExitStack() as stack:
            first = stack.enter_context(closing(server.cql()))
            lines = [stack.enter_context(dial(server.mongo_port)) for _ in range(400)]
            assert read_to_end(lines[-1]) == b""
            # This one is past the soft limit, which the server has raised.
            lines[250].sendall(frame(OP_MSG, bytes(5) + bson.encode({"ping": 1, "$db": "a"})))
            assert b"ok" in lines[250].recv(MIB)
            first.run(f"CREATE KEYSPACE k WITH replication = {ONE_REPLICA}")
            first.run("CREATE TABLE k.t (k int PRIMARY KEY)")
        eventually(lambda: server.count_descriptors() < 100)
        server.expect_service()


def test_one_cursor_too_many_is_refused(alone):
    with closing(alone.mongo()) as wire:
        wire.run({"insert": "c", "documents": [{}]})
        find = {"find": "c", "batchSize": 0}
        first = wire.run(find)["cursor"]["id"]
        wire.socket.sendall(frame(OP_MSG, wire.contents(find, MORE_TO_COME)) * 99_998)
        assert wire.run(find)["ok"] == 1
        assert "already 100000 open cursors" in wire.run(find)["errmsg"]
        wire.run({"killCursors": "c", "cursors": [first]})
        assert wire.run(find)["ok"] == 1


def test_one_session_too_many_is_refused(alone):
    def refresh(numbers):
        blank = bson.encode({"id": bson.Binary(bytes(16), 4)})
        ids = b"".join(blank[:-17] + number.to_bytes(16, "big") + b"\0" for number in numbers)
        array = b"".join(b"\3\0" + ids[i : i + len(blank)] for i in range(0, len(ids), len(blank)))
        array = struct.pack("<i", len(array) + 5) + array + b"\0"
        fields = b"\4refreshSessions\0" + array + bson.encode({"$db": "admin"})[4:]
        wire.socket.sendall(frame(OP_MSG, bytes(5) + struct.pack("<i", len(fields) + 4) + fields))
        return wire.receive()

    with closing(alone.mongo()) as wire:
        for start in range(0, 1_000_000, 250_000):
            assert refresh(range(start, start + 250_000))["ok"] == 1
        assert refresh([1_000_000])["codeName"] == "TooManyLogicalSessions"
        assert refresh([5])["ok"] == 1


def test_the_least_used_prepared_statement_is_forgotten(alone):
    def prepare(number):
        text = f"SELECT key AS k{number} FROM system.local" + " " * MIB
        _, body = cql.ask(cql_frame(CQL_PREPARE, cql_text(text)))
        return body[4 : 6 + struct.unpack_from(">h", body, 4)[0]]

    with closing(alone.cql()) as cql:
        ids = [prepare(number) for number in range(20)]
        assert cql.ask(cql_frame(CQL_EXECUTE, ids[-1] + b"\0\1\0"))[0] == CQL_RESULT
        assert cql.ask(cql_frame(CQL_EXECUTE, ids[0] + b"\0\1\0"))[1].startswith(b"\0\0\x25\0")


def test_what_is_nested_too_deeply_is_refused(alone):
    nested = {}
    for _ in range(201):
        nested = {"a": nested}
    with closing(alone.mongo()) as wire:
        assert wire.run({"find": "c", "filter": nested})["codeName"] == "Overflow"
    with closing(alone.cql()) as cql:
        opcode, body = cql.ask(cql_query(f"SELECT {'(' * 100_000}key FROM system.local"))
        assert (opcode, b"200" in body) == (CQL_ERROR, True)
    with dial(alone.hbase_port) as line:
        line.sendall(THRIFT_CALL + (THRIFT_STRUCT + b"\0\1") * 100)
        assert b"nested too deeply" in read_to_end(line)
