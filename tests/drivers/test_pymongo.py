"""PyMongo with a plain URI, doing what applications do. With --real, MongoDB must pass too."""

import asyncio
import datetime
import re
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import bson
import pymongo
import pytest
from pymongo import DeleteOne, InsertOne, ReplaceOne, ReturnDocument, UpdateMany, errors

MEGABYTE = 1 << 20


@pytest.fixture(scope="module")
def client(mongo_uri):
    with pymongo.MongoClient(mongo_uri, uuidRepresentation="standard", tz_aware=True) as connected:
        yield connected


@pytest.fixture
def things(client):
    """An empty collection in a database of its own."""
    database = client[f"scratch_{uuid.uuid4().hex[:12]}"]
    yield database.things
    client.drop_database(database)


def nested(levels):
    document = {}
    for _ in range(levels):
        document = {"a": document}
    return document


def test_every_python_type_comes_back(things):
    document = {
        "int": 1,
        "long": bson.Int64(2),
        "float": 0.5,
        "decimal": bson.Decimal128("1.10"),
        "text": "é\0",
        "bytes": b"\0\xff",
        "uuid": uuid.uuid4(),
        "when": datetime.datetime(2024, 1, 31, tzinfo=datetime.UTC),
        "nested": {"list": [None, True, {}]},
    }
    things.insert_one(document)
    assert things.find_one(document["_id"]) == document


def test_everyday_reads_and_writes(things):
    things.insert_many({"_id": i, "name": f"n{i}", "tags": [i % 2, 7]} for i in range(10))
    assert things.update_many({"tags": 1}, {"$inc": {"odd": 1}}).modified_count == 5
    assert things.update_one({"_id": 10}, {"$push": {"tags": 8}}, upsert=True).upserted_id == 10
    assert things.replace_one({"_id": 0}, {"name": "zero"}).modified_count == 1
    assert things.delete_many({"name": re.compile("^n[89]")}).deleted_count == 2

    page = things.find({"odd": 1}, {"_id": 1}).sort("name", -1).skip(1).limit(2)
    assert list(page) == [{"_id": 5}, {"_id": 3}]
    assert things.count_documents({"tags": 7}) == 7
    assert things.estimated_document_count() == 9
    assert things.distinct("tags") == [0, 1, 7, 8]
    after = things.find_one_and_update(
        {"_id": 10}, {"$unset": {"tags": 1}}, return_document=ReturnDocument.AFTER
    )
    assert after == {"_id": 10}


def test_a_cursor_spans_batches_and_can_be_closed(things):
    things.insert_many({"_id": i} for i in range(1000))
    assert [found["_id"] for found in things.find(batch_size=64)] == list(range(1000))

    cursor = things.find(batch_size=2)
    next(cursor)
    cursor_id = bson.Int64(cursor.cursor_id)
    cursor.close()
    with pytest.raises(errors.CursorNotFound):
        things.database.command("getMore", cursor_id, collection=things.name)


def test_a_bulk_write_reports_each_failure(things):
    writes = [
        InsertOne({"_id": 1}),
        InsertOne({"_id": 1}),
        ReplaceOne({"_id": 2}, {"a": 1}, upsert=True),
        UpdateMany({}, {"$set": {"b": 1}}),
        DeleteOne({"_id": 1}),
    ]
    with pytest.raises(errors.BulkWriteError) as failure:
        things.bulk_write(writes, ordered=False)
    details = failure.value.details
    assert [(error["index"], error["code"]) for error in details["writeErrors"]] == [(1, 11000)]
    assert list(things.find()) == [{"_id": 2, "a": 1, "b": 1}]


def test_a_client_bulk_write_spans_collections(client, things):
    others = things.database.others
    result = client.bulk_write(
        [
            InsertOne({"_id": 1}, namespace=things.full_name),
            ReplaceOne({"_id": 2}, {}, upsert=True, namespace=others.full_name),
        ],
        verbose_results=True,
    )
    assert (result.inserted_count, result.update_results[1].upserted_id) == (1, 2)


def test_a_unique_index_names_itself_and_the_key(things):
    things.create_index([("email", 1), ("site", -1)], unique=True)
    things.insert_one({"email": "a@example.com", "site": 1})
    message = 'index: email_1_site_-1 dup key: { email: "a@example.com", site: 1 }'
    with pytest.raises(errors.DuplicateKeyError, match=re.escape(message)):
        things.insert_one({"email": "a@example.com", "site": 1})
    assert list(things.index_information()) == ["_id_", "email_1_site_-1"]


def test_long_indexed_values_sort_and_stay_unique(things):
    things.create_index("text", unique=True)
    things.insert_many({"_id": i, "text": "x" * 5000 + str(i)} for i in (2, 3, 1))
    assert [found["_id"] for found in things.find().sort("text", -1)] == [3, 2, 1]
    with pytest.raises(errors.DuplicateKeyError):
        things.insert_one({"text": "x" * 5000 + "2"})


def test_large_documents_fill_several_messages_and_batches(things):
    things.insert_many({"_id": i, "data": bytes([i]) * (9 * MEGABYTE)} for i in range(6))
    assert [found["data"][-1] for found in things.find()] == list(range(6))
    with pytest.raises(errors.WriteError) as failure:
        things.update_one({"_id": 0}, {"$set": {"more": bytes(8 * MEGABYTE)}})
    assert failure.value.code == 10334


def test_nesting_is_limited(things):
    things.insert_one(nested(180))
    with pytest.raises(errors.WriteError) as too_deep_to_store:
        things.insert_one(nested(181))
    with pytest.raises(errors.OperationFailure) as too_deep_to_read:
        things.find_one(nested(200))
    assert too_deep_to_store.value.code == too_deep_to_read.value.code == 15


def test_an_unacknowledged_write_gets_no_reply(mongo_uri, things):
    with pymongo.MongoClient(mongo_uri, maxPoolSize=1, w=0) as hasty:
        same = hasty[things.database.name].things
        assert not same.insert_one({"_id": 1}).acknowledged
        assert same.find_one() == {"_id": 1}


def test_concurrent_increments_all_count(things):
    things.insert_one({"_id": 1, "n": 0})
    together = threading.Barrier(8)

    def take_numbers(_):
        together.wait()
        return [things.find_one_and_update({}, {"$inc": {"n": 1}})["n"] for _ in range(50)]

    with ThreadPoolExecutor(8) as pool:
        taken = [number for numbers in pool.map(take_numbers, range(8)) for number in numbers]
    assert sorted(taken) == list(range(400))


def test_listing_renaming_and_dropping(client, things):
    database = things.database
    things.insert_one({})
    things.rename("stuff")
    assert database.list_collection_names() == ["stuff"]
    assert database.name in client.list_database_names()
    client.drop_database(database)
    assert database.name not in client.list_database_names()


def test_the_asynchronous_client(mongo_uri, things):
    async def insert_and_read():
        async with pymongo.AsyncMongoClient(mongo_uri) as connected:
            same = connected[things.database.name].things
            await asyncio.gather(*(same.insert_one({"_id": i}) for i in range(5)))
            return await same.distinct("_id")

    assert asyncio.run(insert_and_read()) == list(range(5))


def test_a_lookup_that_is_unwound_has_no_limit_on_its_matches(things):
    parts = things.database.parts
    parts.insert_many({"_id": n, "of": 1, "text": "x" * MEGABYTE} for n in range(110))
    parts.insert_one({"_id": 110, "of": 3})
    things.insert_many({"_id": n} for n in (1, 2, 3))
    unwind = {"path": "$part", "includeArrayIndex": "at", "preserveNullAndEmptyArrays": True}
    rows = things.aggregate(
        [
            {"$lookup": {"from": "parts", "localField": "_id", "foreignField": "of", "as": "part"}},
            {"$unwind": unwind},
            {"$project": {"at": 1, "part": "$part._id"}},
        ]
    )
    assert list(rows) == [
        *({"_id": 1, "at": n, "part": n} for n in range(110)),
        {"_id": 2, "at": None},
        {"_id": 3, "at": 0, "part": 110},
    ]
