"""MongoDB's command-line tools. They run only with --real, after `scripts/setup drivers`."""

import datetime
import json
import os
import random
import subprocess

import bson
import pymongo
import pytest

from clients import BUILT

TOOLS = BUILT / "mongo-tools/bin"
START = datetime.datetime(2024, 1, 1)

pytestmark = pytest.mark.skipif("not config.getoption('real')", reason="runs with --real")


def run(tool, uri, *arguments, **options):
    command = [TOOLS / tool, "--uri", uri, *arguments]
    done = subprocess.run(command, capture_output=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def test_import_and_export(mongo_uri, database):
    where = [mongo_uri, "--db", database.name, "--collection", "people"]
    table = b"_id,name,home.town\n1,Ada,London\n2,Zo\xc3\xab,Oslo\n"
    run(
        "mongoimport", *where, "--type=csv", "--headerline", "--maintainInsertionOrder", input=table
    )
    run("mongoimport", *where, "--mode=merge", input=b'{"_id": 2, "n": {"$numberLong": "5"}}')

    assert run("mongoexport", *where, "--type=csv", "--fields=_id,name,home.town") == table
    exported = run("mongoexport", *where, "--jsonFormat=canonical", '--query={"n": 5}')
    assert json.loads(exported)["n"] == {"$numberLong": "5"}


def test_files(mongo_uri, database, tmp_path):
    where = [mongo_uri, "--db", database.name]
    content = random.Random(1).randbytes(3_000_000)
    (tmp_path / "in").write_bytes(content)

    run("mongofiles", *where, "put", "song", "--local", tmp_path / "in")
    assert run("mongofiles", *where, "list") == b"song\t3000000\n"
    run("mongofiles", *where, "get", "song", "--local", tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == content
    run("mongofiles", *where, "delete", "song")
    assert database.fs.chunks.count_documents({}) == 0


def test_mongostat(mongo_uri):
    (row,) = json.loads(run("mongostat", mongo_uri, "--json", "--rowcount=1")).values()
    assert int(row["conn"]) > 0


def measurements(chance, count):
    """Runs of values that MongoDB compresses in each of its ways."""
    kinds = [
        lambda n: n * 3,
        lambda n: bson.Int64(chance.getrandbits(20) << chance.choice([0, 9, 30])),
        lambda n: round(chance.uniform(-50, 50), chance.choice([0, 1, 2, 4, 8])),
        lambda n: chance.random(),
        lambda n: 7,
        lambda n: chance.choice(["", "on", "off", "é", "\0a", "longer than sixteen bytes"]),
        lambda n: f"sensor-{n // 7}-x",
        lambda n: bson.Decimal128(f"{n}.{n % 7}"),
        lambda n: bson.ObjectId(f"{1700000000 + n:08x}0102030405{n * 5:06x}"),
        lambda n: bson.Timestamp(1700000000 + n, n % 3),
        lambda n: START + datetime.timedelta(days=n * n % 500),
        lambda n: n % 3 == 0,
        lambda n: n.to_bytes(3, "big"),
        lambda n: None,
        lambda n: {"x": n, "y": {"z": n / 4}, "e": {}} if n % 9 else {"x": n},
        lambda n: [n, {"a": str(n)}, [1.5]][: 1 + n // 40 % 3],
        lambda n: {} if n % 50 == 0 else {"a": [], "b": 1},
    ]
    for n in range(count):
        jitter = chance.randrange(2000) if n > count / 2 else 0
        time = START + datetime.timedelta(milliseconds=n * 1000 + jitter)
        source = n % 2
        values = {
            f"v{k}": kind(n) for k, kind in enumerate(kinds) if source or chance.random() < 0.8
        }
        yield {"t": time, "m": {"source": source}, "_id": n, **values}


def fill(database):
    database.create_collection(
        "people",
        validator={"$jsonSchema": {"required": ["name"]}},
        validationLevel="moderate",
        collation={"locale": "fr", "strength": 2},
    )
    database.people.insert_many(
        {"name": f"Zoë {n}", "n": bson.Int64(n), "at": [n % 90, 0.5], "born": START}
        for n in range(2500)
    )
    database.people.create_index("name", unique=True)
    database.people.create_index([("n", -1)], partialFilterExpression={"n": {"$gt": 5}})
    database.people.create_index("born", expireAfterSeconds=1_500_000_000, hidden=True)
    database.people.create_index([("at", "2dsphere")])
    database.create_collection("log", capped=True, size=4096, max=5)
    database.log.insert_many({"_id": -n, "line": "some words"} for n in range(8))
    database.log.create_index([("line", "text")])
    database.create_collection("few", viewOn="people", pipeline=[{"$match": {"n": {"$lt": 3}}}])
    series = {"timeField": "t", "metaField": "m", "granularity": "minutes"}
    database.create_collection("varied", timeseries=series, expireAfterSeconds=1_500_000_000)
    database.varied.insert_many(measurements(random.Random(1), 1200))
    database.varied.create_index([("v0", 1)])
    database.create_collection("plain", timeseries={"timeField": "t"})
    database.plain.insert_many(
        {"_id": n, "t": START + datetime.timedelta(seconds=n * 3), "v": n % 17} for n in range(3000)
    )


def exactly(document):
    """Its bytes, so that types count. Only the order of a measurement's fields is not fixed."""
    return bson.encode(dict(sorted(document.items())) if "t" in document else document)


def contents(database):
    described = {}
    for entry in database.list_collections(filter={"name": {"$not": {"$regex": "^system"}}}):
        collection = database[entry["name"]]
        documents = [exactly(document) for document in collection.find()]
        indexes = [] if entry["type"] == "view" else list(collection.list_indexes())
        described[entry["name"]] = (
            entry["options"],
            {index["name"]: dict(index) for index in indexes},
            documents if entry["options"].get("capped") else sorted(documents),
        )
    return described


def test_a_dump_goes_to_mongodb_and_back(backend, mongo_uri, database):
    if backend == "real":
        pytest.skip("the real server is the other side")
    real_uri = os.environ["GEMEL_MONGODB_URI"]
    where = ["--db", database.name, "--archive"]
    fill(database)
    original = contents(database)

    with pymongo.MongoClient(real_uri) as real:
        try:
            dump = run("mongodump", mongo_uri, *where)
            run("mongorestore", real_uri, "--archive", "--stopOnError", input=dump)
            assert contents(real[database.name]) == original
            # A bucket with untrue bounds would hide its measurements from a filter.
            assert real[database.name].plain.count_documents({"v": 16}) == 176

            # Measurements that MongoDB packs itself come back compressed.
            for series in database.varied, real[database.name].varied:
                series.insert_many(measurements(random.Random(2), 1200))
            original = contents(database)
            dump = run("mongodump", real_uri, *where)
        finally:
            real.drop_database(database.name)

    run("mongorestore", mongo_uri, "--archive", "--stopOnError", "--drop", input=dump)
    assert contents(database) == original
