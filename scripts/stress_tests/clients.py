"""What the tests need beyond the bare clients."""

import base64
import random
from typing import Any
from uuid import UUID

import happybase
from bson import Binary, Int64

from bare_clients import PATIENCE_SECONDS, Cql, Document, Mongo


def connect_to_hbase(port: int) -> Any:
    return happybase.Connection("127.0.0.1", port, timeout=PATIENCE_SECONDS * 1000)


def new_session(chance: random.Random) -> Document:
    """The fields that make a write retryable, in a session of its own."""
    session = Binary.from_uuid(UUID(bytes=chance.randbytes(16), version=4))
    return {"lsid": {"id": session}, "txnNumber": Int64(1)}


class Transaction:
    def __init__(self, mongo: Mongo, chance: random.Random) -> None:
        self._mongo = mongo
        self._fields = new_session(chance) | {"autocommit": False}
        self._start = {"startTransaction": True}

    def command(self, **fields: Any) -> None:
        self._mongo.command(**fields, **self._fields, **self._start)
        self._start = {}

    def commit(self, **fields: Any) -> None:
        self.command(commitTransaction=1, **fields, **{"$db": "admin"})

    def abort(self) -> None:
        self.command(abortTransaction=1, **{"$db": "admin"})


def create_keyspace(cql: Cql, name: str, copies: int = 1) -> None:
    replication = {"class": "SimpleStrategy", "replication_factor": copies}
    cql.execute(f"CREATE KEYSPACE IF NOT EXISTS {name} WITH replication = {replication}")


class Texts:
    """Text that hardly compresses, and costs next to nothing to make."""

    STOCK_BYTES = 1 << 20

    def __init__(self, chance: random.Random) -> None:
        self._stock = base64.b64encode(chance.randbytes(self.STOCK_BYTES)).decode()

    def numbered(self, number: int, size: int) -> str:
        """A number always gives the same text, so that a reader can check it."""
        start = number * (size + 1) % (len(self._stock) - size)
        return self._stock[start : start + size]
