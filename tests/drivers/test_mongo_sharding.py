"""What drivers see of a sharded cluster. With --real, most tests also run on a real one."""

import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pymongo
import pytest
from bson import MaxKey
from pymongo import ReadPreference, WriteConcern
from pymongo.errors import OperationFailure
from pymongo.read_concern import ReadConcern
from pymongo.read_preferences import SecondaryPreferred
from sharded_cluster import sharded_cluster

from gemel_server import ROOT, GemelServer, on_engine
from waiting import eventually

CONFLICTING_OPERATION, NOT_IMPLEMENTED = 117, 238


@pytest.fixture(scope="module")
def router_uri(backend, tmp_path_factory):
    if backend == "real":
        programs = Path(os.environ["GEMEL_MONGODB_PROGRAMS"])
        with sharded_cluster(programs, tmp_path_factory.mktemp("shards")) as uri:
            yield uri
    else:
        with GemelServer("--temp", "--shards", 2, *on_engine(backend)) as server:
            yield server.mongo_uri


@pytest.fixture
def shop(router_uri):
    with pymongo.MongoClient(router_uri) as client:
        database = client[f"shop_{uuid.uuid4().hex[:12]}"]
        client.admin.command("enableSharding", database.name, primaryShard="shard1")
        yield database
        client.drop_database(database)


def move(collection, low, high, shard, key="_id"):
    def is_moved():
        bounds = {"min": {key: low}, "max": {key: high}}
        admin = collection.database.client.admin
        try:
            return admin.command("moveRange", collection.full_name, **bounds, toShard=shard)["ok"]
        except OperationFailure as error:
            # A real shard may still be tidying up after the last move.
            if error.code != CONFLICTING_OPERATION:
                raise
            return False

    eventually(is_moved)


def split_at(collection, middle):
    """Shards it by _id, with the keys from `middle` on shard2."""
    collection.database.client.admin.command(
        "shardCollection", collection.full_name, key={"_id": 1}
    )
    move(collection, middle, MaxKey(), "shard2")
    return collection


def preferring(collection, preference):
    return collection.with_options(read_preference=preference)


def code_of(attempt):
    with pytest.raises(OperationFailure) as raised:
        attempt()
    return raised.value.code


def test_a_cursor_outlives_the_move_of_its_chunk(shop):
    orders = split_at(shop.orders, 500)
    orders.insert_many({"_id": number} for number in range(1000))
    cursor = orders.find().sort("_id").batch_size(10)
    seen = [next(cursor)["_id"]]
    move(orders, 200, 500, "shard2")
    assert seen + [order["_id"] for order in cursor] == list(range(1000))
    assert orders.count_documents({}) == 1000


def test_a_snapshot_never_sees_half_a_transfer(shop):
    accounts = split_at(shop.accounts, 2)
    accounts.insert_many([{"_id": 1, "money": 50}, {"_id": 2, "money": 50}])

    def transfer(session):
        accounts.update_one({"_id": 1}, {"$inc": {"money": -1}}, session=session)
        accounts.update_one({"_id": 2}, {"$inc": {"money": 1}}, session=session)

    def total(session):
        return sum(accounts.find_one({"_id": one}, session=session)["money"] for one in (1, 2))

    def keep_transferring():
        with shop.client.start_session() as session:
            for _ in range(30):
                session.with_transaction(transfer)

    with ThreadPoolExecutor(1) as pool, shop.client.start_session() as session:
        writer = pool.submit(keep_transferring)
        totals = {session.with_transaction(total, ReadConcern("snapshot")) for _ in range(30)}
    writer.result()
    assert totals == {100}
    assert [account["money"] for account in accounts.find().sort("_id")] == [20, 80]


def test_a_change_stream_keeps_order_and_hides_a_migration(shop):
    orders = split_at(shop.orders, 10)
    written = [11, 1, 12, 13, 2, 3, 14]
    with orders.watch() as stream:
        for number in written:
            orders.insert_one({"_id": number})
        move(orders, 2, 10, "shard2")
        orders.delete_one({"_id": 2})
        orders.drop()
        events = list(stream)
    kinds = ["insert"] * len(written) + ["delete", "drop", "invalidate"]
    assert [event["operationType"] for event in events] == kinds
    assert [event["documentKey"]["_id"] for event in events[:-2]] == [*written, 2]
    with orders.watch(resume_after=events[2]["_id"]) as stream:
        assert [event["_id"] for event in stream] == [event["_id"] for event in events[3:]]


def test_an_update_is_looked_up_where_its_document_is_now(shop):
    orders = split_at(shop.orders, 10)
    orders.insert_one({"_id": 2, "total": 1})
    updates = [{"$match": {"operationType": "update"}}]
    with orders.watch(updates, full_document="updateLookup") as stream:
        start = stream.resume_token
    orders.update_one({"_id": 2}, {"$set": {"total": 2}})
    move(orders, 2, 10, "shard2")
    orders.update_one({"_id": 2}, {"$set": {"total": 3}})
    with orders.watch(updates, full_document="updateLookup", resume_after=start) as stream:
        assert next(stream)["fullDocument"] == {"_id": 2, "total": 3}


def test_later_stages_see_the_document_that_was_looked_up(shop):
    orders = split_at(shop.orders, 10)
    orders.insert_many([{"_id": 2, "total": 1}, {"_id": 3, "total": 1}, {"_id": 12, "total": 1}])
    stages = [
        {"$match": {"fullDocument.total": {"$gte": 5}}},
        {"$project": {"order": "$fullDocument"}},
    ]
    with orders.watch(stages, full_document="updateLookup") as stream:
        start = stream.resume_token
    for number, total in [(3, 2), (2, 5), (12, 6)]:
        orders.update_one({"_id": number}, {"$set": {"total": total}})
    move(orders, 2, 10, "shard2")
    with orders.watch(stages, full_document="updateLookup", resume_after=start) as stream:
        found = [next(stream)["order"] for _ in range(2)]
    assert found == [{"_id": 2, "total": 5}, {"_id": 12, "total": 6}]
    assert code_of(lambda: orders.watch([{"$limit": 1}], full_document="updateLookup")) == 20


def test_an_update_takes_its_document_to_another_shard(shop):
    people = shop.people
    shop.client.admin.command("shardCollection", people.full_name, key={"age": 1})
    move(people, 18, MaxKey(), "shard2", key="age")
    people.insert_many([{"_id": "ann", "age": 17}, {"_id": "bob", "age": 17}])
    with people.watch() as stream:
        for years in (1, -1, 1):
            assert people.update_one({"_id": "ann"}, {"$inc": {"age": years}}).modified_count == 1
        # Each shard stamps its half of a move by its own clock, so either may come first.
        moves = [{next(stream)["operationType"] for _ in range(2)} for _ in range(3)]
        assert moves == [{"delete", "insert"}] * 3
    write = pymongo.UpdateOne({"_id": "bob"}, {"$inc": {"age": 1}}, namespace=people.full_name)
    assert shop.client.bulk_write([write]).modified_count == 1
    assert sorted(people.distinct("_id", {"age": 18})) == ["ann", "bob"]
    assert people.count_documents({}) == 2


def test_a_bulk_write_and_a_rename_reach_every_shard(shop):
    orders = split_at(shop.orders, 10)
    name = orders.full_name
    result = shop.client.bulk_write(
        [
            pymongo.InsertOne({"_id": 1}, namespace=name),
            pymongo.UpdateOne({"_id": 11}, {"$set": {"n": 1}}, upsert=True, namespace=name),
            pymongo.UpdateMany({}, {"$inc": {"n": 1}}, namespace=name),
        ]
    )
    assert (result.inserted_count, result.upserted_count, result.modified_count) == (1, 1, 2)
    orders.rename("sales")
    assert list(shop.sales.find().sort("_id")) == [{"_id": 1, "n": 1}, {"_id": 11, "n": 2}]
    assert shop.list_collection_names() == ["sales"]


def test_every_shard_has_the_same_variables(shop):
    orders = split_at(shop.orders, 10)
    orders.insert_many([{"_id": 1}, {"_id": 11}])
    let = {"lot": {"$rand": {}}, "text": {"$literal": "$_id"}, "gone": "$$REMOVE"}
    fields = {"lot": "$$lot", "text": "$$text", "gone": "$$gone"}

    orders.update_many({}, [{"$set": fields}], let=let)
    first, second = orders.find({}, {"_id": 0})
    assert first == second == {"lot": first["lot"], "text": "$_id"}

    first, second = orders.find({}, {"_id": 0, **fields}, let=let)
    assert first == second

    on_shards_and_router = [
        {"$group": {"_id": "$$lot", "n": {"$sum": 1}}},
        {"$project": {"_id": 0, "n": 1, "is_same": {"$eq": ["$_id", "$$lot"]}}},
    ]
    assert list(orders.aggregate(on_shards_and_router, let=let)) == [{"n": 2, "is_same": True}]


def test_explain_names_the_shards(shop):
    orders = split_at(shop.orders, 10)

    def shards(query):
        plan = orders.find(query).explain()["queryPlanner"]["winningPlan"]
        return sorted(shard["shardName"] for shard in plan["shards"])

    assert (shards({"_id": 11}), shards({"total": 1})) == (["shard2"], ["shard1", "shard2"])
    pipeline = [{"$group": {"_id": "$day", "n": {"$sum": 1}}}]
    explained = shop.command("explain", {"aggregate": "orders", "pipeline": pipeline, "cursor": {}})
    assert sorted(explained["shards"]) == ["shard1", "shard2"]
    assert "$group" in explained["splitPipeline"]["shardsPart"][0]


@pytest.mark.skipif("not config.getoption('real')", reason="runs with --real")
def test_mongosh(router_uri, shop, mongosh):
    script = ROOT / "tests/drivers/mongosh/sharding_check.js"
    printed = mongosh(router_uri, script, DATABASE=shop.name)
    for expected in (f"'{shop.name}.orders'", "{ shard: 'shard2', nChunks: 1 }", "balancer: false"):
        assert expected in printed


@pytest.fixture
def cluster():
    with (
        GemelServer("--temp", "--shards", 2) as server,
        pymongo.MongoClient(server.mongo_uri) as client,
    ):
        yield server, client.shop


def test_a_write_of_many_changes_each_document_once_while_chunks_move(cluster):
    """MongoDB does not promise this."""
    _, shop = cluster
    orders = split_at(shop.orders, 100)
    orders.insert_many({"_id": number, "n": 0} for number in range(200))

    def keep_moving():
        for turn in range(20):
            move(orders, 50, 100, ("shard2", "shard1")[turn % 2])

    rounds = 0
    with ThreadPoolExecutor(1) as pool:
        mover = pool.submit(keep_moving)
        while not mover.done():
            assert orders.update_many({}, {"$inc": {"n": 1}}).modified_count == 200
            rounds += 1
    mover.result()
    assert [order["n"] for order in orders.find()] == [rounds] * 200


def test_what_is_not_supported_fails_by_name(cluster):
    _, shop = cluster
    orders = split_at(shop.orders, 10)
    orders.insert_one({"_id": 1})
    with shop.client.start_session(snapshot=True) as session:
        assert code_of(lambda: orders.find_one(session=session)) == NOT_IMPLEMENTED


def test_a_shard_of_one_member_has_no_secondary(cluster):
    _, shop = cluster
    shop.orders.insert_one({"_id": 1})
    assert preferring(shop.orders, ReadPreference.SECONDARY_PREFERRED).find_one() == {"_id": 1}
    assert code_of(preferring(shop.orders, ReadPreference.SECONDARY).find_one) == 133


@pytest.fixture
def replicated(tmp_path):
    """Each shard has three members, and orders from 100 on are on shard2."""
    (tmp_path / "shards.txt").write_text("shards 2 members=3")
    with (
        GemelServer("--temp", "--shards", tmp_path / "shards.txt") as server,
        pymongo.MongoClient(server.mongo_uri) as client,
    ):
        everywhere = client.shop.get_collection("orders", write_concern=WriteConcern(w=3))
        orders = split_at(everywhere, 100)
        orders.insert_many({"_id": number} for number in range(400))
        yield server, orders


def test_a_read_goes_to_the_members_that_it_prefers(replicated):
    server, orders = replicated
    for member in ("shard1b", "shard1c", "shard2b", "shard2c"):
        server.ctl("lag", member, "1h")
    orders.with_options(write_concern=WriteConcern(w=1)).insert_many([{"_id": -1}, {"_id": 400}])
    for preference, counts in [
        (ReadPreference.PRIMARY, {402}),
        (ReadPreference.PRIMARY_PREFERRED, {402}),
        (ReadPreference.SECONDARY, {400}),
        (ReadPreference.SECONDARY_PREFERRED, {400}),
        (SecondaryPreferred(tag_sets=[{"disk": "ssd"}]), {402}),
    ]:
        read = preferring(orders, preference)
        assert {len(list(read.find().sort("_id"))), read.count_documents({})} == counts
    nearest = preferring(orders, ReadPreference.NEAREST)
    assert {nearest.count_documents({"_id": 400}) for _ in range(60)} == {0, 1}

    server.ctl("advance", "200s")
    orders.with_options(write_concern=WriteConcern(w=1)).insert_one({"_id": 401})
    fresh = preferring(orders, SecondaryPreferred(max_staleness=90))
    eventually(lambda: fresh.find_one({"_id": 401}))


def test_a_session_reads_its_own_writes_from_secondaries(replicated):
    _, orders = replicated
    secondaries = preferring(orders, ReadPreference.SECONDARY)
    with orders.database.client.start_session() as session, pymongo.timeout(60):
        # If each read waited for the idle shard's next entry, these would take minutes.
        for number in range(400, 420):
            orders.insert_one({"_id": number}, session=session)
            assert secondaries.count_documents({}, session=session) == number + 1


def test_a_cursor_on_a_secondary_fails_rather_than_miss_a_chunk(replicated):
    _, orders = replicated
    secondaries = preferring(orders, ReadPreference.SECONDARY)
    cursor = secondaries.find({"_id": {"$lt": 100}}).batch_size(10)
    next(cursor)
    move(orders, 50, 100, "shard2")
    assert code_of(lambda: list(cursor)) == 175
    assert secondaries.count_documents({}) == 400


def test_a_commit_on_two_shards_reports_a_concern_that_is_not_met(replicated):
    _, orders = replicated
    with orders.database.client.start_session() as session:
        session.start_transaction(write_concern=WriteConcern(w=4))
        orders.delete_many({}, session=session)
        assert code_of(session.commit_transaction) == 100
    assert orders.count_documents({}) == 0


def test_reset_and_restore_take_the_chunks_along(cluster):
    server, shop = cluster
    orders = split_at(shop.orders, 2)
    orders.insert_many({"_id": number} for number in range(5))
    server.ctl("snapshot", "five")
    server.ctl("reset")
    assert orders.count_documents({}) == shop.client.config.chunks.count_documents({}) == 0
    server.ctl("restore", "five")
    assert orders.count_documents({}) == 5
    assert "shard1 2, shard2 3" in server.ctl("spread", "shop.orders")


def test_a_folder_keeps_its_shards(tmp_path):
    with (
        GemelServer("--dir", tmp_path / "data", "--shards", 2) as server,
        pymongo.MongoClient(server.mongo_uri) as client,
    ):
        orders = split_at(client.shop.orders, 2)
        orders.insert_many({"_id": number} for number in range(5))
        server.ctl("add-shard")
        server.ctl("remove-shard", "shard2")
    with (
        GemelServer("--dir", tmp_path / "data") as server,
        pymongo.MongoClient(server.mongo_uri) as client,
    ):
        shards = client.admin.command("listShards")["shards"]
        assert [shard["_id"] for shard in shards] == ["shard1", "shard3"]
        assert client.shop.orders.count_documents({}) == 5
        assert "shard1 2, shard2 0, shard3 3" in server.ctl("spread", "shop.orders")
