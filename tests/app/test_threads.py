"""Keeps all of a server's threads busy at once, for `scripts/sanitize threads` to watch."""

import http.client
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import happybase
import pymongo
import pytest

from cql_sessions import ONE_REPLICA, connect
from gemel_server import GemelServer, on_engine
from waiting import PATIENCE_SECONDS, patient

ROUNDS = 20
# Enough for a file to grow, and for a dropped table to be worth reclaiming.
VALUE = os.urandom(300_000)
LOOKS_AND_CONTROLS = [
    ("GET", "/status"),
    ("GET", "/live/state"),
    ("GET", "/inspect"),
    ("POST", "/flush"),
    ("POST", "/compact"),
    ("POST", "/advance/1ms"),
    ("POST", "/live/console?tab=a", "db.console.insertOne({})"),
]


def write_documents(server):
    with pymongo.MongoClient(patient(server.mongo_uri)) as client:
        for n in range(ROUNDS):
            client.test.kept.insert_one({"n": n})
            client.test.dropped.insert_one({"value": VALUE})
            if n % 10 == 9:
                client.test.dropped.drop()
        even = client.test.kept.find({"$where": "this.n % 2 == 0"})
        assert [document["n"] for document in even] == list(range(0, ROUNDS, 2))


def write_rows(server):
    with connect(server.cql_port) as session:
        session.execute(f"CREATE KEYSPACE k WITH replication = {ONE_REPLICA}")
        session.execute("CREATE TABLE k.t (n int PRIMARY KEY, value blob)")
        insert = session.prepare("INSERT INTO k.t (n, value) VALUES (?, ?)")
        for n in range(ROUNDS):
            session.execute(insert, [n, VALUE])
        assert session.execute("SELECT count(*) FROM k.t").one()[0] == ROUNDS
        session.execute("DROP TABLE k.t")


def count_in_hbase(server):
    with closing(happybase.Connection("127.0.0.1", server.hbase_port)) as connection:
        connection.create_table("t", {"f": {}})
        counts = [connection.table("t").counter_inc(b"r", b"f:n") for _ in range(ROUNDS)]
        assert counts == list(range(1, ROUNDS + 1))


def control_until_done(server, writers):
    while True:
        for request in LOOKS_AND_CONTROLS:
            api = http.client.HTTPConnection("127.0.0.1", server.http_port, PATIENCE_SECONDS)
            with closing(api):
                api.request(*request)
                reply = api.getresponse()
                assert reply.status == 200, (request, reply.read())
        if all(writer.done() for writer in writers):
            return


@pytest.mark.parametrize(
    "shape",
    [on_engine("lmdb"), on_engine("rocksdb"), ["--nodes", 2, "--replica-set", 1]],
    ids=["lmdb", "rocksdb", "clusters"],
)
def test_controls_beside_load_lose_nothing(tmp_path, shape):
    options = ["--dir", tmp_path, "--allow-test-controls", "--hbase-port", 0, *shape]
    with GemelServer(*options) as server, ThreadPoolExecutor(5) as pool:
        loads = [write_documents, write_rows, count_in_hbase]
        writers = [pool.submit(load, server) for load in loads]
        controllers = [pool.submit(control_until_done, server, writers) for _ in range(2)]
        for work in writers + controllers:
            work.result()
