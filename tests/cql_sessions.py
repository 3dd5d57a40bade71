"""Connects the Python driver for Cassandra."""

import contextlib
import time

from cassandra.cluster import Cluster

ONE_REPLICA = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
PATIENCE_SECONDS = 60


@contextlib.contextmanager
def connect(port, keyspace=None, **options):
    with Cluster(port=port, **options) as cluster:
        session = cluster.connect(keyspace)
        session.default_timeout = PATIENCE_SECONDS
        yield session


def wait_until(is_true):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not is_true():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
