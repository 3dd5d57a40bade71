"""Transactions, retries, change streams and fail points through PyMongo with a plain URI."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import pymongo
import pytest
from pymongo import CursorType, errors

from waiting import assert_overtaken

SHUTDOWN_IN_PROGRESS = 91
WRITE_CONFLICT = 112


@pytest.fixture
def name():
    return f"scratch_{uuid.uuid4().hex[:12]}"


@pytest.fixture
def client(mongo_uri, name):
    with pymongo.MongoClient(mongo_uri, appname=name, heartbeatFrequencyMS=500) as connected:
        yield connected
        connected.drop_database(name)


@pytest.fixture
def things(client, name):
    collection = client[name].things
    collection.insert_one({"_id": 1, "n": 0})
    return collection


@pytest.fixture
def failing(client, name):
    """Sets a fail point that strikes only this test's client."""

    @contextmanager
    def fail(command, mode=None, **data):
        data |= {"failCommands": [command], "appName": name}
        mode = mode or {"times": 1}
        client.admin.command("configureFailPoint", "failCommand", mode=mode, data=data)
        try:
            yield
        finally:
            client.admin.command("configureFailPoint", "failCommand", mode="off")

    return fail


def increment(things, session=None, by=1):
    return things.update_one({"_id": 1}, {"$inc": {"n": by}}, session=session)


def test_with_transaction_retries_conflicts_until_all_have_counted(client, things):
    def read_then_write(session):
        n = things.find_one(session=session)["n"]
        things.update_one({}, {"$set": {"n": n + 1}}, session=session)

    def count_ten(_):
        with client.start_session() as session:
            for _ in range(10):
                session.with_transaction(read_then_write)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count_ten, range(4)))
    assert things.find_one()["n"] == 40


def test_a_plain_write_waits_for_a_transaction(client, things):
    with client.start_session() as session, ThreadPoolExecutor(1) as pool:
        with session.start_transaction():
            increment(things, session, by=10)
            with pytest.raises(errors.ExecutionTimeout):
                things.find_one_and_update({}, {"$inc": {"n": 100}}, maxTimeMS=50)
            plain = pool.submit(increment, things)
            with pytest.raises(TimeoutError):
                plain.result(timeout=0.1)
        assert plain.result(timeout=30).modified_count == 1
    assert things.find_one()["n"] == 11


def test_one_session_can_follow_another_and_a_snapshot_stands_still(client, things):
    with client.start_session() as writer, client.start_session() as reader:
        increment(things, writer)
        reader.advance_cluster_time(writer.cluster_time)
        reader.advance_operation_time(writer.operation_time)
        assert things.find_one(session=reader)["n"] == 1
    with client.start_session(snapshot=True) as snapshot:
        assert things.find_one(session=snapshot)["n"] == 1
        increment(things)
        assert things.find_one(session=snapshot)["n"] == 1


@pytest.mark.parametrize(
    "fault",
    [
        {"closeConnection": True},
        {"errorCode": SHUTDOWN_IN_PROGRESS},
        # This one strikes after the write, so the retry must not repeat it.
        {"writeConcernError": {"code": SHUTDOWN_IN_PROGRESS, "errmsg": "going down"}},
    ],
    ids=lambda fault: next(iter(fault)),
)
def test_a_write_and_a_commit_are_retried_and_applied_once(client, things, failing, fault):
    with failing("update", **fault):
        assert increment(things).modified_count == 1
    with (
        failing("commitTransaction", **fault),
        client.start_session() as session,
        session.start_transaction(),
    ):
        increment(things, session)
    assert things.find_one()["n"] == 2


def test_a_fail_point_follows_its_mode_and_gives_its_labels(client, things, failing):
    with failing("find", {"skip": 1}, errorCode=2, errorLabels=["Mine"]):
        things.find_one()
        for _ in range(2):
            with pytest.raises(errors.OperationFailure) as failure:
                things.find_one()
            assert (failure.value.code, failure.value.has_error_label("Mine")) == (2, True)

    with failing("update", errorCode=WRITE_CONFLICT), client.start_session() as session:
        attempts = []
        session.with_transaction(lambda _: (attempts.append(1), increment(things, session)))
    assert (len(attempts), things.find_one()["n"]) == (2, 1)


def test_a_fail_point_delays_only_its_own_connection(things, failing):
    def is_overtaken(delay_ms):
        blocking = failing("count", blockConnection=True, blockTimeMS=delay_ms)
        with blocking, ThreadPoolExecutor(1) as pool:
            slow = pool.submit(things.estimated_document_count)
            wait([slow], timeout=0.1)  # So that it has arrived.
            assert things.find_one()["n"] == 0
            is_held = not slow.done()
            assert slow.result() == 1
        return is_held

    assert_overtaken(is_overtaken)


def test_a_waiting_stream_wakes_and_resumes_by_itself(things, failing):
    an_hour = 3_600_000  # So only being woken can end the wait.
    with things.watch(full_document="updateLookup", max_await_time_ms=an_hour) as stream:
        threading.Timer(0.1, increment, [things]).start()
        assert next(stream)["fullDocument"] == {"_id": 1, "n": 1}
        things.delete_one({})
        with failing("getMore", closeConnection=True):
            assert next(stream)["operationType"] == "delete"


def test_a_capped_collection_is_a_queue(client, name):
    queue = client[name].create_collection("queue", capped=True, size=100_000)
    queue.insert_one({"_id": 0})
    with queue.find(cursor_type=CursorType.TAILABLE_AWAIT).max_await_time_ms(3_600_000) as cursor:
        assert next(cursor) == {"_id": 0}
        threading.Timer(0.1, queue.insert_one, [{"_id": 1}]).start()
        assert next(cursor) == {"_id": 1}


def test_the_oplog_can_be_read_and_applied(client, things):
    things.update_one({}, {"$inc": {"n": 1}, "$push": {"r": {"a": 1}}})
    things.update_one({}, {"$set": {"r.0.b": 2}, "$unset": {"n": 1}})
    entries = client.local["oplog.rs"].find({"ns": things.full_name})
    copy = things.database.create_collection("copy")
    operations = [
        {"ns": copy.full_name} | {key: entry[key] for key in ("op", "o", "o2") if key in entry}
        for entry in entries
    ]
    assert operations[1]["o"] == {"$v": 2, "diff": {"u": {"n": 1}, "i": {"r": [{"a": 1}]}}}
    for _ in range(2):
        assert client.admin.command("applyOps", operations)["applied"] == 3
        assert copy.find_one() == {"_id": 1, "r": [{"a": 1, "b": 2}]}
