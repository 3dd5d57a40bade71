"""Fixtures. Each kind of server starts once, on first use, and is reset for each test.

Under pytest-xdist each worker has servers of its own. To change how one is started, define its
`gemel_shared_` fixture in your conftest.py.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

from gemel.server import Server

if TYPE_CHECKING:
    from cassandra.cluster import Session
    from happybase import Connection
    from pymongo import MongoClient


@pytest.fixture(scope="session")
def gemel_shared_server() -> Iterator[Server]:
    """The server behind gemel_server. Nothing resets it for you."""
    with Server() as server:
        yield server


@pytest.fixture(scope="session")
def gemel_shared_ring() -> Iterator[Server]:
    """The server behind gemel_ring."""
    with Server(nodes=3) as server:
        yield server


@pytest.fixture(scope="session")
def gemel_shared_replica_set() -> Iterator[Server]:
    """The server behind gemel_replica_set."""
    with Server(replica_set=3) as server:
        yield server


@pytest.fixture
def gemel_server(gemel_shared_server: Server) -> Server:
    """Both databases, empty, each a single node."""
    gemel_shared_server.start_afresh()
    return gemel_shared_server


@pytest.fixture
def gemel_ring(gemel_shared_ring: Server) -> Server:
    """An empty, healthy ring of node1, node2 and node3. Its `cql` is connected to them all."""
    gemel_shared_ring.start_afresh()
    return gemel_shared_ring


@pytest.fixture
def gemel_replica_set(gemel_shared_replica_set: Server) -> Server:
    """An empty, healthy set of member1, member2 and member3. Its `mongo` is connected to them."""
    gemel_shared_replica_set.start_afresh()
    return gemel_shared_replica_set


@pytest.fixture
def gemel_mongo(gemel_server: Server) -> MongoClient[dict[str, Any]]:
    """A PyMongo client of gemel_server."""
    return gemel_server.mongo


@pytest.fixture
def gemel_cql(gemel_server: Server) -> Session:
    """A cassandra-driver session of gemel_server."""
    return gemel_server.cql


@pytest.fixture
def gemel_hbase(gemel_server: Server) -> Connection:
    """A HappyBase connection to gemel_server."""
    return gemel_server.hbase
