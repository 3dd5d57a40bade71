"""The servers that the performance page needs, each started when it is first asked for."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "build/release/gemel"
# On two cores Cassandra takes about this long to reach its speed, with plateaus on the way.
WARM_UP_SECONDS = 100
# What a trial run has in place of each section's sizes.
TRIAL_SIZES = {"records": 1000, "seconds": 0.05, "rounds": 1, "warm_up": 0}


@dataclass
class Run:
    """What `gemel bench --json` printed. The first target is Gemel."""

    report: dict[str, Any]

    def figures(self, phase: str, key: str) -> list[dict[str, Any]]:
        """One for each target, with its `median`, `low` and `high`."""
        return [row["figures"][key] for row in self.report["results"] if row["phase"] == phase]

    def phases(self) -> list[str]:
        """Those of the workload itself."""
        rows = self.report["results"]
        return list(dict.fromkeys(row["phase"] for row in rows if "throughput" in row["figures"]))

    def servers(self) -> list[str]:
        return [target["description"] for target in self.report["targets"]]


@dataclass
class Gemel:
    documents: str
    columns: str


class Lab(ExitStack):
    def __init__(self, is_trial: bool, is_warm: bool) -> None:
        super().__init__()
        self.is_trial = is_trial
        self.is_warm = is_warm
        # What ends with the section. The real servers stay, since they are slow to warm.
        self.section = self.enter_context(ExitStack())

    def bench(self, workload: str, targets: list[str], **options: object) -> Run:
        """Each server has its default compression, as it has its other defaults."""
        command = [str(PROGRAM), "bench", workload, "--compression", "default"]
        for name, value in (options | TRIAL_SIZES if self.is_trial else options).items():
            command += ["--" + name.replace("_", "-"), str(value)]
        for target in targets:
            command += ["--target", target]
        return Run(json.loads(subprocess.check_output([*command, "--json"])))

    def gemel(self, syncs: bool = False) -> Gemel:
        """A new one, so that no section inherits another's files."""
        storage = ["--temp"]
        if syncs:
            storage = ["--dir", self.section.enter_context(tempfile.TemporaryDirectory()) + "/data"]
        ports = ["--mongo-port", "0", "--cql-port", "0", "--http-port", "0"]
        command = [str(PROGRAM), "serve", *storage, *ports]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.section.enter_context(server)
        self.section.callback(server.terminate)
        assert server.stdout
        return Gemel(server.stdout.readline().split()[1], server.stdout.readline().split()[1])

    @cached_property
    def mongodbs(self) -> list[str]:
        names = ["GEMEL_MONGODB_URI", "GEMEL_MONGODB7_URI"]
        found = os.environ if names[0] in os.environ else self._start("--timing", names[0])
        return [found[name] for name in names if name in found]

    @cached_property
    def replica_sets(self) -> list[str]:
        found = self._start("--timing-replica-sets", "GEMEL_MONGODB_URI")
        return [found["GEMEL_MONGODB_URI"], found["GEMEL_MONGODB7_URI"]]

    @cached_property
    def cassandra(self) -> str:
        return self._warm_cassandra("GEMEL_CASSANDRA_URI", "periodic")

    @cached_property
    def synced_cassandra(self) -> str:
        return self._warm_cassandra("GEMEL_SYNCED_CASSANDRA_URI", "batch")

    def _warm_cassandra(self, variable: str, log_sync: str) -> str:
        uri = os.environ.get(variable)
        if uri and self.is_warm:
            return uri
        name = "GEMEL_CASSANDRA_URI"
        uri = uri or self._start("--timing", name, CASSANDRA_COMMITLOG_SYNC=log_sync)[name]
        print("Warming Cassandra up", file=sys.stderr)
        end = time.monotonic() + (0 if self.is_trial else WARM_UP_SECONDS)
        while time.monotonic() < end:
            self.bench("core", [uri], records=20_000, rounds=1, warm_up=0)
            self.bench("points", [uri], records=20_000, connections=32, rounds=1, warm_up=0)
        return uri

    def _start(self, mode: str, wanted: str, **settings: str) -> dict[str, str]:
        """Runs scripts/real-servers, which starts only those whose variable is not set."""
        others = {"GEMEL_MONGODB_URI": "none", "GEMEL_CASSANDRA_URI": "none"}
        environment = {**os.environ, **others, **settings}
        del environment[wanted]
        report_and_wait = ["bash", "-c", "env | grep '^GEMEL_.*_URI=' | xargs; cat"]
        keeper = subprocess.Popen(
            [ROOT / "scripts/real-servers", mode, *report_and_wait],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.enter_context(keeper)
        assert keeper.stdout
        words = keeper.stdout.readline().split()
        if not words:
            sys.exit("The real servers did not start.")
        return dict(word.split("=", 1) for word in words)
