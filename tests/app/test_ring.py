"""A served ring's command line and HTTP API, and `gemel sim`."""

import json
import subprocess
from http.client import HTTPConnection
from urllib.parse import quote

import pytest
from ports import is_listening

from gemel_server import FREE_PORTS, ROOT, GemelServer, run_gemel
from rings import GemelRing

TWO_CITIES = "partitioner random\nnodes 2 datacenter=east\nnode datacenter=west tokens=5,7\n"


@pytest.fixture
def ring():
    with GemelRing() as running:
        yield running


def http(server, method, path, body=None):
    connection = HTTPConnection("127.0.0.1", server.http_port)
    connection.request(method, path, body, {"Content-Type": "application/x-www-form-urlencoded"})
    response = connection.getresponse()
    return response.status, json.load(response)


def refusal(*arguments):
    result = run_gemel(*arguments)
    assert result.returncode == 1
    return result.stderr


def test_status_is_laid_out_as_nodetools(ring):
    ring.stop(3)
    rows = [line.split()[:3] for line in ring.ctl("status").splitlines() if "127.0.0." in line]
    assert rows[-3:] == [
        [up, f"127.0.0.{n}", f"node{n}"] for n, up in enumerate(["UN", "UN", "DN"], 1)
    ]
    assert sum(node["owns"] for node in ring.nodes()) == pytest.approx(1)


def test_a_stopped_node_refuses_connections(ring):
    ring.stop(1)
    assert [is_listening(ring.cql_port, f"127.0.0.{node}") for node in (1, 2)] == [False, True]
    ring.start(1)
    assert is_listening(ring.cql_port)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("stop node9", "there is no node 'node9'"),
        ("stop", "a node is missing"),
        ("partition node1 node1", "node1 is named twice"),
        ("set loss 5", "'5' is not a chance"),
        ("add rak=a", "there is no option rak="),
        ("ring nowhere", "there is no keyspace 'nowhere'"),
    ],
)
def test_a_bad_control_names_its_cause(ring, command, cause):
    assert cause in refusal("ctl", "--http-port", ring.http_port, *command.split())


def test_a_move_needs_every_node(ring):
    ring.stop(2)
    with pytest.raises(subprocess.CalledProcessError) as refused:
        ring.ctl("add")
    assert "cannot reach node2" in refused.value.stderr


def test_ring_controls_need_a_ring():
    with GemelServer("--temp") as server:
        assert "--nodes" in refusal("ctl", "--http-port", server.http_port, "stop", "node1")


def test_a_folder_refuses_another_ring(tmp_path):
    folder, topology = tmp_path / "data", tmp_path / "topology.txt"
    serve = ["serve", *FREE_PORTS, "--dir", folder]
    topology.write_text(TWO_CITIES)
    with GemelRing("--dir", folder, "--topology", topology) as ring:
        tokens = ring.ctl("ring")

    assert "it has 3 nodes, not 4" in refusal(*serve, "--nodes", 4)
    for before, after, cause in [
        ("random", "murmur3", "its partitioner is random, not murmur3"),
        ("east", "north", "node1 is in east rack1, not north rack1"),
        ("5,7", "5,8", "node3 has other tokens"),
        ("nodes 2", "nodes two", "topology.txt: line 2: 'two' is not a whole number"),
    ]:
        topology.write_text(TWO_CITIES.replace(before, after))
        assert cause in refusal(*serve, "--topology", topology)

    topology.write_text(TWO_CITIES)
    with GemelRing("--dir", folder, "--topology", topology, "--seed", 2) as ring:
        assert ring.ctl("ring") == tokens


def test_a_single_nodes_folder_refuses_a_ring(tmp_path):
    with GemelServer("--dir", tmp_path):
        pass
    assert "holds a single node" in refusal("serve", *FREE_PORTS, "--dir", tmp_path, "--nodes", 3)


def test_concurrent_puts_are_siblings_until_a_reader_joins_them(ring):
    path = "/kv/carts/a%2Fb"
    assert http(ring, "GET", path)[0] == 404
    http(ring, "PUT", path + "?via=node1", "w=9")
    http(ring, "PUT", path + "?via=node2", "é".encode())
    _, read = http(ring, "GET", path)
    assert read["values"] == ["w=9", "é"]

    context = "?context=" + quote(read["context"])
    assert http(ring, "PUT", "/kv/carts/other" + context, "x")[0] == 400
    assert http(ring, "PUT", path + context, "both")[1]["values"] == ["both"]
    assert http(ring, "DELETE", path)[0] == 200
    assert http(ring, "GET", path + "?r=3")[0] == 404


def test_key_value_quorums(ring):
    ring.stop(3)
    assert http(ring, "PUT", "/kv/carts/7?w=3", "milk")[0] == 503
    assert http(ring, "PUT", "/kv/carts/7?w=2", "milk")[0] == 200
    assert http(ring, "PUT", "/kv/carts/7?w=4", "milk")[0] == 400
    assert http(ring, "PUT", "/kv/carts/7", b"\xff")[0] == 400
    ring.ctl("pause", "node2")
    assert http(ring, "GET", "/kv/carts/7?r=2")[0] == 504


def test_a_scenario_prints_its_trace():
    result = run_gemel("sim", ROOT / "tests/scenarios/stopped_node.txt", check=True)
    assert "node1   hint stored: for node3" in result.stdout


def test_a_bad_scenario_gets_its_line(tmp_path):
    scenario = tmp_path / "bad.txt"
    scenario.write_text("nodes 3\nstop node7\n")
    assert "bad.txt: line 2: there is no node 'node7'" in refusal("sim", scenario)


def test_a_failed_exploration_prints_a_scenario_that_fails_alike(tmp_path):
    found = run_gemel("sim", "--explore", "--seed", 1, "--without", "paxos")
    assert found.returncode == 1
    assert "linearizable broken" in found.stderr
    scenario = tmp_path / "shrunk.txt"
    scenario.write_text(found.stdout)
    assert "linearizable broken" in refusal("sim", scenario)


def test_an_exploration_fails_if_a_mechanism_never_ran():
    missed = refusal("sim", "--explore", "--seed", 1, "--seeds", 100, "--without", "hints")
    assert "never happened: hint stored" in missed
