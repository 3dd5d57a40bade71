"""`gemel serve --replica-set`: its folder, its ports and its controls."""

import socket

import pymongo
import pytest
from ports import free_ports

from gemel_server import FREE_PORTS, GemelServer, run_gemel
from replica_sets import GemelReplicaSet, directly


def keys(server):
    return [cart["_id"] for cart in server.shop.carts.find()]


def everywhere(members):
    return pymongo.MongoClient(members.uri, w=len(members.ports))


def test_members_follow_the_mongo_port():
    ports = free_ports(3)
    with GemelReplicaSet(mongo_port=ports[0]) as members:
        assert members.ports == ports
        assert members.ctl("primary") == "member1\n"


def test_a_stopped_primary_hands_over_and_refuses_connections():
    with GemelReplicaSet() as members, pymongo.MongoClient(members.uri) as client:
        client.shop.carts.insert_one({"_id": 1})
        members.ctl("stop", "member1")
        client.shop.carts.insert_one({"_id": 2})
        assert members.ctl("primary") == "member2\n"
        assert "stopped" in members.ctl("status")
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", members.ports[0]))


def test_a_folder_keeps_its_members_and_their_data_through_a_kill(tmp_path):
    with GemelReplicaSet("--dir", tmp_path, "--replica-set", 3) as members:
        with pymongo.MongoClient(members.uri) as client:
            client.shop.carts.insert_one({"_id": 1})
        assert "member4 is at" in members.ctl("add-member", "priority=0")
        members.ctl("remove-member", "member2")
        members.kill()

    with GemelReplicaSet("--dir", tmp_path) as members, everywhere(members) as client:
        client.shop.carts.insert_one({"_id": 2})
        assert "member2" not in members.ctl("status")
        for port in members.ports:
            with directly(port) as member:
                assert keys(member) == [1, 2]

    refused = run_gemel("serve", *FREE_PORTS, "--dir", tmp_path, "--replica-set", 5)
    assert refused.returncode == 1 and "holds another cluster" in refused.stderr


def test_the_folder_of_a_single_server_is_refused(tmp_path):
    with GemelServer("--dir", tmp_path) as alone, pymongo.MongoClient(alone.mongo_uri) as client:
        client.shop.carts.insert_one({})
    refused = run_gemel("serve", *FREE_PORTS, "--dir", tmp_path, "--replica-set", 3)
    assert refused.returncode == 1 and "holds a single document server" in refused.stderr


def test_a_lagging_secondary_is_stale_until_the_clock_is_advanced():
    with GemelReplicaSet() as members, pymongo.MongoClient(members.uri) as client:
        members.ctl("lag", "member3", "40s")
        client.shop.carts.insert_one({"_id": 1})
        with directly(members.ports[2]) as lagging:
            assert keys(lagging) == []
            members.advance(3600)
            members.advance(3600)
            assert keys(lagging) == [1]


def test_a_member_that_fell_off_the_oplog_copies_everything():
    arguments = ["--temp", "--replica-set", 3, "--oplog-size", 1]
    with GemelReplicaSet(*arguments) as members, pymongo.MongoClient(members.uri) as client:
        members.ctl("stop", "member3")
        for key in range(40):
            client.shop.carts.insert_one({"_id": key, "filling": "x" * 100_000})
        assert client.local["oplog.rs"].find_one({"o._id": 0}) is None
        members.ctl("start", "member3")
        with everywhere(members) as careful, directly(members.ports[2]) as returned:
            careful.shop.carts.insert_one({"_id": 40})
            assert keys(returned) == [*range(41)]


def test_restore_and_reset_reach_every_member_after_a_failover():
    with GemelReplicaSet() as members, everywhere(members) as client:
        client.shop.carts.create_index("item", unique=True)
        client.shop.carts.insert_one({"_id": 1, "item": "milk"})
        members.ctl("snapshot", "stocked")
        client.shop.carts.insert_one({"_id": 2, "item": "eggs"})
        members.ctl("crash", "member1")
        members.advance(30)

        members.ctl("restore", "stocked")
        client.shop.carts.insert_one({"_id": 3, "item": "eggs"})
        with directly(members.ports[0]) as returned:
            assert keys(returned) == [1, 3]
            members.ctl("reset")
            client.shop.carts.insert_one({"_id": 4})
            assert keys(returned) == [4]


def test_controls_find_their_cluster_beside_a_ring():
    with GemelReplicaSet("--temp", "--replica-set", 3, "--nodes", 3) as both:
        both.ctl("stop", "node3")
        both.ctl("partition", "member1")
        both.advance(30)
        assert both.ctl("primary") in ("member2\n", "member3\n")
        both.ctl("heal")
        status = both.ctl("status")
        assert "DN" in status and status.count("SECONDARY") == 2
        refused = run_gemel("ctl", "--http-port", both.http_port, "stop", "member9")
        assert "node1 to node3" in refused.stderr and "member1, member2" in refused.stderr
