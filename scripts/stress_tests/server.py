"""A `gemel serve` that can be killed at any moment, even before it is ready, and measured."""

import json
import os
import re
import signal
import subprocess
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, NamedTuple

from bare_clients import PATIENCE_SECONDS, Cql, Mongo, RefusedError
from stress_tests.clients import connect_to_hbase

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("GEMEL_PROGRAM", ROOT / "build/release/gemel")).resolve()
MIB = 1 << 20
STAT_BLOCK_BYTES = 512
# Files, threads and workers come and go while they are measured.
GONE = FileNotFoundError, ProcessLookupError


class BrokenPromiseError(Exception):
    """The server did what it must not."""


def expect_equal(found: object, expected: object, what: str) -> None:
    if found != expected:
        raise BrokenPromiseError(f"{what}: found {found!r:.2000}, expected {expected!r:.2000}")


class Engines(NamedTuple):
    documents: str
    columns: str

    def __str__(self) -> str:
        return f"documents on {self.documents}, columns on {self.columns}"

    def arguments(self) -> list[str]:
        return ["--document-engine", self.documents, "--column-engine", self.columns]


ENGINES = {"usual": Engines("lmdb", "rocksdb"), "swapped": Engines("rocksdb", "lmdb")}


def _add_up(measure: Callable[[Path], int], paths: Iterable[Path]) -> int:
    total = 0
    for path in paths:
        with suppress(*GONE):
            total += measure(path)
    return total


def bytes_on_disk(folder: Path) -> int:
    return _add_up(lambda path: path.stat().st_blocks * STAT_BLOCK_BYTES, folder.rglob("*"))


def check_folder(folder: Path) -> None:
    """`gemel check` writes nothing, so it leaves the recovery to the next start."""
    check = subprocess.run([PROGRAM, "check", folder], capture_output=True, text=True)
    if check.returncode != 0:
        raise BrokenPromiseError(f"gemel check says:\n{check.stdout}{check.stderr}")


class Server(ExitStack):
    """Leaving its `with` block closes its clients and kills it."""

    def __init__(self, *arguments: str | Path, launcher: Sequence[str | Path] = ()) -> None:
        """`launcher` is a command that becomes the server, as `prlimit` does."""
        super().__init__()
        ports = [f"--{name}-port=0" for name in ("mongo", "cql", "http")]
        command = [*launcher, PROGRAM, "serve", "--json", f"--parent={os.getpid()}", *ports]
        self._process = subprocess.Popen(
            [*command, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        self.addresses: dict[str, str] = {}
        self.callback(self._finish)

    def wait_until_ready(self) -> "Server":
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        if not line:
            self._process.wait()
            self._finish()
        self.addresses = json.loads(line)
        return self

    def kill(self) -> bool:
        """Returns whether it had become ready."""
        self._process.kill()
        assert self._process.stdout is not None
        return bool(self.addresses or self._process.stdout.read())

    def _finish(self) -> None:
        self._process.kill()
        # A tracer shares the pipe for errors, so this waits for that as well.
        _, errors = self._process.communicate()
        if self._process.returncode != -signal.SIGKILL:
            raise BrokenPromiseError(f"the server ended with {self._process.returncode}: {errors}")

    def port(self, service: str) -> int:
        """Of a cluster's nodes, the first."""
        return int(re.findall(r":(\d+)", self.addresses[service])[0])

    def mongo(self, database: str = "scratch") -> Mongo:
        return self.enter_context(closing(Mongo(self.port("documents"), database)))

    def cql(self, level: int = Cql.ONE) -> Cql:
        return self.enter_context(closing(Cql(self.port("columns"), level)))

    def hbase(self) -> Any:
        return self.enter_context(closing(connect_to_hbase(self.port("hbase"))))

    def control(self, action: str) -> Any:
        """Does what `gemel ctl` does, and returns the status."""
        with closing(HTTPConnection("127.0.0.1", self.port("control"), PATIENCE_SECONDS)) as http:
            http.request("GET" if action == "status" else "POST", f"/{action}")
            reply = http.getresponse()
            body = json.load(reply)
        if reply.status != HTTPStatus.OK:
            raise RefusedError(body)
        return body

    def heap_bytes(self) -> int:
        """Resident memory that no file backs. The kernel can take back the pages of a file."""

        def of_one(process: Path) -> int:
            sizes = re.findall(r"RssAnon:\s*(\d+) kB", (process / "status").read_text())
            return sum(map(int, sizes)) << 10

        return _add_up(of_one, self._processes())

    def descriptors(self) -> int:
        return _add_up(lambda process: len(os.listdir(process / "fd")), self._processes())

    def _processes(self) -> list[Path]:
        """The server, and its workers for scripts."""
        own = Path(f"/proc/{self._process.pid}")
        processes = [own]
        for thread in (own / "task").iterdir():
            with suppress(*GONE):
                children = (thread / "children").read_text().split()
                processes += (Path("/proc", child) for child in children)
        return processes
