"""pip install "gemel[drivers] @ git+ITS_GIT_URL" pytest, and then: pytest"""

from datetime import UTC, datetime

import pytest
from cassandra import ConsistencyLevel, WriteTimeout
from cassandra.query import SimpleStatement


def make_carts(cql, copies):
    replication = {"class": "SimpleStrategy", "replication_factor": copies}
    cql.execute(f"CREATE KEYSPACE shop WITH replication = {replication}")
    cql.execute("CREATE TABLE shop.carts (id int PRIMARY KEY, item text)")


@pytest.mark.parametrize("item", ["milk", "eggs", "tea"])
def test_each_test_starts_clean(gemel_mongo, item):
    gemel_mongo.shop.orders.insert_one({"item": item})
    assert gemel_mongo.shop.orders.distinct("item") == [item]


def test_a_script_can_filter(gemel_mongo):
    gemel_mongo.shop.orders.insert_many([{"total": 12}, {"total": 13}])
    assert gemel_mongo.shop.orders.find_one({"$where": "this.total % 2"})["total"] == 13


def test_a_login_expires_with_no_sleep(gemel_server):
    logins = gemel_server.mongo.shop.logins
    logins.create_index("at", expireAfterSeconds=3600)
    logins.insert_one({"at": datetime.now(UTC)})
    gemel_server.advance("2h")
    assert logins.count_documents({}) == 0


def test_a_write_times_out_on_command(gemel_server, gemel_cql):
    make_carts(gemel_cql, copies=1)
    gemel_server.fail("cql", "insert", on="shop.carts")
    with pytest.raises(WriteTimeout):
        gemel_cql.execute("INSERT INTO shop.carts (id, item) VALUES (7, 'milk')")


def test_a_cart_survives_the_loss_of_a_node(gemel_ring):
    def at_quorum(text):
        return SimpleStatement(text, consistency_level=ConsistencyLevel.QUORUM)

    cql = gemel_ring.cql
    make_carts(cql, copies=3)
    cql.execute(at_quorum("INSERT INTO shop.carts (id, item) VALUES (7, 'milk')"))
    gemel_ring.stop("node1")
    assert cql.execute(at_quorum("SELECT item FROM shop.carts WHERE id = 7")).one().item == "milk"


def test_an_order_survives_a_failover(gemel_replica_set):
    client = gemel_replica_set.mongo
    client.shop.orders.insert_one({"_id": 1})
    old_primary = client.primary

    gemel_replica_set.stop("member1")

    client.shop.orders.insert_one({"_id": 2})
    assert client.primary != old_primary
    assert client.shop.orders.distinct("_id") == [1, 2]


def test_a_price_keeps_its_history(gemel_hbase):
    gemel_hbase.create_table("prices", {"p": {"max_versions": 2}})
    prices = gemel_hbase.table("prices")
    for price in b"90", b"95", b"99":
        prices.put(b"milk", {b"p:cents": price})
    assert prices.cells(b"milk", b"p:cents") == [b"99", b"95"]
