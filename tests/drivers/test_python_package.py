"""The Python package from its source, and through it the controls under real drivers."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from cassandra import ConsistencyLevel, ReadTimeout
from pymongo.errors import ExecutionTimeout, OperationFailure

import gemel
from gemel_server import PROGRAM, ROOT, run_gemel
from waiting import assert_overtaken, eventually


@pytest.fixture(scope="module", autouse=True)
def built_program():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GEMEL_PROGRAM", str(PROGRAM))
        patch.setenv("PYTHONPATH", str(ROOT / "bindings/python"))
        patch.setenv("NODE_PATH", str(ROOT / "bindings"))
        yield


@pytest.fixture(
    scope="module", params=[{}, {"nodes": 3, "replica_set": 3}], ids=["alone", "clusters"]
)
def shared(request):
    with gemel.Server(**request.param) as running:
        yield running


@pytest.fixture
def shop(shared):
    shared.start_afresh()
    replication = {"class": "SimpleStrategy", "replication_factor": 1}
    shared.cql.execute(f"CREATE KEYSPACE shop WITH replication = {replication}")
    shared.cql.execute("CREATE TABLE shop.carts (id int PRIMARY KEY, item text)")
    return shared


def test_prepared_statements_and_metadata_follow_a_restore(shop):
    put = shop.cql.prepare("INSERT INTO shop.carts (id, item) VALUES (?, ?)")
    get = shop.cql.prepare("SELECT id, item FROM shop.carts")
    get.consistency_level = ConsistencyLevel.ALL
    shop.cql.execute(put, (1, "milk"))
    shop.snapshot("seeded")
    shop.cql.execute(put, (2, "eggs"))
    shop.restore("seeded")
    assert list(shop.cql.execute(get)) == [(1, "milk")]

    shop.cql.execute("DROP TABLE shop.carts")
    shop.restore("seeded")
    assert list(shop.cql.execute(get)) == [(1, "milk")]
    known = shop.cql.cluster.metadata
    eventually(lambda: "shop" in known.keyspaces and "carts" in known.keyspaces["shop"].tables)


def test_a_restore_ends_transactions_and_cursors_but_not_sessions(shop):
    orders = shop.mongo.shop.orders
    orders.insert_many([{"_id": n} for n in range(3)])
    shop.snapshot("seeded")
    shop.advance("30d")
    cursor = orders.find(batch_size=1)
    next(cursor)
    with shop.mongo.start_session(causal_consistency=True) as session:
        orders.insert_one({"_id": 3}, session=session)
        session.start_transaction()
        orders.insert_one({"_id": 4}, session=session)
        shop.restore("seeded")
        with pytest.raises(OperationFailure) as refusal:
            session.commit_transaction()
        assert refusal.value.details["codeName"] == "NoSuchTransaction"
        assert orders.count_documents({}, session=session) == 3
        orders.insert_one({"_id": 4}, session=session)
    with pytest.raises(OperationFailure):
        next(cursor)


def test_a_drivers_write_is_not_hidden_by_one_that_the_server_stamped(shop):
    shop.advance("1d")
    shop.cql.execute("INSERT INTO shop.carts (id, item) VALUES (1, 'server') IF NOT EXISTS")
    shop.cql.execute("INSERT INTO shop.carts (id, item) VALUES (1, 'driver')")
    assert shop.cql.execute("SELECT item FROM shop.carts").one().item == "driver"


def test_drivers_understand_injected_failures(shop):
    shop.fail("mongodb", "find")
    shop.fail("cql", "select")
    with pytest.raises(ExecutionTimeout):
        shop.mongo.shop.orders.find_one()
    with pytest.raises(ReadTimeout):
        shop.cql.execute("SELECT * FROM shop.carts")
    assert shop.mongo.shop.orders.find_one() is None


def test_a_delayed_request_is_overtaken_and_then_runs(shop):
    def is_overtaken(delay_ms):
        shop.cql.execute("TRUNCATE shop.carts")
        shop.delay("cql", f"{delay_ms}ms", "insert")
        late = shop.cql.execute_async("INSERT INTO shop.carts (id, item) VALUES (1, 'milk')")
        time.sleep(0.1)  # So that it has arrived.
        found = shop.cql.execute("SELECT * FROM shop.carts").all()
        late.result()
        return found == []

    assert_overtaken(is_overtaken)
    assert shop.cql.execute("SELECT item FROM shop.carts").one().item == "milk"


def test_ctl_has_the_same_controls(shop):
    def ctl(*words):
        return run_gemel("ctl", "--http-port", shop.http_url.rpartition(":")[2], *words)

    shop.mongo.shop.orders.insert_one({})
    assert ctl("fail", "mongodb", "count", "times=2", "error=8000").returncode == 0
    with pytest.raises(OperationFailure) as refusal:
        shop.mongo.shop.orders.estimated_document_count()
    assert refusal.value.code == 8000
    assert ctl("reset").stdout == "reset: done\n"
    assert shop.mongo.shop.orders.estimated_document_count() == 0
    assert "not a length of time" in ctl("advance", "soon").stderr


def test_a_folder_is_reset_only_if_that_was_allowed(tmp_path):
    with gemel.Server(folder=tmp_path) as server:
        server.mongo.shop.orders.insert_one({})
        server.snapshot("kept")
        for control in [("reset",), ("restore", "kept"), ("advance", "1s"), ("fail", "cql")]:
            with pytest.raises(gemel.GemelError, match="--allow-test-controls"):
                server.control(*control)
        with pytest.raises(gemel.GemelError, match="did not start"):
            gemel.Server(folder=tmp_path)
    with gemel.Server(folder=tmp_path, arguments=["--allow-test-controls"]) as server:
        assert server.mongo.shop.orders.count_documents({}) == 1
        server.reset()
    with gemel.Server(folder=tmp_path) as server:
        assert server.mongo.list_database_names() == []


PARENTS = {
    "python": [sys.executable, "-uc", "import gemel; s = gemel.Server(); print(s.folder); input()"],
    "node": [
        "node",
        "-e",
        """require("node/").GemelServer.create().then(async (server) => {
             console.log((await server.control("status")).folder);
             process.stdin.resume();
           })""",
    ],
}


@pytest.mark.parametrize("language", PARENTS)
def test_a_server_ends_with_its_killed_parent_and_leaves_no_files(language, request):
    if language == "node" and not request.config.getoption("real"):
        pytest.skip("Node is installed for --real")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(PARENTS[language], text=True, start_new_session=True, **pipes) as parent:
        folder = Path(parent.stdout.readline().strip())
        assert (folder / "documents").exists()
        os.killpg(parent.pid, signal.SIGKILL)
    # The folder goes last, as the server exits.
    eventually(lambda: not folder.exists())
