"""Times what a test suite waits for, beside the real servers: start-up, and a return to known data.

    benchmark.py GEMEL DOWNLOADS [CONTESTANT...]

It prints the tables of docs/performance.md. Naming contestants runs only those.
"""

import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from signal import SIGKILL, SIGTERM
from statistics import median
from tempfile import TemporaryDirectory

from bare_clients import RefusedError
from wire import Client, Cql, CqlAtQuorum, Mongo

CASSANDRA = Path(__file__).resolve().parent.parent / "real_servers" / "cassandra.sh"
PATIENCE_SECONDS = 150
TABLES = 20
RECORDS_IN_EACH = (50, 1000)


@dataclass(frozen=True)
class Contestant:
    name: str
    client: type[Client]
    # Its words are formatted with the paths, the port of the first write, and a spare port.
    command: str
    starts: int = 9
    # How it goes back to known data: "restore", "reload", or "" to leave that out.
    way_back: str = ""
    # So many are started together, each with its number as {node}.
    processes: int = 1
    # The earlier contestant to which it is compared.
    rival: str = ""


UNITS = ["ms", "MiB", *["ms"] * len(RECORDS_IN_EACH)]
DOCUMENTS = "{gemel} serve --mongo-port {port} --cql-port 0 --http-port {spare}"
COLUMNS = "{gemel} serve --cql-port {port} --mongo-port 0 --http-port {spare}"
MONGOD = "bin/mongod --bind_ip 127.0.0.1 --port {port} --dbpath {data} --nounixsocket"
CONTESTANTS = [
    Contestant("Gemel, documents", Mongo, f"{DOCUMENTS} --temp", way_back="restore"),
    Contestant("Gemel, documents, synced", Mongo, DOCUMENTS + " --dir {data}"),
    Contestant(
        "MongoDB 8.0",
        Mongo,
        "{downloads}/mongodb-8.0/" + MONGOD,
        3,
        "reload",
        rival="Gemel, documents",
    ),
    Contestant(
        "MongoDB 7.0",
        Mongo,
        "{downloads}/mongodb-7.0/" + MONGOD,
        3,
        "reload",
        rival="Gemel, documents",
    ),
    Contestant("Gemel, CQL", Cql, f"{COLUMNS} --temp", way_back="restore"),
    Contestant("Gemel, CQL, synced", Cql, COLUMNS + " --dir {data}"),
    Contestant("Gemel, ring of 3", CqlAtQuorum, f"{COLUMNS} --temp --nodes 3", way_back="restore"),
    Contestant(
        "Cassandra",
        Cql,
        "{cassandra} {data} 127.0.0.1 {port} {spare} -Xms512m -Xmx512m",
        starts=1,
        way_back="reload",
        rival="Gemel, CQL",
    ),
    Contestant(
        "Cassandra, ring of 3",
        CqlAtQuorum,
        "{cassandra} {data}/{node} 127.0.0.{node} {port} {spare} -Xms512m -Xmx512m",
        starts=1,
        processes=3,
        rival="Gemel, ring of 3",
    ),
]


@dataclass(frozen=True)
class Started:
    client: Client
    http_port: int
    seconds: float
    resident_mebibytes: float


def free_ports() -> tuple[int, int]:
    address = ("127.0.0.1", 0)
    with socket.create_server(address) as first, socket.create_server(address) as second:
        return first.getsockname()[1], second.getsockname()[1]


def await_first_write(contestant: Contestant, port: int, began: float) -> Client:
    while True:
        try:
            client = contestant.client(port)
            client.first_write()
            return client
        except (ConnectionError, RefusedError):
            waited = time.perf_counter() - began
            if waited > PATIENCE_SECONDS:
                raise
            time.sleep(waited / 100)


@contextmanager
def start(contestant: Contestant, programs: dict[str, object]) -> Iterator[Started]:
    port, spare = free_ports()
    with TemporaryDirectory() as scratch:
        data = Path(scratch, "data")
        data.mkdir()
        values = {**programs, "data": data, "port": port, "spare": spare}
        words = contestant.command.split()
        began = time.perf_counter()
        servers = [
            subprocess.Popen(
                [word.format(node=node + 1, **values) for word in words], stdout=subprocess.DEVNULL
            )
            for node in range(contestant.processes)
        ]
        try:
            client = await_first_write(contestant, port, began)
            seconds = time.perf_counter() - began
            yield Started(client, spare, seconds, sum(resident_mebibytes(s.pid) for s in servers))
        finally:
            for server in servers:
                # A Cassandra node can hang in its shutdown when its peers go at the same time.
                server.send_signal(SIGKILL if len(servers) > 1 else SIGTERM)
            for server in servers:
                server.wait()


def resident_mebibytes(process: int) -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


def seconds_of(work: Callable[[], None]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def time_way_back(contestant: Contestant, server: Started, records: int) -> float:
    """Each round plays a test that writes to every table, and then undoes it."""
    client = server.client
    requests = list(client.loading(TABLES, records))

    def reload() -> None:
        for request in requests:
            client.run(request)

    def control(name: str) -> None:
        with closing(HTTPConnection("127.0.0.1", server.http_port)) as http:
            http.request("POST", f"/{name}/loaded")
            assert http.getresponse().status == HTTPStatus.OK

    reload()
    restores = contestant.way_back == "restore"
    if restores:
        control("snapshot")
    rounds = []
    for _ in range(9 if restores else 3):
        for table in range(TABLES):
            client.run(client.insertion(table, range(records, records + 10)))
        rounds.append(seconds_of((lambda: control("restore")) if restores else reload))
        assert all(client.count(table) == records for table in range(TABLES))
    return median(rounds)


def measure(contestant: Contestant, programs: dict[str, object]) -> list[float]:
    """The figures of UNITS, or only the first two."""
    starts = []
    ways_back = []
    for _ in range(contestant.starts):
        with start(contestant, programs) as server:
            starts.append(server)
            if contestant.way_back and len(starts) == contestant.starts:
                ways_back = [time_way_back(contestant, server, each) for each in RECORDS_IN_EACH]
    return [
        median(each.seconds for each in starts) * 1000,
        median(each.resident_mebibytes for each in starts),
        *(seconds * 1000 for seconds in ways_back),
    ]


def print_row(name: str, cells: list[str]) -> None:
    print("|", " | ".join([name, *cells, *[""] * (len(UNITS) - len(cells))]), "|", flush=True)


def main(gemel: str, downloads: str, *only: str) -> None:
    programs: dict[str, object] = {"gemel": gemel, "downloads": downloads, "cassandra": CASSANDRA}
    sizes = " | ".join(f"Back to {TABLES} × {records:,}" for records in RECORDS_IN_EACH)
    print(f"| | First write | Memory | {sizes} |\n|---|--:|--:|--:|--:|")
    figures = {}
    for contestant in CONTESTANTS:
        if only and contestant.name not in only:
            continue
        own = figures[contestant.name] = measure(contestant, programs)
        print_row(contestant.name, [f"{n:,.1f} {u}" for n, u in zip(own, UNITS, strict=False)])
        if contestant.rival in figures:
            pairs = zip(own, figures[contestant.rival], strict=False)
            print_row("Ratio", [f"{theirs / ours:,.1f}x" for theirs, ours in pairs])


if __name__ == "__main__":
    main(*sys.argv[1:])
