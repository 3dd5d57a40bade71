"""What drivers see of a replica set. With --real, each test also runs on three real members."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pymongo
import pytest
from ports import free_port
from pymongo import ReadPreference, WriteConcern
from pymongo.errors import NotPrimaryError, OperationFailure, WriteConcernError, WTimeoutError
from pymongo.read_concern import ReadConcern
from replica_set import RealReplicaSet

from clients import SOURCES, with_node_packages
from gemel_server import on_engine
from replica_sets import GemelReplicaSet, directly
from waiting import PATIENCE_SECONDS, eventually, patient

PAST_ELECTION_SECONDS = 12


@pytest.fixture(scope="module")
def members(backend, tmp_path_factory):
    if backend == "real":
        programs = Path(os.environ["GEMEL_MONGODB_PROGRAMS"])
        started = RealReplicaSet(programs, tmp_path_factory.mktemp("members"))
    else:
        started = GemelReplicaSet("--temp", "--replica-set", 3, *on_engine(backend))
    with started:
        yield started


@pytest.fixture
def client(members):
    """A driver that has found a primary and two secondaries."""
    with pymongo.MongoClient(patient(members.uri), heartbeatFrequencyMS=500) as connected:
        eventually(lambda: connected.primary and len(connected.secondaries) == 2)
        yield connected
        connected.drop_database("shop")


def a_secondary(client):
    return min(client.secondaries)[1]


def code_of(action, *arguments, **options):
    with pytest.raises((OperationFailure, NotPrimaryError)) as raised:
        action(*arguments, **options)
    return raised.value.details["code"]


def test_members_describe_the_set(members, client):
    hello = client.admin.command("hello")
    assert sorted(hello["hosts"]) == sorted(f"127.0.0.1:{port}" for port in members.ports)
    assert (hello["setName"], hello["primary"], hello["secondary"]) == ("rs0", hello["me"], False)

    def states():
        return sorted(member["stateStr"] for member in status()["members"])

    def status():
        return client.admin.command("replSetGetStatus")

    eventually(lambda: states() == ["PRIMARY", "SECONDARY", "SECONDARY"])
    assert int(str(hello["electionId"])[8:], 16) == status()["term"]
    assert (status()["majorityVoteCount"], status()["writeMajorityCount"]) == (2, 2)
    config = client.admin.command("replSetGetConfig")["config"]
    assert [(member["priority"], member["votes"]) for member in config["members"]] == [(1, 1)] * 3
    assert code_of(client.shop.command, "replSetGetStatus") == 13
    assert code_of(client.admin.command, "replSetFreeze", 1) == 95
    assert code_of(client.admin.command, "replSetStepDown", 1) == 2


def test_a_secondary_refuses_what_needs_the_primary(client):
    with directly(a_secondary(client), retryWrites=False) as secondary:
        carts = secondary.shop.carts
        assert code_of(carts.insert_one, {}) == 10107
        assert code_of(carts.create_index, "item") == 10107
        assert code_of(secondary.admin.command, "replSetStepDown", 60) == 10107
        linearizable = carts.with_options(read_concern=ReadConcern("linearizable"))
        assert code_of(linearizable.find_one) == 10107
        with secondary.start_session() as session, pytest.raises(NotPrimaryError) as raised:
            session.start_transaction()
            carts.insert_one({}, session=session)
        assert raised.value.has_error_label("TransientTransactionError")


@pytest.mark.parametrize(
    ("preference", "roles"),
    [
        (ReadPreference.PRIMARY, {"primary"}),
        (ReadPreference.PRIMARY_PREFERRED, {"primary"}),
        (ReadPreference.SECONDARY, {"secondary"}),
        (ReadPreference.SECONDARY_PREFERRED, {"secondary"}),
        (ReadPreference.NEAREST, {"primary", "secondary"}),
    ],
)
def test_a_session_reads_its_own_write_wherever_it_prefers(client, preference, roles):
    for level in ["local", "majority"]:
        carts = client.shop.get_collection(
            "carts",
            read_preference=preference,
            read_concern=ReadConcern(level),
            write_concern=WriteConcern(w=1),
        )
        with client.start_session() as session:
            carts.insert_one({"_id": level}, session=session)
            found = carts.find({"_id": level}, session=session)
            assert list(found) == [{"_id": level}]
            assert ("primary" if found.address == client.primary else "secondary") in roles


def test_a_write_concern_that_is_not_met_leaves_the_write(members, client):
    def insert(key, **concern):
        client.shop.get_collection("carts", write_concern=WriteConcern(**concern)).insert_one(
            {"_id": key}
        )

    insert("all", w=3)
    for copies, code in [(4, 100), ("nowhere", 79)]:
        with pytest.raises(WriteConcernError) as raised:
            insert(copies, w=copies)
        assert raised.value.code == code
    assert code_of(insert, "too many", w=51) == 9

    away = a_secondary(client)
    members.crash(away)
    insert("most", w="majority")
    with pytest.raises(WTimeoutError) as raised:
        insert("late", w=3, wtimeout=50)
    members.start(away)
    assert (raised.value.code, raised.value.details["codeName"]) == (64, "WriteConcernFailed")
    assert raised.value.details["errInfo"] == {
        "wtimeout": True,
        "writeConcern": {"w": 3, "wtimeout": 50, "provenance": "clientSupplied"},
    }
    assert client.shop.carts.distinct("_id") == [4, "all", "late", "most", "nowhere"]


def test_a_write_that_only_the_primary_had_is_rolled_back(members, client):
    def keys(server, level="local"):
        carts = server.shop.get_collection("carts", read_concern=ReadConcern(level))
        return sorted(cart["_id"] for cart in carts.find())

    everywhere = client.shop.get_collection("carts", write_concern=WriteConcern(w=3, j=True))
    everywhere.insert_one({"_id": "kept"})
    eventually(lambda: keys(client, "majority") == ["kept"])
    old_primary = client.primary[1]
    others = [port for port in members.ports if port != old_primary]
    for port in others:
        members.crash(port)
    everywhere.with_options(write_concern=WriteConcern(w=1, j=True)).insert_one({"_id": "lost"})
    assert (keys(client), keys(client, "majority")) == (["kept", "lost"], ["kept"])

    members.crash(old_primary)
    for port in others:
        members.start(port)
    members.advance(2 * PAST_ELECTION_SECONDS)
    client.shop.carts.insert_one({"_id": "new"})
    members.start(old_primary)
    everywhere.insert_one({"_id": "last"})
    with directly(old_primary) as returned:
        eventually(lambda: returned.admin.command("hello")["secondary"])
        eventually(lambda: keys(returned) == ["kept", "last", "new"])


def next_config(client):
    config = client.admin.command("replSetGetConfig")["config"]
    return config | {"version": config["version"] + 1}


def test_a_configuration_must_follow_the_present_one(client):
    def code_after(change):
        config = next_config(client)
        change(config)
        return code_of(client.admin.command, "replSetReconfig", config)

    def own(config):
        return next(
            one for one in config["members"] if one["host"].endswith(str(client.primary[1]))
        )

    assert code_after(lambda config: config.update(version=config["version"] - 1)) == 103
    assert code_after(lambda config: config.update(_id="other")) == 93
    assert code_after(lambda config: config.update(members=[own(config)])) == 103
    assert code_after(lambda config: own(config).update(priority=0)) == 104
    assert code_after(lambda config: config["members"].remove(own(config))) == 74
    assert code_after(lambda config: own(config).update(priority=1001)) == 93
    with directly(a_secondary(client)) as secondary:
        assert code_of(secondary.admin.command, "replSetReconfig", next_config(client)) == 10107


def test_priorities_and_tags_can_change(members, client):
    heir = a_secondary(client)
    config = next_config(client)
    for member in config["members"]:
        is_heir = member["host"].endswith(str(heir))
        member.update(priority=2 if is_heir else 0.5, tags={"heir": str(is_heir)})
    client.admin.command("replSetReconfig", config)
    members.advance(PAST_ELECTION_SECONDS)
    eventually(lambda: client.primary == ("127.0.0.1", heir))
    assert client.admin.command("hello")["tags"] == {"heir": "True"}

    config = next_config(client)
    for member in config["members"]:
        member.update(priority=1, tags={})
    client.admin.command("replSetReconfig", config)


def test_members_come_and_go_and_a_folder_remembers(tmp_path):
    def hosts(client):
        return [member["host"] for member in next_config(client)["members"]]

    with (
        GemelReplicaSet("--dir", tmp_path, "--replica-set", 3) as members,
        pymongo.MongoClient(members.uri) as client,
    ):
        client.shop.carts.insert_one({"_id": 1})
        port = free_port()
        config = next_config(client)
        config["members"].append({"_id": 3, "host": f"127.0.0.1:{port}", "priority": 0.5})
        client.admin.command("replSetReconfig", config)
        client.shop.get_collection("carts", write_concern=WriteConcern(w=4)).insert_one({"_id": 2})
        with directly(port) as newcomer:
            assert newcomer.shop.carts.distinct("_id") == [1, 2]

        members.crash(members.ports[1])
        config = next_config(client)
        gone = config["members"].pop(1)["host"]
        client.admin.command("replSetReconfig", config | {"version": 10})
        assert gone not in hosts(client)

        config = next_config(client)
        config["members"].append({"_id": 4, "host": f"127.0.0.1:{members.http_port}"})
        assert code_of(client.admin.command, "replSetReconfig", config) == 93
        config["members"][-1]["hidden"] = True
        config["version"] = 20
        assert code_of(client.admin.command, "replSetReconfig", config) == 238
    with GemelReplicaSet("--dir", tmp_path) as members, pymongo.MongoClient(members.uri) as client:
        config = client.admin.command("replSetGetConfig")["config"]
        assert config["version"] >= 10
        assert [member["priority"] for member in config["members"]] == [1, 1, 0.5]
        assert client.shop.carts.distinct("_id") == [1, 2]


class Application(subprocess.Popen):
    def __init__(self, command, uri, database):
        environment = with_node_packages()
        pipe = subprocess.PIPE
        super().__init__(
            [*command, patient(uri), database], stdin=pipe, stdout=pipe, text=True, env=environment
        )

    def finish(self):
        outcome, _ = self.communicate(timeout=PATIENCE_SECONDS)
        assert self.returncode == 0
        return json.loads(outcome)


def test_applications_keep_writing_through_failovers(members, client, pytestconfig):
    commands = {"python": [sys.executable, SOURCES / "failover_app.py"]}
    if pytestconfig.getoption("real"):
        commands["node"] = ["node", SOURCES / "node/failover_app.js"]

    def await_more_orders():
        def count(name):
            return client[name].orders.count_documents({})

        before = {name: count(name) for name in commands}
        eventually(lambda: all(count(name) >= before[name] + 5 for name in commands))

    with ExitStack() as running:
        applications = []
        for name, command in commands.items():
            applications.append(running.enter_context(Application(command, members.uri, name)))
            running.callback(applications[-1].kill)
        await_more_orders()
        first = client.primary
        client.admin.command("replSetStepDown", 10)
        await_more_orders()
        second = client.primary
        members.crash(second[1])
        members.advance(2 * PAST_ELECTION_SECONDS)
        await_more_orders()
        assert first != second != client.primary
        members.start(second[1])

        for application in applications:
            outcome = application.finish()
            taken = len(outcome["seen"])
            once_each = {"seen": [*range(taken)], "stored": taken, "totals": [taken, taken, -taken]}
            assert outcome == once_each


@pytest.mark.skipif("not config.getoption('real')", reason="runs with --real")
def test_mongosh_adds_and_removes_members(mongosh):
    member, arbiter = (f"127.0.0.1:{free_port()}" for _ in range(2))
    script = f"""
        rs.add("{member}"); rs.addArb("{arbiter}"); rs.remove("{member}");
        print(rs.conf().members.map((m) => m.arbiterOnly).join())"""
    with GemelReplicaSet() as members:
        assert mongosh(members.uri, "--eval", script) == "false,false,false,true\n"


@pytest.mark.skipif("not config.getoption('real')", reason="runs with --real")
def test_mongosh_shows_the_set(members, client, mongosh):
    script = "print(rs.status().members.map((m) => m.stateStr).sort().join(), rs.conf()._id)"
    eventually(
        lambda: mongosh(members.uri, "--eval", script) == "PRIMARY,SECONDARY,SECONDARY rs0\n"
    )
