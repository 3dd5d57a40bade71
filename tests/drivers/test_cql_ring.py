"""What drivers see of a ring. The first test also runs on three real Cassandra nodes."""

import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from cassandra import (
    ConsistencyLevel,
    DriverException,
    ReadTimeout,
    Unavailable,
    WriteTimeout,
    WriteType,
)
from cassandra.cluster import EXEC_PROFILE_DEFAULT, ExecutionProfile, NoHostAvailable
from cassandra.policies import ConstantReconnectionPolicy, FallthroughRetryPolicy
from cassandra.query import SimpleStatement

from clients import java
from cql_sessions import cluster_at
from rings import NODES, CassandraRing, GemelRing
from waiting import PATIENCE_SECONDS, eventually

CARTS = "shop.carts (id, item)"


def without_retries():
    policy = FallthroughRetryPolicy()
    profile = ExecutionProfile(retry_policy=policy, request_timeout=PATIENCE_SECONDS)
    return {EXEC_PROFILE_DEFAULT: profile}


@contextmanager
def session_on(ring, copies=3):
    with cluster_at(
        ring.cql_port,
        execution_profiles=without_retries(),
        reconnection_policy=ConstantReconnectionPolicy(0.2, max_attempts=None),
        idle_heartbeat_interval=1,
        status_event_refresh_window=0,
        topology_event_refresh_window=0,
    ) as cluster:
        session = cluster.connect(wait_for_all_pools=True)
        replication = {"class": "SimpleStrategy", "replication_factor": copies}
        session.execute(f"CREATE KEYSPACE IF NOT EXISTS shop WITH replication = {replication}")
        session.execute("CREATE TABLE IF NOT EXISTS shop.carts (id int PRIMARY KEY, item text)")
        yield session


def execute(session, level, text, **options):
    statement = SimpleStatement(text, consistency_level=ConsistencyLevel.name_to_value[level])
    return session.execute(statement, **options)


def host_of(session, node):
    hosts = session.cluster.metadata.all_hosts()
    return next(host for host in hosts if host.address == f"127.0.0.{node}")


class PythonDriver:
    def __init__(self, session):
        self.session = session

    def count_up(self):
        return sum(host.is_up is True for host in self.session.get_pool_state())

    def run(self, level, text):
        try:
            row = execute(self.session, level, text).one()
        except Unavailable as error:
            name = ConsistencyLevel.value_to_name[error.consistency]
            return f"unavailable {name} {error.required_replicas} {error.alive_replicas}"
        return "ok" if row is None else str(row[0]).lower()


class JavaDriver(subprocess.Popen):
    def __init__(self, port):
        command = [*java("RingClient"), str(port)]
        pipe = subprocess.PIPE
        super().__init__(command, stdin=pipe, stdout=pipe, text=True, bufsize=1)

    def ask(self, line):
        print(line, file=self.stdin)
        return self.stdout.readline().strip()

    def count_up(self):
        return int(self.ask("up"))

    def run(self, level, text):
        return self.ask(f"{level} {text}")


def all_count_as_up(session, count, table="shop.carts"):
    """Whether each node that the driver reaches finds so many of the table's three replicas.

    Real nodes learn of each other later than their clients do.
    """

    def count_from(host):
        try:
            execute(session, "ALL", f"SELECT * FROM {table}", host=host)
        except Unavailable as error:
            return error.alive_replicas
        except (DriverException, NoHostAvailable):
            return None
        return len(NODES)

    hosts = [host for host in session.get_pool_state() if host.is_up]
    return [count_from(host) for host in hosts] == [count] * count


def have_all_met(ring):
    with cluster_at(ring.cql_port, execution_profiles=without_retries()) as cluster:
        session = cluster.connect(wait_for_all_pools=True)
        return all_count_as_up(session, len(NODES), "system_distributed.view_build_status")


@pytest.fixture(params=["gemel", "real"])
def any_ring(request, tmp_path):
    if request.param == "gemel":
        with GemelRing() as ring:
            yield ring
    elif not request.config.getoption("real"):
        pytest.skip("runs with --real")
    else:
        with CassandraRing(tmp_path) as ring:
            for node in NODES:
                ring.start(node)
            eventually(lambda: have_all_met(ring))
            yield ring


def test_one_of_three_nodes_stopped(any_ring, request):
    with session_on(any_ring) as session, ExitStack() as stack:
        drivers = [PythonDriver(session)]
        if request.config.getoption("real"):
            drivers.append(stack.enter_context(JavaDriver(any_ring.cql_port)))

        def expect(outcome, level, text):
            for key, driver in enumerate(drivers):
                assert driver.run(level, text.format(key)) == outcome, type(driver).__name__

        def await_nodes(count):
            eventually(lambda: all(driver.count_up() == count for driver in drivers))
            eventually(lambda: all_count_as_up(session, count))

        read = "SELECT item FROM shop.carts WHERE id = {}"
        swap = "UPDATE shop.carts SET item = 'tea' WHERE id = {} IF item = 'milk'"
        await_nodes(3)
        expect("ok", "ALL", f"INSERT INTO {CARTS} VALUES ({{}}, 'bread')")

        any_ring.stop(3)
        await_nodes(2)
        expect("unavailable ALL 3 2", "ALL", f"INSERT INTO {CARTS} VALUES ({{}}, 'eggs')")
        expect("ok", "QUORUM", f"INSERT INTO {CARTS} VALUES ({{}}, 'milk')")
        expect("milk", "QUORUM", read)
        expect("unavailable ALL 3 2", "ALL", read)
        expect("true", "QUORUM", swap)
        expect("false", "QUORUM", swap)
        eventually(any_ring.has_hints)

        any_ring.start(3)
        await_nodes(3)
        eventually(lambda: not any_ring.has_hints())

        # Alone, node 3 can answer only from what the hints brought.
        any_ring.stop(1)
        any_ring.stop(2)
        await_nodes(1)
        expect("tea", "ONE", read)
        expect("unavailable QUORUM 2 1", "QUORUM", read)
        expect("unavailable SERIAL 2 1", "QUORUM", swap)


def test_the_driver_routes_each_key_to_the_node_that_has_it():
    with GemelRing() as ring, session_on(ring, copies=1) as session:
        insert = session.prepare(f"INSERT INTO {CARTS} VALUES (?, 'milk')")
        coordinators = {
            key: session.execute(insert, [key]).response_future.coordinator_host.address
            for key in range(60)
        }
        assert len(set(coordinators.values())) == 3

        ring.stop(2)
        driver = PythonDriver(session)
        eventually(lambda: driver.count_up() == 2)
        for key, address in coordinators.items():
            outcome = driver.run("ONE", f"SELECT item FROM shop.carts WHERE id = {key}")
            assert outcome == ("unavailable ONE 1 0" if address == "127.0.0.2" else "milk")


def test_the_driver_follows_a_join_and_a_departure():
    with GemelRing() as ring, session_on(ring, copies=2) as session:

        def addresses():
            return sorted(host.address[-1] for host in session.get_pool_state())

        for key in range(200):
            execute(session, "ALL", f"INSERT INTO {CARTS} VALUES ({key}, 'milk')")
        assert ring.ctl("add") == "node4 is at 127.0.0.4\n"
        eventually(lambda: addresses() == ["1", "2", "3", "4"])
        ring.ctl("remove", "node2")
        ring.ctl("cleanup")
        eventually(lambda: len(session.cluster.metadata.all_hosts()) == 3)

        ring.stop(3)
        eventually(lambda: addresses() == ["1", "4"])
        assert execute(session, "ONE", "SELECT count(*) FROM shop.carts").one().count == 200


def test_each_side_of_a_partition_has_its_own_view():
    with GemelRing() as ring, session_on(ring) as session:
        minority = {"host": host_of(session, 3)}
        read = "SELECT item FROM shop.carts WHERE id = 1"
        ring.ctl("set", "hints", "off")
        ring.ctl("partition", "node1,node2", "node3")
        assert [node["up"] for node in ring.nodes("from=node3")] == [False, False, True]

        write = f"INSERT INTO {CARTS} VALUES (1, 'milk')"
        execute(session, "QUORUM", write, host=host_of(session, 1))
        assert execute(session, "ONE", read, **minority).one() is None
        with pytest.raises(Unavailable):
            execute(session, "QUORUM", read, **minority)

        ring.ctl("heal")
        ring.ctl("repair")
        ring.ctl("partition", "node3")
        assert execute(session, "ONE", read, **minority).one().item == "milk"


def test_every_node_tells_its_clients_of_changes():
    with GemelRing() as ring, session_on(ring) as session:
        events = []
        listener = session.cluster.connection_factory(host_of(session, 2).endpoint)
        for kind in ("SCHEMA_CHANGE", "STATUS_CHANGE", "TOPOLOGY_CHANGE"):
            listener.register_watcher(kind, lambda event: events.append(event["change_type"]))

        execute(session, "ONE", "ALTER TABLE shop.carts ADD price int", host=host_of(session, 1))
        ring.stop(3)
        ring.start(3)
        ring.ctl("add")
        ring.ctl("remove", "node4")
        eventually(lambda: "REMOVED_NODE" in events)
        listener.close()
        assert events == ["UPDATED", "DOWN", "UP", "NEW_NODE", "UP", "REMOVED_NODE"]


@pytest.mark.parametrize(
    ("detector", "stopped", "level", "expected"),
    [
        ("phi", [3], "ALL", ("ALL", 2, 3)),
        ("phi", [2, 3], "QUORUM", ("SERIAL", 1, 2)),
        ("instant", [3], "ALL", ("ALL", 2, 3)),
        ("instant", [2, 3], "QUORUM", ("SERIAL", 1, 2)),
    ],
)
def test_a_conditional_write_names_the_level_that_it_missed(detector, stopped, level, expected):
    with (
        GemelRing("--temp", "--nodes", 3, "--detector", detector) as ring,
        session_on(ring) as session,
    ):
        ring.ctl("set", "write-timeout", "100ms")
        for node in stopped:
            ring.stop(node)
        write = f"INSERT INTO {CARTS} VALUES (1, 'milk') IF NOT EXISTS"
        with pytest.raises(WriteTimeout if detector == "phi" else Unavailable) as raised:
            execute(session, level, write, host=host_of(session, 1))

        error = raised.value
        if detector == "phi":
            assert error.write_type == WriteType.CAS
            counts = (error.received_responses, error.required_responses)
        else:
            counts = (error.alive_replicas, error.required_replicas)
        assert (ConsistencyLevel.value_to_name[error.consistency], *counts) == expected


def test_requests_time_out_until_the_detector_has_noticed():
    with (
        GemelRing("--temp", "--nodes", 3, "--detector", "phi") as ring,
        session_on(ring) as session,
    ):
        first = {"host": host_of(session, 1)}
        ring.ctl("set", "write-timeout", "100ms")
        ring.ctl("set", "read-timeout", "100ms")
        ring.stop(3)

        with pytest.raises(WriteTimeout) as write:
            execute(session, "ALL", f"INSERT INTO {CARTS} VALUES (1, 'milk')", **first)
        assert (write.value.received_responses, write.value.required_responses) == (2, 3)
        assert write.value.write_type == WriteType.SIMPLE
        with pytest.raises(ReadTimeout) as read:
            execute(session, "ALL", "SELECT * FROM shop.carts WHERE id = 1", **first)
        assert (read.value.received_responses, read.value.required_responses) == (2, 3)

        # The write that failed was not rolled back.
        assert (
            len(execute(session, "ONE", "SELECT * FROM shop.carts WHERE id = 1", **first).all())
            == 1
        )


@pytest.mark.parametrize("engine", ["rocksdb", "lmdb"])
def test_a_ring_comes_back_from_its_folder_after_a_kill(engine, tmp_path):
    with GemelRing("--dir", tmp_path, "--nodes", 3, "--column-engine", engine) as ring:
        with session_on(ring, copies=2) as session:
            for key in range(50):
                execute(session, "ALL", f"INSERT INTO {CARTS} VALUES ({key}, 'milk')")
        ring.ctl("add", "rack=b")
        ring.ctl("remove", "node2")
        before = ring.ctl("ring", "shop"), ring.nodes()
        ring.kill()

    with GemelRing("--dir", tmp_path) as ring, session_on(ring) as session:
        assert (ring.ctl("ring", "shop"), ring.nodes()) == before
        assert execute(session, "ONE", "SELECT count(*) FROM shop.carts").one().count == 50
