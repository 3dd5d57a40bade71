"""Traces a server, to see that each write is synced before its reply.

`kill -9` cannot show that, since the kernel keeps what a killed process has written. So several
clients at once make every kind of write, and trace.py looks at the order of the system calls.
It takes on trust that the disk does what a sync asks.
"""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from bare_clients import Cql
from stress_tests import trace
from stress_tests.clients import Transaction, create_keyspace
from stress_tests.server import BrokenPromiseError, Engines, Server

CLIENTS_FOR_EACH_PROTOCOL = 2
# So many keys at once go past the redo log, straight to LMDB's data file.
MANY_KEYS = 2100

# One that has its mark in a comment stores nothing that could hold it.
STATEMENTS = [
    ("CREATE TABLE", "CREATE TABLE {keyspace}.t (k text PRIMARY KEY, v text, {mark} int)"),
    ("CREATE TABLE", "CREATE TABLE {keyspace}.c (k text PRIMARY KEY, n counter, {mark} counter)"),
    ("INSERT", "INSERT INTO {keyspace}.t (k, v) VALUES ('a', '{mark}')"),
    ("UPDATE", "UPDATE {keyspace}.t SET v = '{mark}' WHERE k = 'a'"),
    ("DELETE", "DELETE FROM {keyspace}.t WHERE k = '{mark}'"),
    ("conditional write", "INSERT INTO {keyspace}.t (k, v) VALUES ('b', '{mark}') IF NOT EXISTS"),
    ("counter", "UPDATE {keyspace}.c SET n = n + 1 WHERE k = '{mark}'"),
    (
        "batch",
        "BEGIN BATCH INSERT INTO {keyspace}.t (k, v) VALUES ('c', '{mark}'); "
        "INSERT INTO {keyspace}.t (k, v) VALUES ('d', '{mark}'); APPLY BATCH",
    ),
    ("CREATE INDEX", "CREATE INDEX {mark} ON {keyspace}.t (v)"),
    ("TRUNCATE", "TRUNCATE /* {mark} */ {keyspace}.t"),
    ("DROP KEYSPACE", "DROP KEYSPACE /* {mark} */ {keyspace}"),
]


class Deployment(NamedTuple):
    name: str
    options: list[str]
    copies: int = 1


ALONE = Deployment("one node", [])
REPLICATED = Deployment("a replica set and a ring", ["--replica-set=3", "--nodes=3"], copies=3)
SHARDED = Deployment("two shards", ["--shards=2"])


class Write(NamedTuple):
    kind: str
    is_stored: bool
    least_copies: int


class Load:
    """Makes every kind of write. Of the requests with one mark, the last is the one to judge."""

    def __init__(self, server: Server, copies: int, seed: int) -> None:
        self._server = server
        self._copies = copies
        self._chance = random.Random(seed)
        self._numbers = itertools.count()
        self.writes: dict[str, Write] = {}

    def mark(self, kind: str, is_stored: bool = True) -> str:
        mark = f"mark{next(self._numbers):06}"
        majority = 1 if kind.startswith("HBase") else self._copies // 2 + 1
        self.writes[mark] = Write(kind, is_stored, majority)
        # One of the two is whole, wherever a block of a log may end.
        return mark * 2

    def write_documents(self) -> None:
        mongo = self._server.mongo()
        name = self.mark("documents: create")
        mongo.command(create=name)
        index = {"key": {"value": 1}, "name": self.mark("documents: createIndexes")}
        mongo.command(createIndexes=name, indexes=[index])
        mongo.command(insert=name, documents=[{"_id": 0, "value": self.mark("documents: insert")}])
        change = {"$set": {"value": self.mark("documents: update")}}
        mongo.command(update=name, updates=[{"q": {"_id": 0}, "u": change}])
        change = {"$set": {"value": self.mark("documents: findAndModify")}}
        mongo.command(findAndModify=name, query={"_id": 0}, update=change)

        documents = [{"value": self.mark("documents: large insert")}, *[{}] * MANY_KEYS]
        mongo.command(insert=name, documents=documents)

        # The oplog names what is deleted or dropped, so those are marked by their names.
        key = {"_id": self.mark("documents: delete")}
        mongo.command(insert=name, documents=[key])
        mongo.command(delete=name, deletes=[{"q": key, "limit": 1}])

        mark = self.mark("documents: commit of a transaction")
        transaction = Transaction(mongo, self._chance)
        transaction.command(insert=name, documents=[{"_id": mark}])
        transaction.commit(comment=mark)

        name = self.mark("documents: drop")
        mongo.command(create=name)
        mongo.command(drop=name)

    def write_rows(self) -> None:
        cql = self._server.cql(Cql.QUORUM)
        keyspace = self.mark("CQL: CREATE KEYSPACE")
        create_keyspace(cql, keyspace, self._copies)
        for kind, statement in STATEMENTS:
            mark = self.mark(f"CQL: {kind}", is_stored="/* {mark} */" not in statement)
            cql.execute(statement.format(keyspace=keyspace, mark=mark))

    def write_cells(self) -> None:
        hbase = self._server.hbase()
        name = self.mark("HBase: createTable")
        hbase.create_table(name, {"f": {}})
        table = hbase.table(name)
        table.put("row", {"f:a": self.mark("HBase: put")})
        table.counter_inc(self.mark("HBase: increment"), "f:n")
        cells = dict.fromkeys((f"f:{number}" for number in range(MANY_KEYS)), "")
        table.put("wide", {"f:a": self.mark("HBase: large put"), **cells})
        table.delete(self.mark("HBase: delete"), ["f"])

    def run(self, repeats: int) -> None:
        clients = [self.write_documents, self.write_rows, self.write_cells]
        clients *= CLIENTS_FOR_EACH_PROTOCOL
        with ThreadPoolExecutor(len(clients)) as threads:
            for action in itertools.islice(itertools.cycle(["compact", "flush"]), repeats):
                for client in [threads.submit(client) for client in clients]:
                    client.result()
                # The next writes then go to new files.
                self._server.control(action)


class Verdict(NamedTuple):
    write: Write
    faults: list[str]


def observe(
    folder: Path, options: list[str], copies: int, seed: int, repeats: int
) -> list[Verdict]:
    """Traces a server whose data lies somewhere under `folder`."""
    output = folder / "trace"
    launcher = ["env", f"TMPDIR={folder}", *trace.tracer(output)]
    with Server("--hbase-port=0", *options, launcher=launcher).wait_until_ready() as server:
        load = Load(server, copies, seed)
        load.run(repeats)

    unstored = {mark for mark, write in load.writes.items() if not write.is_stored}
    observer = trace.Observer(folder, unstored)
    with output.open() as lines:
        observer.follow(trace.read_calls(lines))
    verdicts = []
    for mark, write in load.writes.items():
        synced_in, unsynced = observer.outcomes[mark]
        faults = [f"{what} was not synced" for what in unsynced]
        if len(synced_in) < write.least_copies:
            faults.append(f"{mark} was synced in {len(synced_in)} of {write.least_copies} folders")
        verdicts.append(Verdict(write, faults))
    return verdicts


def check_synced(
    folder: Path, engines: Engines, nodes: Deployment, seed: int, repeats: int
) -> None:
    options = [f"--dir={folder}/new/folders/data", *engines.arguments(), *nodes.options]
    verdicts = observe(folder, options, nodes.copies, seed, repeats)
    if faults := [f"{write.kind}: {fault}" for write, faults in verdicts for fault in faults]:
        raise BrokenPromiseError("\n".join([f"{nodes.name}, {engines}:", *sorted(set(faults))]))
    kinds = {write.kind for write, _ in verdicts}
    print(f"{nodes.name}, {engines}: all {len(verdicts)} writes of {len(kinds)} kinds were synced")


def check_unsynced(folder: Path, engines: Engines, seed: int, repeats: int) -> None:
    """Shows that the check can fail."""
    verdicts = observe(folder, ["--temp", *engines.arguments()], 1, seed, repeats)
    if passed := [write.kind for write, faults in verdicts if not faults]:
        raise BrokenPromiseError(f"with --temp, {engines}, these seem synced: {passed}")
    print(f"--temp, {engines}: all {len(verdicts)} writes fail the check, as they should")


def run(folder: Path, all_engines: list[Engines], seed: int, repeats: int) -> None:
    for engines in all_engines:
        for deployment in ALONE, REPLICATED, SHARDED:
            check_synced(Path(mkdtemp(dir=folder)), engines, deployment, seed, repeats)
        check_unsynced(Path(mkdtemp(dir=folder)), engines, seed, repeats)
