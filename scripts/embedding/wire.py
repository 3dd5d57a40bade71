"""What the benchmark asks of a server, in each protocol."""

from collections.abc import Iterator, Sequence

import bare_clients

TEXT = "x" * 100


class Client:
    def __init__(self, port: int) -> None:
        raise NotImplementedError

    def run(self, request: bytes) -> object:
        raise NotImplementedError

    def loading(self, tables: int, records: int) -> Iterator[bytes]:
        """The requests that drop the scratch database, and make and fill its tables."""
        raise NotImplementedError

    def insertion(self, table: int, ids: Sequence[int]) -> bytes:
        raise NotImplementedError

    def count(self, table: int) -> int:
        raise NotImplementedError

    def first_write(self) -> None:
        raise NotImplementedError


class Mongo(bare_clients.Mongo, Client):
    def loading(self, tables: int, records: int) -> Iterator[bytes]:
        yield self.frame({"dropDatabase": 1})
        for table in range(tables):
            yield self.insertion(table, range(records))

    def insertion(self, table: int, ids: Sequence[int]) -> bytes:
        documents = [{"_id": number, "text": TEXT} for number in ids]
        return self.frame({"insert": f"t{table}", "documents": documents})

    def count(self, table: int) -> int:
        return int(self.command(count=f"t{table}")["n"])

    def first_write(self) -> None:
        self.run(self.insertion(0, [0]))


class Cql(bare_clients.Cql, Client):
    COPIES = 1
    # Cassandra refuses a batch of over 50 kB.
    ROWS_IN_BATCH = 100

    def loading(self, tables: int, records: int) -> Iterator[bytes]:
        yield self.frame("DROP KEYSPACE IF EXISTS bench")
        replication = {"class": "SimpleStrategy", "replication_factor": self.COPIES}
        yield self.frame(f"CREATE KEYSPACE bench WITH replication = {replication}")
        for table in range(tables):
            yield self.frame(f"CREATE TABLE bench.t{table} (id int PRIMARY KEY, text text)")
            for first in range(0, records, self.ROWS_IN_BATCH):
                yield self.insertion(table, range(records)[first : first + self.ROWS_IN_BATCH])

    def insertion(self, table: int, ids: Sequence[int]) -> bytes:
        rows = (f"INSERT INTO bench.t{table} (id, text) VALUES ({n}, '{TEXT}');" for n in ids)
        return self.frame(f"BEGIN UNLOGGED BATCH {' '.join(rows)} APPLY BATCH")

    def count(self, table: int) -> int:
        return int(next(self.read(f"SELECT count(*) FROM bench.t{table}"))[0])

    def first_write(self) -> None:
        for request in self.loading(tables=1, records=1):
            self.run(request)


class CqlAtQuorum(Cql):
    COPIES = 3

    def __init__(self, port: int) -> None:
        super().__init__(port, self.QUORUM)

    def first_write(self) -> None:
        """It is tried again and again, and a schema that kept being dropped would never spread."""
        replication = {"class": "SimpleStrategy", "replication_factor": self.COPIES}
        for statement in (
            f"CREATE KEYSPACE IF NOT EXISTS first WITH replication = {replication}",
            "CREATE TABLE IF NOT EXISTS first.writes (id int PRIMARY KEY)",
            "INSERT INTO first.writes (id) VALUES (1)",
        ):
            self.execute(statement)
