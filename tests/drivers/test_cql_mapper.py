"""The Python driver's object mapper, cqlengine."""

import datetime
import decimal
import uuid

import pytest
from cassandra import ReadFailure
from cassandra.cqlengine import columns, connection, management, models
from cassandra.cqlengine.query import BatchQuery, LWTException
from cassandra.cqlengine.usertype import UserType
from cassandra.query import dict_factory

from cql_sessions import connect
from waiting import eventually


class Address(UserType):
    street = columns.Text()
    number = columns.Integer()


class Order(models.Model):
    customer = columns.Text(partition_key=True)
    number = columns.Integer(primary_key=True, clustering_order="DESC")
    tier = columns.Text(static=True)
    reference = columns.UUID(default=uuid.uuid4)
    placed = columns.DateTime()
    total = columns.Decimal()
    goods = columns.List(columns.Text)
    tags = columns.Set(columns.Text)
    discounts = columns.Map(columns.Text, columns.Integer)
    ship_to = columns.UserDefinedType(Address)


class Visits(models.Model):
    page = columns.Text(primary_key=True)
    total = columns.Counter()


@pytest.fixture(autouse=True)
def mapper(cql, cql_port, monkeypatch):
    monkeypatch.setenv("CQLENG_ALLOW_SCHEMA_MANAGEMENT", "1")
    monkeypatch.setattr(models, "DEFAULT_KEYSPACE", cql.keyspace)
    with connect(cql_port) as session:
        session.row_factory = dict_factory
        connection.register_connection("test", session=session, default=True)
        yield
        connection.unregister_connection("test")


def test_saves_only_what_changed():
    management.sync_table(Order)
    order = Order.create(
        customer="ada",
        number=1,
        tier="gold",
        placed=datetime.datetime(2024, 2, 29, 12, 30),
        total=decimal.Decimal("19.90"),
        goods=["tea"],
        tags={"gift", "rush"},
        discounts={"spring": 5, "staff": 10},
        ship_to=Address(street="Elm Street", number=7),
    )
    assert dict(Order.get(customer="ada", number=1)) == dict(order)

    order.goods = ["pot", "tea", "cups"]
    order.tags = {"gift", "fragile"}
    order.discounts = {"spring": 7}
    order.total = None
    order.save()
    assert dict(Order.get(customer="ada", number=1)) == dict(order)

    order.delete()
    assert [(left.number, left.tier) for left in Order.objects(customer="ada")] == [(None, "gold")]


def test_queries_what_a_batch_wrote():
    management.sync_table(Order)
    with BatchQuery() as batch:
        for number in range(10):
            Order.batch(batch).create(customer="ada", number=number, tags={f"mod{number % 3}"})

    def numbers(query):
        return list(query.values_list("number", flat=True))

    orders = Order.objects(customer="ada")
    assert orders.count() == 10
    assert numbers(orders.filter(number__gt=6)) == [9, 8, 7]
    assert numbers(orders.filter(number__in=[2, 4, 40])) == [4, 2]
    assert numbers(orders.order_by("number").limit(2)) == [0, 1]
    assert numbers(orders.filter(tags__contains="mod1").allow_filtering()) == [7, 4, 1]


def test_conditions_report_what_is_there():
    management.sync_table(Order)
    Order.if_not_exists().create(customer="ada", number=1, total=5)
    with pytest.raises(LWTException) as refusal:
        Order.if_not_exists().create(customer="ada", number=1, total=6)
    assert refusal.value.existing["total"] == 5

    Order.objects(customer="ada", number=1).iff(total=5).update(total=7)
    assert Order.get(customer="ada", number=1).total == 7


def test_counters():
    management.sync_table(Visits)
    Visits.objects(page="home").update(total=3)
    Visits.objects(page="home").update(total=-1)
    assert Visits.get(page="home").total == 2


def test_sync_table_adds_columns_indexes_and_options(cql):
    class Before(models.Model):
        __table_name__ = "notes"
        key = columns.Integer(primary_key=True)

    class After(models.Model):
        __table_name__ = "notes"
        __options__ = {"comment": "second version"}
        key = columns.Integer(primary_key=True)
        author = columns.Text(index=True)

    management.sync_table(Before)
    management.sync_table(After)
    management.sync_table(After)

    table = connection.get_cluster().metadata.keyspaces[cql.keyspace].tables["notes"]
    assert "second version" in table.options["comment"]
    assert list(table.indexes) == ["notes_author_idx"]

    After.create(key=1, author="ada")

    def is_found():
        # Cassandra builds an index in the background, and fails reads until then.
        try:
            return After.get(author="ada").key == 1
        except ReadFailure:
            return False

    eventually(is_found)
