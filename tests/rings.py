"""Three nodes that can be stopped and started: Gemel's, or real Cassandra's."""

import json
import subprocess

from ports import free_port, is_listening

from gemel_server import ROOT, GemelServer
from waiting import PATIENCE_SECONDS, eventually

NODES = (1, 2, 3)


class GemelRing(GemelServer):
    def __init__(self, *arguments):
        super().__init__(*(arguments or ["--temp", "--nodes", 3]))

    def stop(self, node):
        self.ctl("stop", f"node{node}")

    def start(self, node):
        self.ctl("start", f"node{node}")

    def nodes(self, *arguments):
        return json.loads(self.ctl("--json", "status", *arguments))["ring"]["nodes"]

    def has_hints(self):
        return any(node["hints"] for node in self.nodes())


class CassandraRing:
    # A shorter ring delay would make a node give up when the seed is slow to answer.
    QUICK_START = [
        "-Xmx512m",
        "-XX:TieredStopAtLevel=1",
        "-Dcassandra.skip_wait_for_gossip_to_settle=0",
    ]

    def __init__(self, folder):
        self.folder = folder
        self.cql_port = free_port()
        self.storage_port = free_port()
        self.processes = {}

    def start(self, node):
        place = [self.folder / f"node{node}", f"127.0.0.{node}", self.cql_port, self.storage_port]
        script = ROOT / "scripts/real_servers/cassandra.sh"
        self.processes[node] = subprocess.Popen([script, *map(str, place), *self.QUICK_START])

        def is_ready():
            assert self.processes[node].poll() is None, place[0].with_suffix(".log").read_text()
            return is_listening(self.cql_port, f"127.0.0.{node}")

        eventually(is_ready)

    def stop(self, node):
        # A clean shutdown tells the others, as Gemel's stop does.
        self.processes[node].terminate()
        self.processes[node].wait(timeout=PATIENCE_SECONDS)

    def has_hints(self):
        return any(self.folder.glob("*/hints/*.hints"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes.values():
            process.kill()
            process.wait()
