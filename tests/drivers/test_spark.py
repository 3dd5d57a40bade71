"""examples/spark, in one Spark session. It runs only with --real, after `scripts/setup spark`."""

import importlib
import json
import os
from collections import defaultdict

import pytest

from clients import BUILT
from cql_sessions import ONE_REPLICA, connect
from gemel_server import ROOT, run_gemel
from rings import GemelRing

SCENES = 400
INSTALLED = BUILT / "spark"

pytestmark = pytest.mark.skipif("not config.getoption('real')", reason="runs with --real")


@pytest.fixture(scope="session")
def job():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "examples/spark")
        # A short run gains nothing from the JVM's optimising compiler.
        patch.setitem(os.environ, "SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        module = importlib.import_module("histogram")
        spark = module.start_spark("local[2]", INSTALLED)
    yield module
    spark.stop()


@pytest.fixture(scope="session")
def spark(job):
    return job.start_spark("local[2]", None)


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    run_gemel("media", "generate", folder, "--scenes", SCENES, check=True)
    return folder


def gemels_histogram(uri, *options):
    done = run_gemel("media", "histogram", "--json", "--target", uri, *options, check=True)
    bins = json.loads(done.stdout)
    assert len(bins) > 1
    return bins


def run_job(job, capsys, uri):
    """The histogram, and the number of splits that it was read in."""
    job.main([uri, "--split-mb", "1"])
    printed = capsys.readouterr()
    return json.loads(printed.out), int(printed.err.rpartition("splits: ")[2].split()[0])


@pytest.fixture
def session(backend, cql):
    if backend == "rocksdb":
        pytest.skip("one of Gemel's engines is enough for so slow a test")
    return cql


def test_spark_map_reduce_and_the_pipeline_agree(
    job, scenes, session, cql_port, mongo_uri, database, capsys
):
    documents = f"{mongo_uri}/{database.name}"
    rows = f"cql://127.0.0.1:{cql_port}/{session.keyspace}"
    for uri in [rows, documents]:
        run_gemel("media", "load", scenes, "--target", uri, check=True)
    bins, splits = run_job(job, capsys, documents)
    assert splits > 1
    assert bins == gemels_histogram(documents, "--method", "pipeline")
    assert bins == gemels_histogram(documents, "--method", "mapreduce")
    assert bins == run_job(job, capsys, rows)[0]


def test_the_connectors_infer_filter_and_write(spark, session, cql_port, mongo_uri, database):
    database.towns.insert_many({"_id": i, "name": f"t{i}"} for i in range(5))
    session.execute("CREATE TABLE towns (id int PRIMARY KEY, name text)")
    mongo = {"connection.uri": mongo_uri, "database": database.name}
    cassandra = {"spark.cassandra.connection.host": "127.0.0.1", "keyspace": session.keyspace}
    cassandra |= {"spark.cassandra.connection.port": cql_port, "table": "towns"}
    # Other settings give a new connection. The last test's would not yet know of the table.
    cassandra |= {"spark.cassandra.connection.timeoutMS": 60_000}
    connector = "org.apache.spark.sql.cassandra"

    towns = spark.read.load(format="mongodb", collection="towns", **mongo).where("_id > 2")
    towns.toDF("id", "name").write.save(format=connector, mode="append", **cassandra)
    rows = spark.read.load(format=connector, **cassandra).toDF("_id", "name")
    rows.write.save(format="mongodb", mode="overwrite", collection="back", **mongo)
    assert list(database.back.find().sort("_id")) == [{"_id": i, "name": f"t{i}"} for i in (3, 4)]


def test_on_a_ring_each_split_is_token_ranges_of_one_node(job, spark, scenes, capsys):
    with GemelRing() as ring, connect(ring.cql_port) as session:
        session.execute(f"CREATE KEYSPACE media WITH replication = {ONE_REPLICA}")
        uri = f"cql://127.0.0.1:{ring.cql_port}"
        run_gemel("media", "load", scenes, "--target", uri, check=True)
        assert run_job(job, capsys, uri)[0] == gemels_histogram(uri)

        # The Python driver works out each key's token and owner for itself.
        owners_by_split = defaultdict(set)
        read = job.read_rows(spark, uri, 1).selectExpr("spark_partition_id()", "name").collect()
        for split, name in read:
            (owner,) = session.cluster.metadata.get_replicas("media", name.encode())
            owners_by_split[split].add(owner.address)
        assert all(len(owners) == 1 for owners in owners_by_split.values())
        assert set().union(*owners_by_split.values()) == {f"127.0.0.{node}" for node in (1, 2, 3)}
