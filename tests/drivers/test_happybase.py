"""Unmodified HappyBase. With --real the same tests run on real HBase, behind a stand-in gateway."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import happybase
import pytest
from Hbase_thrift import AlreadyExists, IllegalArgument, IOError, Mutation, TAppend
from thriftpy2.thrift import TApplicationException

FAMILIES = {"f": {"max_versions": 3}, "g": {"max_versions": 1, "time_to_live": 86400}}


def connect(port, **options):
    # The stand-in has only the framed transport.
    return happybase.Connection(
        "127.0.0.1", port, timeout=60_000, **{"transport": "framed"} | options
    )


@pytest.fixture(scope="module")
def table(hbase_port):
    """One for all the tests, since real HBase is slow to make one. Each has rows of its own."""
    connection = connect(hbase_port, table_prefix=f"gemel_{uuid.uuid4().hex}")
    connection.create_table("t", FAMILIES)
    yield connection.table("t")
    connection.delete_table("t", disable=True)
    assert connection.tables() == []


def keys(rows):
    return [key for key, _ in rows]


def test_tables(table):
    assert table.connection.tables() == [b"t"]
    assert table.connection.is_table_enabled("t")
    family = table.families()[b"f"]
    assert (family["name"], family["max_versions"]) == (b"f:", 3)
    assert (family["time_to_live"], family["bloom_filter_type"]) == (2**31 - 1, b"NONE")
    assert [(one["start_key"], one["end_key"]) for one in table.regions()] == [(b"", b"")]


def test_errors(table):
    connection = table.connection
    with pytest.raises(AlreadyExists):
        connection.create_table("t", FAMILIES)
    with pytest.raises(IllegalArgument):
        connection.create_table("u", {"f": {"max_versions": 0}})
    with pytest.raises(TApplicationException):
        list(table.scan(filter="Nonsense("))
    for call, name in [
        (lambda: connection.table("missing").row(b"r"), b"TableNotFoundException"),
        (lambda: table.put(b"r", {b"nope:a": b"1"}), b"NoSuchColumnFamilyException"),
        (lambda: connection.delete_table("t"), b"TableNotDisabledException"),
    ]:
        with pytest.raises(IOError) as refusal:
            call()
        assert name in refusal.value.message


def test_rows_and_versions(table):
    for at in 1, 2, 3:
        table.put(b"v1", {b"f:a": b"%d" % at, b"f:\xff\x00": b"\xfe"}, timestamp=at)
    table.put("v2", {"f:a": "é"})
    assert table.row(b"v1") == {b"f:a": b"3", b"f:\xff\x00": b"\xfe"}
    assert table.row(b"v1", [b"f:a"], timestamp=3, include_timestamp=True) == {b"f:a": (b"2", 2)}
    assert table.cells(b"v1", b"f:a", versions=2) == [b"3", b"2"]
    assert table.cells(b"v1", b"f:a", timestamp=2) == [b"1"]
    assert table.rows([b"v2", b"v0"]) == [(b"v2", {b"f:a": "é".encode()})]
    table.delete(b"v1", [b"f:a"], timestamp=2)
    assert table.cells(b"v1", b"f:a") == [b"3"]


def test_quick_writes_keep_their_order(table):
    for number in range(20):
        table.delete(b"quick")
        for value in b"a", b"%d" % number:
            table.put(b"quick", {b"f:a": value})
        assert table.cells(b"quick", b"f:a") == [b"%d" % number, b"a"]


def test_batches_and_scans(table):
    rows = [b"s%03d" % number for number in range(250)]
    with table.batch(batch_size=100) as batch:
        for row in rows:
            batch.put(row, {b"f:b": row, b"f:a": b"x", b"g:c": b"y"})
    assert keys(table.scan(row_prefix=b"s", batch_size=7)) == rows
    assert keys(table.scan(b"s010", b"s020", limit=3)) == rows[10:13]
    assert keys(table.scan(b"s020", b"s017", reverse=True)) == rows[20:17:-1]
    [(_, cells)] = table.scan(row_prefix=b"s000", sorted_columns=True)
    assert list(cells) == [b"f:a", b"f:b", b"g:c"]
    assert [len(cells) for _, cells in table.scan(row_prefix=b"s000", scan_batching=2)] == [2, 1]
    wanted = "SingleColumnValueFilter('f', 'b', >, 'binary:s247', true, true)"
    assert keys(table.scan(filter=wanted)) == rows[248:]


def test_counters_are_atomic(table, hbase_port):
    def count(_):
        own = connect(hbase_port).table(table.name)
        return [own.counter_inc(b"n", b"g:n") for _ in range(25)]

    with ThreadPoolExecutor(4) as pool:
        assert sorted(sum(pool.map(count, range(4)), [])) == list(range(1, 101))
    table.counter_set(b"m", b"g:n", 7)
    assert (table.counter_dec(b"m", b"g:n", 9), table.counter_get(b"m", b"g:n")) == (-2, -2)


def test_the_raw_client_appends_and_checks(table):
    client = table.connection.client
    put = Mutation(column=b"f:a", value=b"1")
    assert client.checkAndPut(table.name, b"raw", b"f:a", None, put, {})
    assert not client.checkAndPut(table.name, b"raw", b"f:a", None, put, {})
    [cell] = client.append(TAppend(table.name, b"raw", [b"f:a"], [b"2"]))
    assert cell.value == b"12"
