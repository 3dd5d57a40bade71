"""Watches memory, descriptors and disk under a long mixed load.

The load comes in beats, one a second. Each also turns the server's clock, so that half an hour
sees many lifetimes of an idle session. The first third of the run is left to fill the caches, the
memtables and the oplog. A figure is flat if its mean over the last third is hardly above its mean
over the second.
"""

import random
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from stress_tests.server import MIB, BrokenPromiseError, Engines, Server, bytes_on_disk
from stress_tests.soak_load import DocumentLoad, HbaseLoad, RowLoad

SERVER_SECONDS_IN_BEAT = 10
BEATS_BETWEEN_REPORTS = 60


class Figure(NamedTuple):
    name: str
    allowed_growth: float

    def is_flat(self, samples: list[float]) -> bool:
        _, second, last = means_of_thirds(samples)
        return last <= second * (1 + self.allowed_growth)


HEAP = Figure("heap, MiB", 0.03)
# These two rise and fall with each compaction, and a third does not hold a whole number of those.
DESCRIPTORS = Figure("descriptors", 0.10)
DISK = Figure("disk, MiB", 0.10)


def means_of_thirds(samples: list[float]) -> list[float]:
    size = len(samples) // 3
    return [fmean(samples[third * size : (third + 1) * size]) for third in range(3)]


class Soak:
    def __init__(self, server: Server, seed: int) -> None:
        self._server = server
        chance = random.Random(seed)
        self._loads = [load(server, chance) for load in (DocumentLoad, RowLoad, HbaseLoad)]
        self.beats = 0
        self.samples: dict[Figure, list[float]] = {HEAP: [], DESCRIPTORS: [], DISK: []}

    def beat(self) -> None:
        for load in self._loads:
            load.beat(self.beats)
        self._server.control(f"advance/{SERVER_SECONDS_IN_BEAT}s")
        self.beats += 1
        self.samples[HEAP].append(self._server.heap_bytes() / MIB)
        self.samples[DESCRIPTORS].append(self._server.descriptors())
        self.samples[DISK].append(bytes_on_disk(Path(self._server.addresses["folder"])) / MIB)

    def lately(self) -> str:
        return "; ".join(
            f"{figure.name} {fmean(samples[-BEATS_BETWEEN_REPORTS:]):.0f}"
            for figure, samples in self.samples.items()
        )


def serve(folder: Path, engines: Engines) -> Server:
    options = "--hbase-port=0", "--allow-test-controls", *engines.arguments()
    return Server("--dir", folder, *options).wait_until_ready()


def run(folder: Path, all_engines: list[Engines], seed: int, minutes: float) -> None:
    with ExitStack() as servers:
        soaks = {
            engines: Soak(servers.enter_context(serve(folder / engines.documents, engines)), seed)
            for engines in all_engines
        }
        # A slow machine takes longer, rather than judge caches that have not filled.
        for _ in range(max(round(minutes * 60), 3)):
            start = time.monotonic()
            for engines, soak in soaks.items():
                soak.beat()
                if soak.beats % BEATS_BETWEEN_REPORTS == 0:
                    print(f"{engines}, beat {soak.beats}: {soak.lately()}")
            time.sleep(max(0, start + 1 - time.monotonic()))

    growing = []
    for engines, soak in soaks.items():
        print(f"\n{engines}: the means over each third of {soak.beats} beats")
        for figure, samples in soak.samples.items():
            print(f"  {figure.name:12}", *(f"{mean:8.1f}" for mean in means_of_thirds(samples)))
            if not figure.is_flat(samples):
                growing.append(f"{figure.name} ({engines})")
    if growing:
        raise BrokenPromiseError(f"still growing: {'; '.join(growing)}")
