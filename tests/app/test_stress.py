"""A short run of each test of `scripts/stress`, and proof that its checks can fail."""

import shutil
import subprocess
from pathlib import Path

import pytest

from stress_tests import column_workers, crashes, document_workers, large, soak, syncs, trace
from stress_tests.server import ENGINES, BrokenPromiseError

on_both_pairings = pytest.mark.parametrize("engines", ENGINES.values(), ids=ENGINES)


@on_both_pairings
def test_nothing_acknowledged_is_lost_to_kill_9(tmp_path, engines):
    crashes.Trial(tmp_path, engines, seed=1).play(rounds=6)


@pytest.fixture
def trial(tmp_path):
    trial = crashes.Trial(tmp_path / "data", ENGINES["usual"], seed=1)
    trial.play(rounds=0)
    return trial


def test_each_worker_notices_a_write_that_was_taken_back(tmp_path, trial):
    workers = [worker for worker in trial.workers if not isinstance(worker, crashes.Compactor)]
    shutil.copytree(tmp_path / "data", tmp_path / "earlier")
    with trial.start():
        for worker in workers:
            before = worker.state
            while worker.state == before:
                worker.step()
    shutil.rmtree(tmp_path / "data")
    shutil.move(tmp_path / "earlier", tmp_path / "data")
    with trial.start():
        for worker in workers:
            with pytest.raises(BrokenPromiseError, match="acknowledged"):
                worker.check()


def test_half_a_batch_is_noticed(trial):
    (batcher,) = (worker for worker in trial.workers if isinstance(worker, column_workers.Batcher))
    with trial.start():
        with pytest.raises(ConnectionError), batcher.attempt("batch", {("a", 0): 1, ("b", 0): 1}):
            batcher.cql.execute("UPDATE a SET value = 1 WHERE p = 0")
            raise ConnectionError
        with pytest.raises(BrokenPromiseError, match="batch in flight"):
            batcher.check()


def test_an_index_or_view_that_lacks_a_record_is_noticed(trial):
    with trial.start() as server:
        mongo = server.mongo()
        mongo.command(insert="c", documents=[{"value": 1}, {"value": 2}])
        index = {"name": "i", "key": {"value": 1}, "partialFilterExpression": {"value": 1}}
        mongo.command(createIndexes="c", indexes=[index])
        with pytest.raises(BrokenPromiseError, match="the index i"):
            document_workers.check_index(mongo, "c", "i")

        cql = server.cql()
        cql.execute("USE crashes")
        cql.execute("INSERT INTO items (p, k, value, shade) VALUES (0, 0, 1, 0)")
        cql.execute(column_workers.view_statement("partial", "k > 0"))
        with pytest.raises(BrokenPromiseError, match="the view partial"):
            column_workers.check_view(cql, "partial")


@pytest.fixture
def tracing():
    if subprocess.run(["strace", "-o/dev/null", "true"]).returncode != 0:
        pytest.skip("this container does not let one process trace another")


@on_both_pairings
def test_each_write_is_synced_before_its_reply(tmp_path, engines, tracing):
    syncs.check_synced(tmp_path, engines, syncs.ALONE, seed=1, repeats=2)


def test_no_write_to_a_temporary_server_passes_for_synced(tmp_path, tracing):
    syncs.check_unsynced(tmp_path, ENGINES["usual"], seed=1, repeats=1)


REQUEST = '1 recvfrom(5<socket:[9]>, "mark000001", 99, 0, NULL, NULL) = 10'
WRITE = '1 write(6</data/log>, "mark000001", 10) = 10'
SYNC = "2 fdatasync(6</data/log>) = 0"
SYNC_BEGINS = "2 fdatasync(6</data/log> <unfinished ...>"
SYNC_ENDS = "2 <... fdatasync resumed>) = 0"
FAILED_SYNC = "2 fdatasync(6</data/log>) = -1 EIO (Input/output error)"
NEW_FILE = '1 openat(AT_FDCWD</>, "/data/log", O_WRONLY|O_CREAT, 0644) = 6</data/log>'
SYNC_OF_FOLDER = "1 fsync(7</data>) = 0"
PAGE, SYNC_OF_PAGE = (line.replace("log", "data.mdb") for line in (WRITE, SYNC))
REPLY = '1 sendto(5<socket:[9]>, "ok", 2, 0, NULL, 0) = 2'


@pytest.mark.parametrize(
    ("lines", "is_durable"),
    [
        ([REQUEST, WRITE, SYNC_BEGINS, SYNC_ENDS, REPLY], True),
        ([NEW_FILE, SYNC_OF_FOLDER, REQUEST, WRITE, SYNC, REPLY], True),
        ([NEW_FILE, REQUEST, WRITE, SYNC, REPLY], False),
        ([REQUEST, REPLY, WRITE, SYNC], False),
        ([REQUEST, WRITE, SYNC_BEGINS, REPLY, SYNC_ENDS], False),
        ([REQUEST, SYNC_BEGINS, WRITE, SYNC_ENDS, REPLY], False),
        ([REQUEST, WRITE, FAILED_SYNC, REPLY], False),
        ([REQUEST, PAGE, SYNC_OF_PAGE, REPLY], False),
    ],
)
def test_only_the_right_order_of_calls_is_durable(lines, is_durable):
    observer = trace.Observer(Path("/data"), unstored_marks=set())
    observer.follow(trace.read_calls(lines))
    synced_in, unsynced = observer.outcomes["mark000001"]
    assert bool(synced_in and not unsynced) == is_durable


@on_both_pairings
def test_the_soak_sees_growth_while_its_data_set_fills(tmp_path, engines):
    with soak.serve(tmp_path, engines) as server:
        run = soak.Soak(server, seed=1)
        while run.beats < 6 or soak.DISK.is_flat(run.samples[soak.DISK]):
            assert run.beats < 100
            run.beat()


def test_a_leak_is_told_from_a_cache_that_fills():
    assert soak.HEAP.is_flat([min(beat, 500) + beat % 60 for beat in range(1800)])
    assert not soak.HEAP.is_flat([min(beat, 500) + beat / 20 for beat in range(1800)])


def test_the_phases_of_the_large_run_give_the_right_answers(tmp_path):
    large.run(tmp_path, [ENGINES["usual"]], seed=1, gigabytes=0.01)
