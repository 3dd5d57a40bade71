"""A server under a cap on memory and processor time, and plain sockets to its ports."""

import resource
import socket
import struct
import time
import urllib.request
from pathlib import Path

import happybase

from gemel_server import GemelServer
from mongo_wire import Wire
from waiting import PATIENCE_SECONDS, eventually

MIB = 1 << 20
MOST_BYTES = 1024 * MIB
MOST_SECONDS = 120
CQL_ERROR, CQL_STARTUP, CQL_QUERY, CQL_RESULT, CQL_PREPARE, CQL_EXECUTE = 0, 1, 7, 8, 9, 10
KINDS = {
    "alone": [],
    "ring and replica set": ["--nodes", 3, "--replica-set", 3],
    "shards": ["--shards", 2],
}


def cql_frame(opcode, body, flags=0):
    return struct.pack(">BBhBi", 4, flags, 1, opcode, len(body)) + body


def cql_text(text):
    return struct.pack(">i", len(text)) + text.encode()


def cql_query(text):
    return cql_frame(CQL_QUERY, cql_text(text) + b"\0\1\0")


def dial(port):
    return socket.create_connection(("127.0.0.1", port), timeout=PATIENCE_SECONDS)


def read_to_end(line):
    """All that the server says before it hangs up."""
    said = b""
    try:
        while more := line.recv(MIB):
            said += more
    except ConnectionResetError:
        pass
    return said


class CqlWire:
    def __init__(self, port, **options):
        self.socket = dial(port)
        self.input = self.socket.makefile("rb")
        words = [word for pair in {"CQL_VERSION": "3.0.0", **options}.items() for word in pair]
        body = b"".join(struct.pack(">h", len(word)) + word.encode() for word in words)
        self.ask(cql_frame(CQL_STARTUP, struct.pack(">h", len(words) // 2) + body))

    def receive(self):
        *_, opcode, size = struct.unpack(">BBhBi", self.input.read(9))
        return opcode, self.input.read(size)

    def ask(self, frame):
        self.socket.sendall(frame)
        return self.receive()

    def run(self, text):
        opcode, body = self.ask(cql_query(text))
        assert opcode == CQL_RESULT, body
        return body

    def close(self):
        self.input.close()
        self.socket.close()


class CappedServer(GemelServer):
    def __init__(self, *arguments, most_files=None):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
            resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
            if most_files:
                resource.setrlimit(resource.RLIMIT_NOFILE, (most_files // 2, most_files))

        super().__init__("--temp", "--hbase-port", 0, *arguments, preexec_fn=cap)

    def mongo(self, database="test"):
        """A connection to the server, or to the primary of a set."""
        wire = Wire(self.mongo_uri, database)
        hello = wire.run({"hello": 1})
        if hello["isWritablePrimary"]:
            return wire
        wire.close()
        return Wire("mongodb://" + hello["primary"], database)

    def cql(self, **options):
        return CqlWire(self.cql_port, **options)

    def hbase(self):
        return happybase.Connection("127.0.0.1", self.hbase_port, timeout=PATIENCE_SECONDS * 1000)

    def expect_service(self):
        """Each port serves a new client."""
        mongo, cql, hbase = self.mongo(), self.cql(), self.hbase()
        assert mongo.run({"insert": "others", "documents": [{}]})["n"] == 1
        assert b"local" in cql.run("SELECT key FROM system.local")
        assert b"none" not in hbase.tables()
        url = f"http://127.0.0.1:{self.http_port}/status"
        with urllib.request.urlopen(url, timeout=PATIENCE_SECONDS) as reply:
            assert b"layers" in reply.read()
        for connection in mongo, cql, hbase:
            connection.close()

    def kibibytes(self, name):
        """A line of /proc/PID/status, such as VmRSS."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(name))

    def count_descriptors(self):
        return len(list(Path(f"/proc/{self.process.pid}/fd").iterdir()))

    def ticks(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return int(fields[11]) + int(fields[12])

    def await_work(self):
        start = self.ticks()
        eventually(lambda: self.ticks() > start + 5)

    def await_rest(self):
        """Without speaking to it, since a client that waits would stop a runaway by itself."""

        def rests():
            before = self.ticks()
            time.sleep(0.1)
            return self.ticks() <= before + 1

        eventually(rests)
