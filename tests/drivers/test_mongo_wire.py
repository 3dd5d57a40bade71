"""What drivers do with frames, done by hand so that each reply can be seen."""

import resource
import select
import struct
import uuid
import zlib
from contextlib import ExitStack, closing

import bson
import pymongo
import pytest

from mongo_wire import (
    CHECKSUM_PRESENT,
    EXHAUST_ALLOWED,
    MORE_TO_COME,
    OP_COMPRESSED,
    OP_MSG,
    ZLIB,
    Wire,
    frame,
)
from waiting import assert_overtaken


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc ^ 0xFFFFFFFF


@pytest.fixture
def things(mongo_uri):
    with pymongo.MongoClient(mongo_uri) as client:
        database = client[f"scratch_{uuid.uuid4().hex[:12]}"]
        database.things.insert_many({"_id": i} for i in range(10))
        yield database.things
        client.drop_database(database)


@pytest.fixture
def wire(mongo_uri, things):
    with closing(Wire(mongo_uri, things.database.name)) as connection:
        yield connection


def test_an_exhaust_cursor_streams_its_batches(wire, things):
    cursor = wire.run({"find": "things", "batchSize": 2})["cursor"]
    wire.send({"getMore": cursor["id"], "collection": "things", "batchSize": 3}, EXHAUST_ALLOWED)
    batches, answered = [], 7
    while not batches or wire.has_more:
        batches.append([found["_id"] for found in wire.receive()["cursor"]["nextBatch"]])
        assert wire.response_to == answered
        answered = wire.reply_id
    assert batches == [[2, 3, 4], [5, 6, 7], [8, 9]]
    assert wire.run({"ping": 1})["ok"] == 1
    assert len(list(things.find(cursor_type=pymongo.CursorType.EXHAUST, batch_size=3))) == 10


def test_hello_waits_for_a_change_and_streams(wire):
    version = wire.run({"hello": 1})["topologyVersion"]
    stranger = version | {"processId": bson.ObjectId()}
    at_once = wire.run({"hello": 1, "topologyVersion": stranger, "maxAwaitTimeMS": 3_600_000})
    assert at_once["topologyVersion"] == version

    wire.send({"hello": 1, "topologyVersion": version, "maxAwaitTimeMS": 100}, EXHAUST_ALLOWED)
    times = [wire.receive()["localTime"] for _ in range(3)]
    assert wire.has_more
    assert (times[2] - times[0]).total_seconds() >= 0.15


def test_an_unacknowledged_write_gets_no_reply(wire):
    write = {"insert": "things", "documents": [{"_id": 10}], "writeConcern": {"w": 0}}
    wire.send(write, MORE_TO_COME)
    assert wire.run({"count": "things"})["n"] == 11


def test_a_checksum_is_checked(wire):
    covered = frame(OP_MSG, wire.contents({"ping": 1}, CHECKSUM_PRESENT), more_bytes=4)
    wire.socket.sendall(covered + struct.pack("<I", crc32c(covered)))
    assert wire.receive()["ok"] == 1
    wire.socket.sendall(covered + struct.pack("<I", crc32c(covered) ^ 1))
    assert wire.receive() is None


def test_a_compressed_request_gets_a_compressed_reply_unless_it_is_damaged(wire):
    assert wire.run({"hello": 1, "compression": ["other", "zlib"]})["compression"] == ["zlib"]
    plain = wire.contents({"count": "things"})

    def send_claiming(size):
        contents = struct.pack("<iib", OP_MSG, size, ZLIB) + zlib.compress(plain)
        wire.socket.sendall(frame(OP_COMPRESSED, contents))

    send_claiming(len(plain))
    assert (wire.receive()["n"], wire.opcode) == (10, OP_COMPRESSED)
    send_claiming(len(plain) + 1)
    assert wire.receive() is None


@pytest.mark.parametrize("compressor", ["snappy", "zlib", "zstd"])
def test_a_driver_can_use_each_compressor(mongo_uri, things, wire, compressor):
    assert wire.run({"hello": 1, "compression": [compressor]})["compression"] == [compressor]
    document = {"_id": "large", "text": "abc" * 1_000_000}
    with pymongo.MongoClient(mongo_uri, compressors=compressor) as client:
        assert client.options.pool_options._compression_settings.compressors == [compressor]
        same = client[things.database.name].things
        same.insert_one(document)
        assert same.find_one("large") == document


def test_a_slow_query_delays_nobody(wire, things):
    things.insert_many({"_id": i} for i in range(10, 1000))
    pairs = {"$lookup": {"from": "things", "pipeline": [{"$project": {"_id": 1}}], "as": "all"}}
    endless = [pairs, {"$unwind": "$all"}] * 3 + [{"$count": "n"}]
    query = {"aggregate": "things", "pipeline": endless, "cursor": {}}

    def is_overtaken(limit_ms):
        wire.send(query | {"maxTimeMS": limit_ms})
        for i in range(5):
            assert things.update_one({"_id": i}, {"$inc": {"seen": 1}}).modified_count == 1
        is_running = select.select([wire.socket], [], [], 0)[0] == []
        assert wire.receive()["codeName"] == "MaxTimeMSExpired"
        return is_running

    assert_overtaken(is_overtaken)


def test_a_thousand_connections_each_get_their_answer(mongo_uri, things):
    count = 1000
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with ExitStack() as stack:
        database = things.database.name
        wires = [stack.enter_context(closing(Wire(mongo_uri, database))) for _ in range(count)]
        for i, wire in enumerate(wires):
            update = {"query": {"_id": 10 + i}, "update": {"by": i}, "upsert": True, "new": True}
            wire.send({"findAndModify": "things"} | update)
        assert [wire.receive()["value"]["by"] for wire in wires] == list(range(count))
