"""One numbered series of writes in each data model, for tests that interrupt a server."""

import contextlib

import happybase
import pymongo

from cql_sessions import connect
from waiting import PATIENCE_SECONDS


def payload(key):
    return f"{key:08}" * (1 + key % 7 * 300)


class Log:
    """Remembers which of its writes were acknowledged."""

    def __init__(self):
        self.next_key = 0
        self.acknowledged = set()

    def append(self):
        """Returns the error, if the write is refused."""
        key, self.next_key = self.next_key, self.next_key + 1
        try:
            self.write(key)
        except Exception as error:
            return repr(getattr(error, "message", error))
        self.acknowledged.add(key)
        return None

    def append_until_refused(self):
        return next(error for _ in range(20_000) if (error := self.append()))

    def assert_whole(self):
        """Returns the keys that are there."""
        found = self.read_all()
        assert self.acknowledged <= set(found)
        assert all(value == payload(key) for key, value in found.items())
        return set(found)


class Documents(Log):
    @contextlib.contextmanager
    def connected(self, server):
        options = {"serverSelectionTimeoutMS": PATIENCE_SECONDS * 1000, "retryWrites": False}
        client = pymongo.MongoClient(server.mongo_uri, **options)
        self.log = client.test.log
        try:
            yield
        finally:
            with pymongo.timeout(0.1):  # It would wait to say goodbye to a server that is gone.
                client.close()

    def create(self):
        self.log.create_index("twin", unique=True)

    def write(self, key):
        self.log.insert_one({"_id": key, "twin": key, "payload": payload(key)})

    def read_all(self):
        return {entry["_id"]: entry["payload"] for entry in self.log.find()}


class Rows(Log):
    @contextlib.contextmanager
    def connected(self, server):
        with connect(server.cql_port, schema_metadata_enabled=False) as self.session:
            yield

    def create(self):
        replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
        self.session.execute(f"CREATE KEYSPACE test WITH replication = {replication}")
        self.session.execute("CREATE TABLE test.log (k int PRIMARY KEY, twin int, payload text)")
        self.session.execute("CREATE INDEX ON test.log (twin)")

    def write(self, key):
        insert = "INSERT INTO test.log (k, twin, payload) VALUES (%s, %s, %s)"
        self.session.execute(insert, (key, key, payload(key)))

    def read_all(self):
        return dict(self.session.execute("SELECT k, payload FROM test.log"))


class Cells(Log):
    @contextlib.contextmanager
    def connected(self, server):
        self.connection = happybase.Connection("127.0.0.1", server.hbase_port)
        with contextlib.closing(self.connection):
            yield

    def create(self):
        self.connection.create_table("log", {"f": {}})

    def write(self, key):
        self.connection.table("log").put(str(key), {"f:payload": payload(key)})

    def read_all(self):
        rows = self.connection.table("log").scan()
        return {int(key): cells[b"f:payload"].decode() for key, cells in rows}


@contextlib.contextmanager
def connected(logs, server, *, create=False):
    with contextlib.ExitStack() as stack:
        for log in logs:
            stack.enter_context(log.connected(server))
            if create:
                log.create()
        yield
