"""MongoDB's frames, sent and read by hand."""

import socket
import struct
import zlib
from urllib.parse import urlsplit

import bson

OP_COMPRESSED, OP_MSG = 2012, 2013
CHECKSUM_PRESENT, MORE_TO_COME, EXHAUST_ALLOWED = 1, 2, 1 << 16
ZLIB = 2


def frame(opcode, contents, more_bytes=0):
    return struct.pack("<4i", 16 + len(contents) + more_bytes, 7, 0, opcode) + contents


class Wire:
    def __init__(self, uri, database):
        self.socket = socket.create_connection(("127.0.0.1", urlsplit(uri).port), timeout=60)
        self.input = self.socket.makefile("rb")
        self.database = database

    def contents(self, command, flags=0):
        return struct.pack("<Ib", flags, 0) + bson.encode(command | {"$db": self.database})

    def send(self, command, flags=0):
        self.socket.sendall(frame(OP_MSG, self.contents(command, flags)))

    def receive(self):
        """The reply, or None if the server has hung up. Its header is left in the attributes."""
        header = self.input.read(16)
        if not header:
            return None
        size, self.reply_id, self.response_to, self.opcode = struct.unpack("<4i", header)
        contents = self.input.read(size - 16)
        if self.opcode == OP_COMPRESSED:
            contents = zlib.decompress(contents[9:])
        self.has_more = bool(contents[0] & MORE_TO_COME)
        return bson.decode(contents[5 : 5 + struct.unpack_from("<i", contents, 5)[0]])

    def run(self, command, flags=0):
        self.send(command, flags)
        return self.receive()

    def close(self):
        self.input.close()
        self.socket.close()
