"""Times `gemel import` and `gemel export` beside MongoDB's tools and cqlsh's COPY.

    time_transfers.py ROWS GEMEL_PROGRAM FOLDER_OF_MONGODB_TOOLS

Run it under scripts/real-servers. Each tool moves the same rows into and out of the real server;
then Gemel's commands do the same with `gemel serve --temp`. The rows that come back are counted.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from pymongo import MongoClient

Command = Sequence[str | Path]

SCRATCH = f"scratch_{uuid.uuid4().hex[:12]}"
COLUMNS = ["id", "town", "day", "rain", "count", "note"]
SCHEMA = "(id bigint PRIMARY KEY, town text, day date, rain double, count int, note text)"
WORDS = ["drizzle", "fog", "hail", "rain", "sleet", "snow", "sun", "thunder"]


def write_samples(folder: Path, rows: int) -> None:
    draw = random.Random(1)
    with (folder / "in.csv").open("w") as table, (folder / "in.json").open("w") as lines:
        print(*COLUMNS, sep=",", file=table)
        for number in range(rows):
            day = f"20{draw.randint(10, 29)}-{draw.randint(1, 12):02}-{draw.randint(1, 28):02}"
            rain, note = draw.randrange(1000) / 10, " ".join(draw.choices(WORDS, k=12))
            row = [number, f"town {draw.randrange(5000)}", day, rain, draw.randrange(10**6), note]
            print(*row, sep=",", file=table)
            print(json.dumps(dict(zip(COLUMNS, row, strict=True))), file=lines)


def seconds_for(command: Command) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed: {done.stderr}")
    return time.perf_counter() - start


def cqlsh(uri: str, statement: str) -> Command:
    server = urlsplit(uri)
    program = Path(sys.executable).with_name("cqlsh")
    return [
        program,
        str(server.hostname),
        str(server.port),
        "--request-timeout=60",
        "-e",
        statement,
    ]


class Race:
    def __init__(self, rows: int, gemel: Path, tools: Path, folder: Path) -> None:
        self.rows, self.gemel, self.tools, self.folder = rows, gemel, tools, folder

    def there_and_back(
        self, extension: str, load: Callable[[Path], Command], dump: Callable[[Path], Command]
    ) -> tuple[float, float]:
        out = self.folder / f"out.{extension}"
        out.unlink(missing_ok=True)
        seconds = seconds_for(load(self.folder / f"in.{extension}")), seconds_for(dump(out))
        with out.open() as written:
            count = sum(1 for _ in written) - (extension == "csv")
        if count != self.rows:
            sys.exit(f"{count} rows came back in place of {self.rows}")
        return seconds

    def by_gemel(self, uri: str, extension: str) -> tuple[float, float]:
        place = ["--target", f"{uri}/{SCRATCH}", "--collection", f"gemel_{extension}"]
        return self.there_and_back(
            extension,
            lambda file: [self.gemel, "import", file, *place],
            lambda file: [self.gemel, "export", file, *place],
        )

    def by_mongo_tools(self, uri: str, extension: str) -> tuple[float, float]:
        place = [f"--uri={uri}/{SCRATCH}", f"--collection=tools_{extension}", f"--type={extension}"]
        header = ["--headerline"] if extension == "csv" else []
        fields = ["--fields=" + ",".join(["_id", *COLUMNS])] if extension == "csv" else []
        return self.there_and_back(
            extension,
            lambda file: [self.tools / "mongoimport", *place, *header, file],
            lambda file: [self.tools / "mongoexport", *place, *fields, "--out", file],
        )

    def by_cqlsh(self, uri: str) -> tuple[float, float]:
        copy = f"COPY {SCRATCH}.tools ({', '.join(COLUMNS)})"
        return self.there_and_back(
            "csv",
            lambda file: cqlsh(uri, f"{copy} FROM '{file}' WITH HEADER = true"),
            lambda file: cqlsh(uri, f"{copy} TO '{file}' WITH HEADER = true"),
        )


def report(name: str, *contestants: tuple[float, float]) -> None:
    for direction, (theirs, *ours) in zip(
        ["import", "export"], zip(*contestants, strict=True), strict=True
    ):
        cells = "".join(f"{seconds:12.2f} s {theirs / seconds:5.1f}x" for seconds in ours)
        print(f"{direction} {name:<18}{theirs:9.2f} s{cells}", flush=True)


def run(race: Race, gemel: dict[str, str], mongodb: str, cassandra: str) -> None:
    print(f"{f'{race.rows:,} rows':<25}{'their tool':>11}{'gemel, their server':>21}", end="")
    print(f"{'gemel, Gemel':>21}")
    for extension in ["json", "csv"]:
        theirs = race.by_mongo_tools(mongodb, extension)
        ours = [race.by_gemel(uri, extension) for uri in [mongodb, gemel["documents"]]]
        report(f"{extension.upper()}, documents", theirs, *ours)

    replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
    create = f"CREATE KEYSPACE {SCRATCH} WITH replication = {replication};"
    for table in ["tools", "gemel_csv", "gemel_json"]:
        create += f"CREATE TABLE {SCRATCH}.{table} {SCHEMA};"
    for uri in [cassandra, gemel["columns"]]:
        seconds_for(cqlsh(uri, create))
    race.by_gemel(cassandra, "json")  # Warms Cassandra's JVM.
    theirs = race.by_cqlsh(cassandra)
    report(
        "CSV, rows", theirs, *(race.by_gemel(uri, "csv") for uri in [cassandra, gemel["columns"]])
    )


def main() -> None:
    rows, program, tools = int(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3])
    mongodb = os.environ.get("GEMEL_MONGODB7_URI") or os.environ["GEMEL_MONGODB_URI"]
    cassandra = os.environ["GEMEL_CASSANDRA_URI"]
    serve = [str(program), "serve", "--temp", "--json"]
    serve += ["--mongo-port", "0", "--cql-port", "0", "--http-port", "0"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(serve, stdout=subprocess.PIPE) as server,
    ):
        try:
            assert server.stdout is not None
            places = json.loads(server.stdout.readline())
            write_samples(Path(folder), rows)
            run(Race(rows, program, tools, Path(folder)), places, mongodb, cassandra)
        finally:
            server.terminate()
            MongoClient[dict[str, object]](mongodb).drop_database(SCRATCH)
            seconds_for(cqlsh(cassandra, f"DROP KEYSPACE IF EXISTS {SCRATCH}"))


if __name__ == "__main__":
    main()
