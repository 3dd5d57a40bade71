"""The native protocol's versions, compression, streams and events, through the Python driver."""

import random

import pytest
from cassandra import InvalidRequest
from cassandra.query import BatchStatement, SimpleStatement
from cassandra.util import Duration

from cql_sessions import connect
from waiting import eventually


@pytest.fixture(
    params=[(4, False), (4, "lz4"), (4, "snappy"), (5, False), (5, "lz4")],
    ids=lambda settings: "v{}-{}".format(*settings),
)
def session(request, cql, cql_port):
    cql.execute("CREATE TABLE t (k int, c int, v blob, d duration, PRIMARY KEY (k, c))")
    version, compression = request.param
    with connect(cql_port, cql.keyspace, protocol_version=version, compression=compression) as made:
        yield made


def test_the_driver_settles_on_version_5(cql):
    assert cql.cluster.protocol_version == 5


def test_values_of_any_size_come_back(session):
    insert = session.prepare("INSERT INTO t (k, c, v, d) VALUES (0, 0, ?, ?)")
    # The large ones take several segments. Only the repeated ones get smaller when compressed.
    for value in [b"", b"ab" * 1000, b"ab" * 200_000, random.Random(1).randbytes(400_000)]:
        session.execute(insert, [value, Duration(1, 2, 3)])
        assert session.execute("SELECT v, d FROM t").one() == (value, Duration(1, 2, 3))


def test_many_streams_in_flight(session):
    insert = session.prepare("INSERT INTO t (k, c, v) VALUES (?, 0, ?)")
    select = session.prepare("SELECT v FROM t WHERE k = ?")
    values = [str(k).encode() * k for k in range(1000)]

    for write in [session.execute_async(insert, row) for row in enumerate(values)]:
        write.result()
    reads = [session.execute_async(select, [k]) for k in range(len(values))]
    assert [read.result().one().v for read in reads] == values


def test_a_prepared_statement_follows_its_table(session):
    select = session.prepare("SELECT * FROM t")
    session.execute("INSERT INTO t (k, c) VALUES (1, 2)")
    assert session.execute(select).one()._fields == ("k", "c", "d", "v")

    session.execute("ALTER TABLE t ADD a int")
    session.execute("UPDATE t SET a = 3 WHERE k = 1 AND c = 2")
    for _ in range(2):
        assert session.execute(select).one()._asdict() == dict(k=1, c=2, a=3, d=None, v=None)


def test_a_warning_comes_with_its_rows(session):
    result = session.execute("SELECT count(*) FROM t")
    assert result.one().count == 0
    assert result.response_future.warnings == ["Aggregation query used without partition key"]


def test_a_request_may_name_its_keyspace(cql, cql_port):
    cql.execute("CREATE TABLE t (k int PRIMARY KEY)")
    with connect(cql_port, "system") as other:
        other.execute(SimpleStatement("INSERT INTO t (k) VALUES (1)", keyspace=cql.keyspace))
        other.execute(other.prepare("INSERT INTO t (k) VALUES (2)", keyspace=cql.keyspace))
        batch = BatchStatement()
        batch.keyspace = cql.keyspace
        batch.add("INSERT INTO t (k) VALUES (3)")
        other.execute(batch)

        with pytest.raises(InvalidRequest):
            other.execute("SELECT * FROM t")
    assert sorted(row.k for row in cql.execute("SELECT k FROM t")) == [1, 2, 3]


def test_other_clients_hear_of_schema_changes(cql, cql_port):
    with connect(cql_port, schema_event_refresh_window=0) as watcher:

        def known():
            return watcher.cluster.metadata.keyspaces[cql.keyspace]

        cql.execute("CREATE TYPE point (x int)")
        cql.execute("CREATE TABLE t (k int PRIMARY KEY)")
        eventually(lambda: "t" in known().tables)
        eventually(lambda: "point" in known().user_types)

        cql.execute("ALTER TABLE t ADD v int")
        eventually(lambda: "v" in known().tables["t"].columns)

        cql.execute("DROP TABLE t")
        eventually(lambda: "t" not in known().tables)


def test_a_batch_on_many_partitions_gets_a_warning(cql):
    cql.execute("CREATE TABLE t (k int, c int, v text, PRIMARY KEY (k, c))")

    def warnings(kind, keys, text):
        inserts = "".join(
            f"INSERT INTO t (k, c, v) VALUES ({k}, {c}, '{text}');" for c, k in enumerate(keys)
        )
        result = cql.execute(f"BEGIN {kind} BATCH {inserts} APPLY BATCH")
        return " ".join(result.response_future.warnings or [])

    assert warnings("UNLOGGED", range(10), "") == ""
    assert "Unlogged batch covering 11 partitions" in warnings("UNLOGGED", range(11), "")
    assert warnings("", [1, 1], "x" * 3000) == ""
    assert "exceeding" in warnings("", [1, 2], "x" * 3000)
