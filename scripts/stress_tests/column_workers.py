"""The clients of CQL and of HBase that `crashes` interrupts."""

import time

from bare_clients import PATIENCE_SECONDS, Cql
from stress_tests.clients import create_keyspace
from stress_tests.server import BrokenPromiseError, Server, expect_equal
from stress_tests.worker import State, Worker, text_of

PARTITIONS, ROWS_IN_PARTITION = 16, 5
SHADES = 4
# Rows that nobody reads, and that make a build take several turns, so that writes get in between.
BALLAST_ROWS, BALLAST_BYTES = 24, 100_000


def view_statement(name: str, condition: str = "k IS NOT NULL") -> str:
    return (
        f"CREATE MATERIALIZED VIEW {name} AS SELECT value, p, k, shade FROM items "
        f"WHERE value IS NOT NULL AND p IS NOT NULL AND {condition} PRIMARY KEY (value, p, k)"
    )


def check_view(cql: Cql, name: str) -> None:
    select = "SELECT value, p, k, shade FROM"
    rows = [row for row in cql.read(f"{select} items") if row[0] is not None]
    expect_equal(sorted(cql.read(f"{select} {name}")), sorted(rows), f"the view {name}")


def check_index(cql: Cql, column: str) -> None:
    select = f"SELECT {column}, p, k FROM items"
    rows = [row for row in cql.read(select) if row[0] is not None]
    found = [row for shade in range(SHADES) for row in cql.read(f"{select} WHERE {column}={shade}")]
    expect_equal(sorted(found), sorted(rows), f"the index on {column}")


class CqlWorker(Worker):
    keyspace = "crashes"

    def connect(self, server: Server) -> None:
        self.cql = server.cql()
        create_keyspace(self.cql, self.keyspace)
        self.cql.execute(f"USE {self.keyspace}")

    def write(self, kind: str, changes: State, statement: str) -> None:
        with self.attempt(f"CQL: {kind}", changes):
            self.cql.execute(statement)

    def names(self, column: str, table: str, key: str = "keyspace_name") -> set[str]:
        """What a system table lists for the keyspace."""
        select = f"SELECT {column} FROM {table} WHERE {key} = '{self.keyspace}'"
        return {name for (name,) in self.cql.read(select)}


class RowWriter(CqlWorker):
    """Its state is each row's value. The table has an index and a view."""

    def create(self) -> None:
        self.cql.execute(
            "CREATE TABLE items (p int, k int, value bigint, shade int, hue int, text text, "
            "ballast text, PRIMARY KEY (p, k))"
        )
        self.cql.execute("CREATE INDEX ON items (shade)")
        self.cql.execute(view_statement("by_value"))
        insert = self.cql.prepare("INSERT INTO items (p, k, ballast) VALUES (?, 0, ?)")
        ballast = [(PARTITIONS + row, "x" * BALLAST_BYTES) for row in range(BALLAST_ROWS)]
        self.cql.execute_batch(insert, ballast)

    def step(self) -> None:
        p, k = self.chance.randrange(PARTITIONS), self.chance.randrange(ROWS_IN_PARTITION)
        value = self.new_value()
        shade = value % SHADES
        update = (
            f"UPDATE items SET value = {value}, shade = {shade}, hue = {shade}, "
            f"text = '{text_of(value)}' WHERE p = {p} AND k = {k}"
        )
        draw = self.chance.random()
        if (p, k) not in self.state or draw < 0.4:
            self.write("write", {(p, k): value}, update)
        elif draw < 0.7:
            condition = f"IF value = {self.state[p, k]}"
            self.write("conditional write", {(p, k): value}, f"{update} {condition}")
        else:
            relation, last = self.chance.choice([("=", k), (">=", ROWS_IN_PARTITION)])
            gone = dict.fromkeys((p, each) for each in range(k, last + 1))
            self.write("delete", gone, f"DELETE FROM items WHERE p = {p} AND k {relation} {k}")

    def read(self) -> State:
        found = {}
        for p, k, value, shade, text in self.cql.read("SELECT p, k, value, shade, text FROM items"):
            if p < PARTITIONS:
                expect_equal((shade, text), (value % SHADES, text_of(value)), f"the row {p}, {k}")
                found[p, k] = value
        check_index(self.cql, "shade")
        check_view(self.cql, "by_value")
        return found


class RowIndexer(CqlWorker):
    """Builds and drops an index and a view on the writer's table."""

    is_heavy = True

    def step(self) -> None:
        name = self.chance.choice(["by_hue", "passing"])
        match name, name in self.state:
            case "by_hue", False:
                kind = self.chance.choice(["", "USING 'sai'"])
                self.write("index build", {name: True}, f"CREATE INDEX {name} ON items(hue) {kind}")
            case "by_hue", True:
                self.write("drop of an index or view", {name: None}, f"DROP INDEX {name}")
            case "passing", False:
                self.write("view build", {name: True}, view_statement(name))
            case "passing", True:
                statement = f"DROP MATERIALIZED VIEW {name}"
                self.write("drop of an index or view", {name: None}, statement)

    def read(self) -> State:
        defined = self.names("index_name", "system_schema.indexes")
        defined |= self.names("view_name", "system_schema.views")
        self.wait_until_built(defined)
        if "by_hue" in defined:
            check_index(self.cql, "hue")
        if "passing" in defined:
            check_view(self.cql, "passing")
        return dict.fromkeys(defined & {"by_hue", "passing"}, True)

    def wait_until_built(self, names: set[str]) -> None:
        """A build that a crash has interrupted goes on by itself."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while unbuilt := (
            names
            - self.names("index_name", 'system."IndexInfo"', key="table_name")
            - self.names("view_name", "system.built_views")
        ):
            if time.monotonic() > deadline:
                raise BrokenPromiseError(f"never built: {unbuilt}")
            time.sleep(0.1)


class Batcher(CqlWorker):
    """Each batch changes several partitions of two tables."""

    keyspace = "batches"

    def create(self) -> None:
        for table in "ab":
            self.cql.execute(f"CREATE TABLE {table} (p int PRIMARY KEY, value bigint, text text)")
        self.cql.execute("CREATE TABLE counts (p int PRIMARY KEY, value counter)")

    def step(self) -> None:
        keys = self.chance.sample(range(PARTITIONS), 3)
        kind = self.chance.choice(["", "UNLOGGED", "COUNTER"])
        if kind == "COUNTER":
            changes = {("counts", p): self.state.get(("counts", p), 0) + 1 for p in keys}
            updates = [f"UPDATE counts SET value = value + 1 WHERE p = {p};" for p in keys]
        else:
            changes = {(table, p): self.new_value() for table in "ab" for p in keys}
            padding = self.padding()
            updates = [
                f"UPDATE {table} SET value = {value}, text = '{padding}' WHERE p = {p};"
                for (table, p), value in changes.items()
            ]
        statement = f"BEGIN {kind} BATCH {' '.join(updates)} APPLY BATCH"
        self.write("batch of counters" if kind == "COUNTER" else "batch", changes, statement)

    def read(self) -> State:
        return {
            (table, p): value
            for table in ("a", "b", "counts")
            for p, value in self.cql.read(f"SELECT p, value FROM {table}")
        }


class TableDropper(CqlWorker):
    """Its state is the keys in each of the tables that come and go."""

    keyspace = "passing"

    def step(self) -> None:
        name = self.chance.choice(["a", "b"])
        if name not in self.state:
            self.write("new table", {name: set()}, f"CREATE TABLE {name} (k bigint PRIMARY KEY)")
        elif not self.state[name]:
            key = self.new_value()
            self.write("write", {name: {key}}, f"INSERT INTO {name} (k) VALUES ({key})")
        else:
            # On RocksDB, another strategy moves the rows to another column family.
            strategy = {
                "class": self.chance.choice(["Leveled", "SizeTiered"]) + "CompactionStrategy"
            }
            actions: list[tuple[str, State, str]] = [
                ("ALTER TABLE", {}, f"ALTER TABLE {name} WITH compaction = {strategy}"),
                ("drop or truncation", {name: set()}, f"TRUNCATE {name}"),
                ("drop or truncation", {name: None}, f"DROP TABLE {name}"),
            ]
            self.write(*self.chance.choice(actions))

    def read(self) -> State:
        names = self.names("table_name", "system_schema.tables")
        return {name: {key for (key,) in self.cql.read(f"SELECT k FROM {name}")} for name in names}


class HbaseWriter(Worker):
    """Its state is each row's cells, which lie in two families."""

    def connect(self, server: Server) -> None:
        self.hbase = server.hbase()
        self.table = self.hbase.table("items")

    def create(self) -> None:
        self.hbase.create_table("items", {"f": {"max_versions": 1}, "g": {"max_versions": 1}})

    def step(self) -> None:
        row = b"%d" % self.chance.randrange(PARTITIONS)
        value = self.new_value()
        if row in self.state and self.chance.random() < 0.3:
            with self.attempt("HBase: delete", {row: None}):
                self.table.delete(row)
        else:
            cells = {b"f:value": b"%d" % value, b"g:text": text_of(value).encode()}
            with self.attempt("HBase: put", {row: cells}):
                self.table.put(row, cells)

    def read(self) -> State:
        return dict(self.table.scan())
