"""Runs the gemel program as a user would."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("GEMEL_PROGRAM", ROOT / "build/release/gemel")).resolve()
FREE_PORTS = ["--mongo-port", "0", "--cql-port", "0", "--http-port", "0"]


def on_engine(engine):
    return ["--document-engine", engine, "--column-engine", engine]


def run_gemel(*arguments, **options):
    command = [PROGRAM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=500, **options)


class GemelServer:
    """A `gemel serve` on free ports, ready when constructed."""

    def __init__(self, *arguments, mongo_port=0, cql_port=0, **options):
        ports = ["--mongo-port", mongo_port, "--cql-port", cql_port, "--http-port", 0]
        command = [PROGRAM, "serve", *map(str, [*ports, *arguments])]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options)
        ports = {}
        for line in self.process.stdout:
            ports.update(re.findall(r"(\w+)://127\.0\.0\.1:(\d+)", line))
            if line.startswith("Gemel is ready"):
                break
        else:
            raise RuntimeError(f"gemel serve ended with status {self.process.wait()}")
        self.mongo_port = int(ports["mongodb"])
        self.mongo_uri = f"mongodb://127.0.0.1:{self.mongo_port}"
        self.cql_port = int(ports["cql"])
        self.hbase_port = int(ports["hbase"]) if "hbase" in ports else None
        self.http_port = int(ports["http"])

    def ctl(self, *arguments):
        return run_gemel("ctl", "--http-port", self.http_port, *arguments, check=True).stdout

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdout.close()
        if self.process.returncode is None:
            self.process.terminate()
            assert self.process.wait(timeout=60) == 0
