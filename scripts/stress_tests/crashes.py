"""Kills a server under load, and checks what it has after each restart.

A round lets every worker loose, kills the server at a random moment, and starts it again. Often
that start is killed too. Then `gemel check` reads the files, and each worker compares the server's
data with its own model. A seed draws the requests and the delays, but cannot repeat where a kill
lands.
"""

import random
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path

from thriftpy2.transport import TTransportException

from stress_tests.column_workers import Batcher, HbaseWriter, RowIndexer, RowWriter, TableDropper
from stress_tests.document_workers import (
    CollectionDropper,
    DocumentIndexer,
    DocumentWriter,
    Transactor,
)
from stress_tests.server import Engines, Server, check_folder
from stress_tests.worker import State, Worker

ROUNDS_IN_FOLDER = 50
LONGEST_LOAD_SECONDS = 0.3
SHARE_OF_HEAVY_ROUNDS = 0.35
SHARE_OF_KILLED_STARTS = 0.3
USUAL_START_SECONDS = 0.02


class Compactor(Worker):
    is_heavy = True

    def connect(self, server: Server) -> None:
        self.server = server

    def step(self) -> None:
        time.sleep(self.chance.uniform(0, LONGEST_LOAD_SECONDS / 4))
        action = self.chance.choice(["flush", "compact"])
        with self.attempt(f"gemel ctl {action}"):
            self.server.control(action)

    def read(self) -> State:
        return {}


WORKERS = [
    *(DocumentWriter, DocumentIndexer, Transactor, CollectionDropper),
    *(RowWriter, RowIndexer, Batcher, TableDropper),
    *(HbaseWriter, Compactor),
]


class Trial:
    """The life of one data folder."""

    def __init__(self, folder: Path, engines: Engines, seed: int) -> None:
        self._folder = folder
        self._engines = engines
        self._chance = random.Random(seed)
        self._start_seconds = USUAL_START_SECONDS
        self.workers = [worker(random.Random(self._chance.random())) for worker in WORKERS]
        self.interrupted: Counter[str] = Counter()
        self.answered = 0

    def play(self, rounds: int) -> None:
        self._kill_a_start("the first start in a folder")
        for number in range(rounds + 1):
            with self.start() as server:
                for worker in self.workers:
                    if number == 0:
                        worker.create()
                    else:
                        worker.check()
                if number == rounds:
                    return
                self._kill_under_load(server)
            while self._chance.random() < SHARE_OF_KILLED_STARTS:
                self._kill_a_start("recovery")
            check_folder(self._folder)

    def start(self) -> Server:
        began = time.monotonic()
        server = self._launch().wait_until_ready()
        self._start_seconds = min(time.monotonic() - began, 1)
        for worker in self.workers:
            worker.connect(server)
        return server

    def _launch(self) -> Server:
        options = "--hbase-port=0", "--oplog-size=1", *self._engines.arguments()
        return Server("--dir", self._folder, *options)

    def _kill_a_start(self, kind: str) -> None:
        with self._launch() as server:
            time.sleep(self._chance.uniform(0, self._start_seconds))
            was_ready = server.kill()
        if not was_ready:
            self.interrupted[kind] += 1

    def _kill_under_load(self, server: Server) -> None:
        is_over = threading.Event()

        def work(worker: Worker) -> int:
            steps = 0
            try:
                while not is_over.is_set():
                    worker.step()
                    steps += 1
            except (ConnectionError, HTTPException, TTransportException):
                if not is_over.is_set():
                    raise
            return steps

        active = [
            worker
            for worker in self.workers
            if not worker.is_heavy or self._chance.random() < SHARE_OF_HEAVY_ROUNDS
        ]
        with ThreadPoolExecutor(len(active)) as threads:
            steps = threads.map(work, active)
            try:
                time.sleep(self._chance.uniform(0, LONGEST_LOAD_SECONDS))
            finally:
                is_over.set()
            sent = {worker.in_flight for worker in active}
            server.kill()
        self.answered += sum(steps)
        # Only what was on its way before the kill, and was never answered, counts as interrupted.
        unanswered = sent & {worker.in_flight for worker in active}
        self.interrupted.update(kind for kind in unanswered if kind)


def run(folder: Path, all_engines: list[Engines], seed: int, rounds: int) -> None:
    chance = random.Random(seed)
    interrupted: Counter[str] = Counter()
    answered = 0
    for number, done in enumerate(range(0, rounds, ROUNDS_IN_FOLDER)):
        engines = all_engines[number % len(all_engines)]
        last = min(done + ROUNDS_IN_FOLDER, rounds)
        print(f"Rounds {done + 1} to {last}: {engines}")
        trial = Trial(folder / "data", engines, chance.getrandbits(32))
        trial.play(last - done)
        shutil.rmtree(folder / "data")
        interrupted += trial.interrupted
        answered += trial.answered

    print(f"\n{answered} operations were acknowledged. The kills interrupted:")
    for kind, count in sorted(interrupted.items()):
        print(f"{count:6}  {kind}")
