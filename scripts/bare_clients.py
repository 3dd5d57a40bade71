"""Clients that are little more than a socket, with one request in flight.

A driver looks for its server only now and then, takes long to connect, and retries behind its
caller's back. Timing a start, or knowing just what was acknowledged, needs none of that.
"""

import socket
import struct
from collections.abc import Iterator, Sequence
from typing import Any

import bson

PATIENCE_SECONDS = 600

Document = dict[str, Any]
Row = tuple[Any, ...]


class RefusedError(Exception):
    """The server answered with an error."""


class Connection:
    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._input = self._socket.makefile("rb")

    def send(self, request: bytes) -> None:
        self._socket.sendall(request)

    def close(self) -> None:
        self._input.close()
        self._socket.close()

    def _receive(self, size: int) -> bytes:
        received = self._input.read(size)
        if len(received) < size:
            raise ConnectionError("the server closed the connection")
        return received


class Mongo(Connection):
    OP_MSG = 2013

    def __init__(self, port: int, database: str = "scratch") -> None:
        super().__init__(port)
        self._database = database

    def frame(self, command: Document) -> bytes:
        body = bytes(5) + bson.encode(command | {"$db": command.get("$db", self._database)})
        return struct.pack("<iiii", 16 + len(body), 1, 0, self.OP_MSG) + body

    def run(self, request: bytes) -> Document:
        self.send(request)
        (size,) = struct.unpack_from("<i", self._receive(16))
        reply: Document = bson.decode(self._receive(size - 16)[5:])
        if not reply["ok"] or "writeErrors" in reply or "writeConcernError" in reply:
            raise RefusedError(reply)
        return reply

    def command(self, **fields: Any) -> Document:
        return self.run(self.frame(fields))

    def read(self, **fields: Any) -> Iterator[Document]:
        """Runs a command that opens a cursor, and follows that to its end."""
        cursor = self.command(**fields)["cursor"]
        yield from cursor["firstBatch"]
        while cursor["id"]:
            collection = cursor["ns"].partition(".")[2]
            cursor = self.command(getMore=cursor["id"], collection=collection)["cursor"]
            yield from cursor["nextBatch"]


class CqlBody:
    """Reads the parts of a reply in turn."""

    def __init__(self, body: bytes) -> None:
        self._body = body
        self._place = 0

    def take(self, size: int) -> bytes:
        self._place += size
        return self._body[self._place - size : self._place]

    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size), "big", signed=True)

    def name(self) -> bytes:
        return self.take(self.number(2))

    def value(self) -> bytes | None:
        size = self.number()
        return None if size < 0 else self.take(size)


def _sized(value: bytes) -> bytes:
    return struct.pack(">i", len(value)) + value


class Cql(Connection):
    """Version 4 of the protocol. It binds `int` and `text`, and reads text and whole numbers."""

    ERROR, STARTUP, QUERY, PREPARE, BATCH = 0, 1, 7, 9, 13
    ONE, QUORUM = 1, 4
    WITH_PAGE_SIZE, WITH_PAGING_STATE = 4, 8
    HAS_WARNINGS = 8
    HAS_MORE_PAGES = 2
    TEXT = 13
    ROWS_IN_PAGE = 1000

    def __init__(self, port: int, level: int = ONE) -> None:
        super().__init__(port)
        self._level = struct.pack(">h", level)
        self.run(self._frame(self.STARTUP, b"\0\1\0\x0bCQL_VERSION\0\x053.0.0"))

    def frame(self, text: str, paging: bytes = b"\0") -> bytes:
        return self._frame(self.QUERY, _sized(text.encode()) + self._level + paging)

    def run(self, request: bytes) -> CqlBody:
        self.send(request)
        flags, opcode, size = struct.unpack(">xB2xBi", self._receive(9))
        body = CqlBody(self._receive(size))
        for _ in range(body.number(2) if flags & self.HAS_WARNINGS else 0):
            body.name()
        if opcode == self.ERROR:
            raise RefusedError(f"{body.number():04x} {body.name().decode()}")
        return body

    def execute(self, text: str) -> None:
        self.run(self.frame(text))

    def prepare(self, text: str) -> bytes:
        """Returns the statement's id."""
        body = self.run(self._frame(self.PREPARE, _sized(text.encode())))
        body.number()  # The kind of result.
        return body.name()

    def execute_batch(self, statement: bytes, rows: Sequence[Sequence[int | str]]) -> None:
        """Runs a prepared statement for each row of values, as one unlogged batch."""
        parts = [struct.pack(">Bh", 1, len(rows))]
        for row in rows:
            parts += struct.pack(">Bh", 1, len(statement)), statement, struct.pack(">h", len(row))
            parts += (
                _sized(value.encode() if isinstance(value, str) else struct.pack(">i", value))
                for value in row
            )
        self.run(self._frame(self.BATCH, b"".join([*parts, self._level, b"\0"])))

    def read(self, text: str, rows_in_page: int = ROWS_IN_PAGE) -> Iterator[Row]:
        """Runs a statement that returns rows, and asks for each page as it is needed."""
        paging = struct.pack(">Bi", self.WITH_PAGE_SIZE, rows_in_page)
        while True:
            body = self.run(self.frame(text, paging))
            _kind, flags, columns = body.number(), body.number(), body.number()
            state = body.value() if flags & self.HAS_MORE_PAGES else None
            _keyspace, _table = body.name(), body.name()
            types = [(body.name(), body.number(2))[1] for _ in range(columns)]
            for _ in range(body.number()):
                yield tuple(self._decode(kind, body.value()) for kind in types)
            if state is None:
                return
            flags = self.WITH_PAGE_SIZE | self.WITH_PAGING_STATE
            paging = struct.pack(">Bi", flags, rows_in_page) + _sized(state)

    def _decode(self, kind: int, value: bytes | None) -> int | str | None:
        if value is None:
            return None
        return value.decode() if kind == self.TEXT else int.from_bytes(value, "big", signed=True)

    def _frame(self, opcode: int, body: bytes) -> bytes:
        return struct.pack(">BBhB", 4, 0, 0, opcode) + _sized(body)
