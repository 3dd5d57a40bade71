"""The documents in the kept folders. Only add to this, and under a new format's number."""

import datetime
import re
import uuid

import gridfs
import pymongo
import pytest
from bson import Binary, Code, DBRef, Decimal128, Int64, MaxKey, MinKey, ObjectId, Regex, Timestamp
from bson import encode as to_bson

VALUES = [
    MinKey(),
    None,
    float("-inf"),
    -7,
    1.5,
    Decimal128("2.50"),
    Int64(2**40),
    "long " * 400,
    "text with ü and \0",
    DBRef("elsewhere", 1),
    {"inner": {"deeper": [1, "two"]}},
    [[1]],
    b"\x00\xff",
    Binary.from_uuid(uuid.UUID(int=1)),
    ObjectId("65a000000000000000000001"),
    True,
    datetime.datetime(2024, 1, 31, 12),
    Timestamp(1, 2),
    Regex("^a", re.IGNORECASE),
    Code("f()"),
    Code("g(x)", {"x": 1}),
    MaxKey(),
]
# In the order in which MongoDB sorts their values.
TYPES = [{"_id": number, "value": value} for number, value in enumerate(VALUES)]

PLACES = [
    {
        "_id": n,
        "code": f"c{n}",
        "name": ["Ada", "ada", "Bob"][n % 3],
        "tags": [n % 4, 10 + n % 5],
        "about": ["running dogs", "sleeping cats"][n % 2],
        "point": {"type": "Point", "coordinates": [n, n / 2]},
        "flat": [n, n],
        "seen": datetime.datetime(2200, 1, 1 + n),
        "extra": {f"field{n % 2}": n},
    }
    | ({"rare": n} if n < 3 else {})
    for n in range(20)
]
CASELESS = {"locale": "en", "strength": 2}
SPHERE = {"$geoWithin": {"$centerSphere": [[0, 0], 0.03]}}

# By name: the first format to have it, its key, its options, a query, and the ids that match.
INDEXES = {
    "unique": (1, [("code", 1)], {"unique": True}, {"code": "c7"}, [7]),
    "compound": (1, [("name", 1), ("tags", -1)], {}, {"name": "Bob", "tags": 2}, [2, 14]),
    "sparse": (1, [("rare", 1)], {"sparse": True}, {"rare": {"$gte": 1}}, [1, 2]),
    "partial": (
        1,
        [("tags", 1)],
        {"partialFilterExpression": {"name": "Ada"}},
        {"name": "Ada", "tags": 3},
        [3, 15],
    ),
    "ttl": (1, [("seen", 1)], {"expireAfterSeconds": 60}, {"seen": PLACES[4]["seen"]}, [4]),
    "hashed": (1, [("code", "hashed")], {}, {"code": "c9"}, [9]),
    "collated": (
        1,
        [("name", 1)],
        {"collation": CASELESS},
        {"name": "ADA", "_id": {"$lt": 4}},
        [0, 1, 3],
    ),
    "text": (1, [("about", "text")], {}, {"$text": {"$search": "run"}}, list(range(0, 20, 2))),
    "sphere": (1, [("point", "2dsphere")], {}, {"point": SPHERE}, [0, 1]),
    "flat": (1, [("flat", "2d")], {}, {"flat": {"$geoWithin": {"$box": [[2, 2], [3, 3]]}}}, [2, 3]),
    "wildcard": (2, [("extra.$**", 1)], {}, {"extra.field1": 5}, [5]),
}
COMPRESSORS = ["snappy", "zlib", "zstd"]
FILE = b"a file in several chunks " * 400
MEASUREMENTS = [{"at": datetime.datetime(2024, 1, 1, n), "where": n % 2, "n": n} for n in range(6)]


def write(database, version, flush):
    database.types.create_index("value")
    database.types.insert_many(TYPES[::-1])
    database.places.insert_many([*PLACES[:10], {"_id": "deleted"}])
    for name, (since, key, options, _, _) in INDEXES.items():
        if since <= version:
            database.places.create_index(key, name=name, **options)
    database.dropped.insert_many(PLACES)
    flush()

    database.dropped.drop()
    database.places.insert_many(PLACES[10:])
    database.places.delete_one({"_id": "deleted"})
    gridfs.GridFS(database).put(FILE, _id="file", chunk_size=3_000)
    for name in COMPRESSORS:
        engine = {"wiredTiger": {"configString": f"block_compressor={name}"}}
        database.create_collection(name, storageEngine=engine).insert_many(PLACES[:2])
    if version < 2:
        return
    capped = database.create_collection("capped", capped=True, size=10_000, max=3)
    for n in range(5):
        capped.insert_one({"_id": n})
    database.create_collection("validated", validator={"n": {"$gt": 0}})
    database.create_collection("bobs", viewOn="places", pipeline=[{"$match": {"name": "Bob"}}])
    series = {"timeField": "at", "metaField": "where"}
    measured = database.create_collection("measured", timeseries=series)
    measured.insert_many(dict(measurement) for measurement in MEASUREMENTS)


def verify(database, version):
    # As bytes, since Python takes 1 for 1.0.
    in_order = database.types.find().sort("value").hint("value_1")
    assert list(map(to_bson, in_order)) == list(map(to_bson, TYPES))
    assert list(database.places.find()) == PLACES
    assert "dropped" not in database.list_collection_names()
    for name, (since, _, options, query, ids) in INDEXES.items():
        if since <= version:
            found = database.places.find(query, collation=options.get("collation"))
            if name != "text":
                found.hint(name)
            assert sorted(place["_id"] for place in found) == ids, name
    assert database.places.index_information()["ttl"]["expireAfterSeconds"] == 60
    with pytest.raises(pymongo.errors.DuplicateKeyError):
        database.places.insert_one({"code": "c1"})
    assert gridfs.GridFS(database).get("file").read() == FILE
    for name in COMPRESSORS:
        assert list(database[name].find()) == PLACES[:2]
    if version < 2:
        return
    assert [entry["_id"] for entry in database.capped.find()] == [2, 3, 4]
    assert database.capped.options()["max"] == 3
    with pytest.raises(pymongo.errors.WriteError):
        database.validated.insert_one({"n": 0})
    assert list(database.bobs.find().sort("_id")) == PLACES[2::3]
    assert list(database.measured.find({}, {"_id": 0}).sort("at")) == MEASUREMENTS
