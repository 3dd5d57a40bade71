"""The rows and HBase cells in the kept folders. Only add to this, under a new format's number."""

import datetime
import uuid
from decimal import Decimal

from cassandra.util import Date, Duration, Time

TIME_UUID = uuid.UUID("50554d6e-29bb-11e5-b345-feff819cdc9f")
TEN_YEARS = 10 * 365 * 86_400

# By type: a literal, and what the driver makes of it.
VALUES = {
    "ascii": ("'plain'", "plain"),
    "bigint": ("-1099511627776", -(2**40)),
    "blob": ("0x00ff", b"\x00\xff"),
    "boolean": ("true", True),
    "date": ("'2024-01-31'", Date("2024-01-31")),
    "decimal": ("2.50", Decimal("2.50")),
    "double": ("1.5", 1.5),
    "float": ("-0.25", -0.25),
    "inet": ("'::1'", "::1"),
    "int": ("7", 7),
    "smallint": ("-300", -300),
    "text": (f"'ü {'long ' * 200}'", "ü " + "long " * 200),
    "time": ("'12:30:00.000000001'", Time("12:30:00.000000001")),
    "timestamp": ("'2024-01-31 12:00:00+0000'", datetime.datetime(2024, 1, 31, 12)),
    "timeuuid": (str(TIME_UUID), TIME_UUID),
    "tinyint": ("-1", -1),
    "uuid": (str(TIME_UUID), TIME_UUID),
    "varint": (str(10**30), 10**30),
    "frozen<list<int>>": ("[2, 1]", [2, 1]),
    "frozen<pair>": ("{a: 1, b: 'x'}", (1, "x")),
    "tuple<int, text>": ("(1, null)", (1, None)),
}
# These cannot be part of a key.
OTHER_VALUES = {
    "duration": ("1mo2d3ns", Duration(1, 2, 3)),
    "list<text>": ("['b', 'a']", ["b", "a"]),
    "set<int>": ("{2, 1}", {1, 2}),
    "map<text, int>": ("{'k': 1}", {"k": 1}),
    "pair": ("{a: 1, b: 'x'}", (1, "x")),
    "vector<float, 2>": ("[0.5, 1]", [0.5, 1.0]),
}
ALL_VALUES = VALUES | OTHER_VALUES

# What follows CREATE, a condition, and the rows that meet it.
INDEXES = [
    ("INDEX ON events (kind)", "kind = 'odd'", [1, 7, 9]),
    ("INDEX ON events (owner)", "owner = 'Ada'", [0, 1, 6, 7, 8, 9]),
    ("INDEX ON events (tags)", "tags CONTAINS 7", [7]),
    ("INDEX ON events (KEYS(counts))", "counts CONTAINS KEY 8", [8]),
    ("INDEX ON events (ENTRIES(counts))", "counts[9] = 81", [9]),
    ("INDEX ON events (FULL(path))", "path = [6, 6]", [6]),
    ("INDEX ON events (size) USING 'sai'", "size > 70", [8, 9]),
]
LIVE_EVENTS = [0, 1, 6, 7, 8, 9]
TUNED = [
    "compaction = {'class': 'LeveledCompactionStrategy'}"
    " AND compression = {'class': 'ZstdCompressor'}",
    "compaction = {'class': 'TimeWindowCompactionStrategy'} AND compression = {'enabled': false}",
]


def names(values):
    return ", ".join(f"c{number}" for number in range(len(values)))


def write_types(run):
    run("CREATE TYPE pair (a int, b text)")
    columns = ", ".join(f"c{number} {kind}" for number, kind in enumerate(ALL_VALUES))
    literals = ", ".join(literal for literal, _ in ALL_VALUES.values())
    for table, key in [("in_cells", "k"), ("in_keys", f"k, {names(VALUES)}")]:
        run(f"CREATE TABLE {table} (k int, {columns}, PRIMARY KEY ({key}))")
        run(f"INSERT INTO {table} (k, {names(ALL_VALUES)}) VALUES (1, {literals})")


def write(session, flush):
    run = session.execute
    replication = "{'class': 'SimpleStrategy', 'replication_factor': 2}"
    run(f"CREATE KEYSPACE kept WITH replication = {replication}")
    run("USE kept")
    write_types(run)
    run("""CREATE TABLE events (a int, b int, n int, owner text STATIC, kind text, size int,
           tags set<int>, counts map<int, int>, path frozen<list<int>>, gone int,
           PRIMARY KEY ((a, b), n)) WITH CLUSTERING ORDER BY (n DESC)""")
    run("ALTER TABLE events DROP gone")
    for definition, _, _ in INDEXES:
        run(f"CREATE {definition}")
    run("CREATE TABLE people (k int PRIMARY KEY, city text, note text)")
    run("""CREATE MATERIALIZED VIEW by_city AS SELECT * FROM people
           WHERE city IS NOT NULL AND k IS NOT NULL PRIMARY KEY (city, k)""")
    run("CREATE TABLE counted (k int PRIMARY KEY, n counter)")
    for b in (0, 1):
        for n in range(10):
            run(f"""INSERT INTO events (a, b, n, owner, kind, size, tags, counts, path) VALUES
                    (0, {b}, {n}, 'Ada', '{"odd" if n % 2 else "even"}', {10 * n}, {{{n}}},
                    {{{n}: {n * n}}}, [{n}, {n}])""")
    run("INSERT INTO people (k, city) VALUES (1, 'Oslo')")
    run("UPDATE counted SET n = n + 5 WHERE k = 1")
    for number, options in enumerate(TUNED):
        run(f"CREATE TABLE tuned{number} (k int PRIMARY KEY) WITH {options}")
        run(f"INSERT INTO tuned{number} (k) VALUES ({number})")
    flush()

    run("DELETE FROM events WHERE a = 0 AND b = 1")
    run("DELETE FROM events WHERE a = 0 AND b = 0 AND n >= 2 AND n < 5")
    run("DELETE FROM events WHERE a = 0 AND b = 0 AND n = 5")
    run("UPDATE people SET city = 'Rome' WHERE k = 1")
    run(f"UPDATE people USING TTL {TEN_YEARS} AND TIMESTAMP 123 SET note = 'brief' WHERE k = 1")
    run("UPDATE counted SET n = n - 2 WHERE k = 1")


def verify(session):
    def rows(query):
        return [tuple(row) for row in session.execute(query)]

    session.execute("USE kept")
    for table in ("in_cells", "in_keys"):
        expected = tuple(value for _, value in ALL_VALUES.values())
        assert rows(f"SELECT {names(ALL_VALUES)} FROM {table}") == [expected]
    assert rows("SELECT b, n, owner FROM events") == [(0, n, "Ada") for n in LIVE_EVENTS[::-1]]
    for _, condition, found in INDEXES:
        assert sorted(rows(f"SELECT n FROM events WHERE {condition}")) == [(n,) for n in found]
    assert rows("SELECT city, k, note FROM by_city") == [("Rome", 1, "brief")]
    [(written_at, seconds_left)] = rows("SELECT WRITETIME(note), TTL(note) FROM people")
    assert (written_at, seconds_left > 0) == (123, True)
    assert rows("SELECT n FROM counted") == [(3,)]
    for number in range(len(TUNED)):
        assert rows(f"SELECT k FROM tuned{number}") == [(number,)]


def write_cells(connection, flush):
    connection.create_table("kept", {"f": {"max_versions": 2}, "g": {"compression": "GZ"}})
    table = connection.table("kept")
    for time in (1, 2, 3):
        table.put(b"row\0", {"f:a": f"v{time}", "f:gone": "x", "g:": b"\xff"}, timestamp=time)
    table.put(b"deleted", {"f:a": "x"}, timestamp=1)
    flush()
    table.delete(b"row\0", ["f:gone"], timestamp=3)
    table.delete(b"deleted", timestamp=1)
    table.counter_inc(b"sum", "g:n", 5)


def verify_cells(connection):
    table = connection.table("kept")
    assert dict(table.scan()) == {
        b"row\0": {b"f:a": b"v3", b"g:": b"\xff"},
        b"sum": {b"g:n": (5).to_bytes(8, "big")},
    }
    assert table.cells(b"row\0", "f:a", include_timestamp=True) == [(b"v3", 3), (b"v2", 2)]
