"""Work that would go on for hours can be stopped, and others are served meanwhile."""

import signal
from contextlib import closing

import pytest
from happybase.table import TScan
from thriftpy2.thrift import TApplicationException

from capped_server import CQL_RESULT, KINDS, CappedServer, cql_query, dial
from cql_sessions import ONE_REPLICA
from waiting import PATIENCE_SECONDS, eventually

# It tries every length of the run at every place in it.
PATTERN = r"(.)\1*[bc]"
THOUSANDS = {"$range": [0, 5000]}
LOOPS = 0
for _ in range(3):
    LOOPS = {"$reduce": {"input": THOUSANDS, "initialValue": "$_id", "in": LOOPS}}
MANY_ROWS = [{"$set": {"i": THOUSANDS}}, {"$unwind": "$i"}] * 3
WALK = {"from": "c", "startWith": "$i", "connectFromField": "_id", "connectToField": "_id"}
SEARCH = {"$regexMatch": {"input": {"$substrBytes": ["$text", "$i", 3000]}, "regex": PATTERN}}


def aggregate(*stages):
    return {"aggregate": "c", "pipeline": [*stages, {"$match": {"$expr": "$none"}}], "cursor": {}}


# These never get past their first document.
IN_ONE_DOCUMENT = {
    "regex": {"find": "c", "filter": {"text": {"$regex": PATTERN}}},
    "loops": aggregate({"$set": {"none": LOOPS}}),
}
OVER_MANY = {
    "range": aggregate({"$unset": "text"}, *MANY_ROWS, {"$set": {"none": {"$lt": ["$i", 0]}}}),
    "regexes": aggregate(*MANY_ROWS, {"$project": {"none": SEARCH}}),
    "graph": aggregate(
        {"$unset": "text"},
        *MANY_ROWS,
        {"$graphLookup": WALK | {"as": "found"}},
        {"$set": {"none": {"$lt": [{"$size": "$found"}, 0]}}},
    ),
    "densify": aggregate(
        {"$unset": "text"},
        {"$densify": {"field": "n", "range": {"step": 1, "bounds": [0, 400_000]}}},
        *MANY_ROWS,
        {"$set": {"none": {"$lt": ["$i", 0]}}},
    ),
    "script": {"find": "c", "filter": {"$where": "while (true) {}"}},
}


def start_server(kind):
    server = CappedServer(*KINDS[kind])
    with closing(server.mongo()) as wire:
        wire.run({"insert": "c", "documents": [{"_id": 1, "n": 0, "text": "a" * 1_000_000}]})
    return server


@pytest.fixture(scope="module", params=KINDS)
def server(request):
    with start_server(request.param) as running:
        yield running


@pytest.fixture(scope="module")
def alone():
    with start_server("alone") as running:
        yield running


@pytest.fixture
def wire(server):
    with closing(server.mongo()) as connection:
        yield connection


@pytest.fixture
def admin(server):
    with closing(server.mongo("admin")) as connection:
        yield connection


def under_way(admin):
    stages = [{"$currentOp": {"allUsers": True}}, {"$match": {"ns": "test.c"}}]
    return admin.run({"aggregate": 1, "pipeline": stages, "cursor": {}})["cursor"]["firstBatch"]


@pytest.mark.parametrize("name", IN_ONE_DOCUMENT | OVER_MANY)
def test_a_time_limit_stops_it(wire, name):
    reply = wire.run((IN_ONE_DOCUMENT | OVER_MANY)[name] | {"maxTimeMS": 30})
    assert (reply["code"], reply["errmsg"]) == (50, "operation exceeded time limit")


@pytest.mark.parametrize("name", OVER_MANY)
def test_others_are_served_and_can_kill_it(server, wire, admin, name):
    wire.send(OVER_MANY[name])
    eventually(lambda: under_way(admin))
    server.expect_service()
    (operation,) = admin.run({"currentOp": 1, "ns": "test.c", "desc": "client"})["inprog"]
    assert admin.run({"killOp": 1, "op": operation["opid"]})["ok"] == 1
    assert wire.receive()["codeName"] == "Interrupted"
    eventually(lambda: not under_way(admin))


def test_killing_its_cursor_stops_it(server, wire, admin):
    cursor = wire.run(OVER_MANY["range"] | {"cursor": {"batchSize": 0}})["cursor"]["id"]
    wire.send({"getMore": cursor, "collection": "c"})
    eventually(lambda: under_way(admin))
    with closing(server.mongo()) as other:
        assert other.run({"killCursors": "c", "cursors": [cursor]})["cursorsKilled"] == [cursor]
    assert wire.receive()["codeName"] == "CursorKilled"


@pytest.mark.parametrize("name", ["range", "script"])
def test_a_read_ends_when_its_client_leaves(wire, admin, name):
    wire.send(OVER_MANY[name])
    eventually(lambda: under_way(admin))
    wire.close()
    eventually(lambda: not under_way(admin))


def test_a_read_of_one_document_ends_when_its_client_leaves(alone):
    with closing(alone.mongo()) as wire:
        wire.send(IN_ONE_DOCUMENT["regex"])
        alone.await_work()
    alone.await_rest()


def test_a_write_is_carried_out_though_its_client_leaves(alone):
    with closing(alone.mongo()) as wire:
        wire.send({"insert": "left", "documents": [{"_id": i} for i in range(20_000)]})
    with closing(alone.mongo()) as wire:
        eventually(lambda: wire.run({"count": "left"})["n"] == 20_000)


def test_one_document_cannot_keep_others_waiting(alone):
    with closing(alone.mongo()) as wire:
        change = {"q": IN_ONE_DOCUMENT["regex"]["filter"], "u": {"$set": {"n": 1}}}
        wire.send({"update": "c", "updates": [change]})
        alone.await_work()
        alone.expect_service()
        assert "kept other clients waiting" in wire.receive()["errmsg"]


@pytest.mark.parametrize("kind", KINDS)
def test_ctrl_c_stops_a_server_whatever_its_clients_do(kind):
    with start_server(kind) as server, closing(server.mongo()) as wire:
        wire.send(IN_ONE_DOCUMENT["regex"])
        with dial(server.http_port) as stalled:
            stalled.sendall(b"GET /sta")
            server.await_work()
            server.process.send_signal(signal.SIGINT)
            assert server.process.wait(timeout=PATIENCE_SECONDS) == 0


def test_the_console_of_the_page_gives_up_when_its_client_leaves(alone):
    statement = b"db.c.find({text: /%s/})" % PATTERN.encode()
    with dial(alone.http_port) as line:
        head = b"POST /live/console HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
        line.sendall(head % len(statement) + statement)
        alone.await_work()
    alone.await_rest()


@pytest.mark.parametrize("kind", ["alone", "ring and replica set"])
def test_a_slow_select_lets_others_through_and_ends_with_its_client(kind):
    with CappedServer(*KINDS[kind]) as server:
        with closing(server.cql()) as cql:
            cql.run(f"CREATE KEYSPACE k WITH replication = {ONE_REPLICA}")
            cql.run("CREATE TABLE k.t (k int PRIMARY KEY, v decimal)")
            rows = "".join(f"INSERT INTO k.t (k, v) VALUES ({k}, 1e900000);" for k in range(2000))
            cql.run(f"BEGIN UNLOGGED BATCH {rows} APPLY BATCH")

            # A page that is made over many turns has each row once.
            cheap = "SELECT count(CAST(v % 7 AS int)) FROM k.t WHERE k IN (1, 2, 3, 4, 5, 6, 7, 8)"
            assert cql.run(cheap).endswith((8).to_bytes(8, "big"))

            sums = ", ".join(["max(v % 7)"] * 5)
            cql.socket.sendall(cql_query(f"SELECT {sums} FROM k.t"))
            server.await_work()
            server.expect_service()
            opcode, body = cql.ask(cql_query("SELECT key FROM system.local"))
            assert (opcode, b"local" in body) == (CQL_RESULT, True)
        server.await_rest()


def test_a_slow_filter_of_hbase_lets_others_through_and_ends_with_its_client(alone):
    def scan(connection, name):
        filtered = TScan(filterString=f"ValueFilter(=, 'regexstring:{PATTERN}')")
        scanner = connection.client.scannerOpenWithScan(name, filtered, {})
        connection.client._send("scannerGetList", id=scanner, nbRows=1)
        alone.await_work()

    with closing(alone.hbase()) as hbase:
        for name, rows, size in [("many", 4000, 3000), ("one", 1, 1_000_000)]:
            hbase.create_table(name, {"f": {}})
            with hbase.table(name).batch() as batch:
                for row in range(rows):
                    batch.put(b"%d" % row, {b"f:v": b"a" * size})
        scan(hbase, "many")
        alone.expect_service()
    alone.await_rest()

    with closing(alone.hbase()) as hbase:
        scan(hbase, "one")
        alone.expect_service()
        with pytest.raises(TApplicationException) as stop:
            hbase.client._recv("scannerGetList")
        assert b"kept other clients waiting" in stop.value.message
