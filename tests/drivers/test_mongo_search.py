"""Text and geospatial search on more documents than fit in one batch or one cell."""

import math
import random
import uuid

import pymongo
import pytest

COUNT = 3000
SCORE = {"$meta": "textScore"}


@pytest.fixture
def places(mongo_uri):
    """Points that crowd around the origin, each with a few words."""
    chance = random.Random(1)
    words = ["inn", "mill", "ford", "bridge", "abbey"]
    with pymongo.MongoClient(mongo_uri, directConnection=True) as client:
        database = client[f"scratch_{uuid.uuid4().hex[:12]}"]
        database.places.insert_many(
            {
                "_id": number,
                "at": [chance.gauss(0, 10 ** -(number % 4)) for _ in "xy"],
                "name": " ".join(chance.choices(words, k=1 + number % 6)),
            }
            for number in range(COUNT)
        )
        yield database.places
        client.drop_database(database)


def explain(cursor):
    return cursor.explain()["executionStats"]


def test_near_gives_every_document_in_order(places):
    places.create_index([("at", "2d")])
    center = [0.01, -0.02]
    expected = sorted(places.find(), key=lambda place: math.dist(place["at"], center))
    assert list(places.find({"at": {"$near": center}}, batch_size=70)) == expected


def test_near_with_a_limit_reads_little(places):
    places.create_index([("at", "2dsphere")])
    stats = explain(places.find({"at": {"$nearSphere": [0.5, 0.5]}}).limit(5))
    assert "GEO_NEAR_2DSPHERE" in str(stats["executionStages"])
    assert stats["nReturned"] == 5
    assert stats["totalKeysExamined"] < COUNT / 5


@pytest.mark.parametrize("kind", ["2d", "2dsphere"])
def test_an_index_finds_what_a_scan_finds(places, kind):
    within = {"at": {"$geoWithin": {"$centerSphere": [[0.05, 0.05], math.radians(0.07)]}}}
    scanned = sorted(place["_id"] for place in places.find(within))
    places.create_index([("at", kind)])
    assert len(scanned) > COUNT / 10
    assert sorted(place["_id"] for place in places.find(within)) == scanned
    assert "IXSCAN" in str(explain(places.find(within))["executionStages"])


def test_an_update_that_moves_documents_outwards_meets_each_once(places):
    places.create_index([("at", "2d")])
    result = places.update_many({"at": {"$near": [0, 0]}}, {"$inc": {"at.0": 20}})
    assert result.modified_count == COUNT
    assert places.count_documents({"at.0": {"$gt": 30}}) == 0


@pytest.mark.parametrize("search", ["mills", "mills bridges"])
def test_text_search_ranks_every_match(places, search):
    places.create_index([("name", "text")])
    stems = {word[:-1] for word in search.split()}
    expected = [place["_id"] for place in places.find() if stems & set(place["name"].split())]
    query = places.find({"$text": {"$search": search}}, {"score": SCORE}, batch_size=70)
    found = list(query.sort([("score", SCORE)]))
    scores = [place["score"] for place in found]
    assert sorted(place["_id"] for place in found) == expected
    assert scores == sorted(scores, reverse=True)
