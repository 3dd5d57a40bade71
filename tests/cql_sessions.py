"""Connects the Python driver for Cassandra."""

import contextlib

from cassandra.cluster import Cluster

from waiting import PATIENCE_SECONDS

ONE_REPLICA = "{'class': 'SimpleStrategy', 'replication_factor': 1}"


def cluster_at(port, **options):
    """By default the driver gives up on a connection after 5 s, and on the schema after 2 s."""
    limits = ["connect_timeout", "control_connection_timeout", "max_schema_agreement_wait"]
    return Cluster(port=port, **dict.fromkeys(limits, PATIENCE_SECONDS), **options)


@contextlib.contextmanager
def connect(port, keyspace=None, **options):
    with cluster_at(port, **options) as cluster:
        session = cluster.connect(keyspace)
        session.default_timeout = PATIENCE_SECONDS
        yield session
