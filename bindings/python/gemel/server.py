"""A running server, its controls, and connections to it."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import closing
from datetime import timedelta
from http import HTTPStatus
from http.client import HTTPConnection
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote, urlencode, urlsplit

from gemel.process import GemelError, Process

if TYPE_CHECKING:
    from cassandra.cluster import Cluster, Session
    from happybase import Connection
    from pymongo import MongoClient

Api = Literal["mongodb", "cql"]
#: A number is seconds, and text is such as "90s" or "10d".
Time = timedelta | float | str

# After any other control, a driver may have lost connections or think that a node is down.
GENTLE_CONTROLS = {"status", "ring", "reset", "snapshot", "restore", "advance", "flush", "compact"}


def _text_of(time: Time) -> str:
    if isinstance(time, str):
        return time
    return f"{time.total_seconds() if isinstance(time, timedelta) else time:f}s"


class Server:
    """A `gemel serve` on loopback, on ports that the system picks. It is ready when constructed.

    It ends at `close`, at the end of a `with`, or with this process. Its data ends with it, unless
    it has a `folder`. `arguments` are further options of `gemel serve`. HBase's port cannot go with
    credentials, so it stays shut if they give any.
    """

    def __init__(
        self,
        *,
        nodes: int | None = None,
        replica_set: int | None = None,
        shards: int | None = None,
        folder: str | os.PathLike[str] | None = None,
        mongo_port: int = 0,
        cql_port: int = 0,
        hbase_port: int = 0,
        arguments: Sequence[str] = (),
    ) -> None:
        has_credentials = any(
            word.startswith(("--credentials", "--cql-user")) for word in arguments
        )
        has_own_port = any(word.startswith("--hbase-port") for word in arguments)
        options = {
            "nodes": nodes,
            "replica-set": replica_set,
            "shards": shards,
            "mongo-port": mongo_port,
            "cql-port": cql_port,
            "hbase-port": None if has_credentials or has_own_port else hbase_port,
            "http-port": 0,
        }
        words = [f"--{name}={value}" for name, value in options.items() if value is not None]
        storage = "--temp" if folder is None else f"--dir={os.fspath(folder)}"
        self._process = Process([storage, *words, *arguments])
        self._mongo: MongoClient[dict[str, Any]] | None = None
        self._cluster: Cluster | None = None
        self._cql: Session | None = None
        self._hbase: Connection | None = None
        self._is_disturbed = False

        addresses = self._process.addresses
        self.pid = self._process.pid
        self.folder = addresses["folder"]
        self.mongo_uri = addresses["documents"]
        self.cql_host = str(urlsplit(addresses["columns"]).hostname)
        self.cql_port = int(urlsplit(addresses["columns"]).port or 0)
        self.hbase_port = urlsplit(addresses.get("hbase", "")).port
        self.http_url = addresses["control"]

    def __enter__(self) -> Server:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._disconnect()
        self._process.close()

    @property
    def mongo(self) -> MongoClient[dict[str, Any]]:
        """A PyMongo client, made on first use."""
        if self._mongo is None:
            from pymongo import MongoClient

            self._mongo = MongoClient(self.mongo_uri)
        return self._mongo

    @property
    def cql(self) -> Session:
        """A session of cassandra-driver, made on first use."""
        if self._cluster is None:
            self._cluster = self._new_cluster()
        if self._cql is None:
            self._cql = self._cluster.connect(wait_for_all_pools=True)
        return self._cql

    @property
    def hbase(self) -> Connection:
        """A HappyBase connection, made on first use."""
        if self.hbase_port is None:
            raise GemelError("a server with credentials has no HBase port")
        if self._hbase is None:
            from happybase import Connection

            self._hbase = Connection(self.cql_host, self.hbase_port)
        return self._hbase

    def _close_hbase(self) -> None:
        if self._hbase is not None:
            self._hbase.close()
        self._hbase = None

    def _new_cluster(self) -> Cluster:
        from cassandra import policies
        from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile

        policy = policies.TokenAwarePolicy(policies.RoundRobinPolicy())
        # By default the driver lets seconds pass before it acts on news or tries a node again.
        return Cluster(
            [self.cql_host],
            self.cql_port,
            protocol_version=5,
            execution_profiles={EXEC_PROFILE_DEFAULT: ExecutionProfile(policy)},
            reconnection_policy=policies.ConstantReconnectionPolicy(0.05, max_attempts=None),
            schema_event_refresh_window=0,
            status_event_refresh_window=0,
            topology_event_refresh_window=0,
        )

    def _disconnect(self) -> None:
        self._close_hbase()
        if self._mongo is not None:
            self._mongo.close()
        if self._cluster is not None:
            self._cluster.shutdown()
        self._mongo = self._cluster = self._cql = None
        self._is_disturbed = False

    def start_afresh(self) -> None:
        """As `reset`, and the connections remember nothing of what came before either."""
        self._close_hbase()
        if self._is_disturbed:
            self._disconnect()
        elif self._cql is not None:
            self._cql.shutdown()
            self._cql = None
        self.reset()

    def control(self, name: str, *arguments: object, **options: object) -> dict[str, Any]:
        """Runs any command of `gemel ctl`, and returns its reply once it has taken effect."""
        self._is_disturbed |= name not in GENTLE_CONTROLS
        path = "".join(f"/{quote(str(word), safe='')}" for word in (name, *arguments))
        query = urlencode({key: value for key, value in options.items() if value is not None})
        try:
            with closing(HTTPConnection(urlsplit(self.http_url).netloc)) as http:
                http.request("GET" if name in ("status", "ring") else "POST", f"{path}?{query}")
                response = http.getresponse()
                reply: dict[str, Any] = json.load(response)
        except OSError as error:
            raise GemelError(f"the server does not answer: {error}") from error
        if response.status != HTTPStatus.OK:
            raise GemelError(reply["error"])
        return reply

    def status(self) -> dict[str, Any]:
        return self.control("status")

    def reset(self) -> None:
        """Erases all data, undoes every fault and puts the clock back."""
        self.control("reset")

    def snapshot(self, name: str) -> None:
        self.control("snapshot", name)

    def restore(self, name: str) -> None:
        """As `reset`, but back to a snapshot. Connections and prepared statements go on working."""
        self.control("restore", name)

    def advance(self, time: Time) -> None:
        """Turns the clock on. Whatever has then expired is gone."""
        self.control("advance", _text_of(time))

    def fail(
        self,
        api: Api,
        verb: str | None = None,
        *,
        on: str | None = None,
        times: int = 1,
        error: Literal["timeout", "unavailable", "internal", "disconnect"] | int = "timeout",
    ) -> None:
        """Fails the next reads and writes, or those of one verb, database or "database.name"."""
        self.control("fail", api, *filter(None, [verb]), on=on, times=times, error=error)

    def delay(
        self,
        api: Api,
        time: Time,
        verb: str | None = None,
        *,
        on: str | None = None,
        times: int = 1,
    ) -> None:
        """Holds back the next requests, which are chosen as for `fail`."""
        self.control("delay", api, _text_of(time), *filter(None, [verb]), on=on, times=times)

    def clear_faults(self) -> None:
        self.control("clear-faults")

    def stop(self, *nodes: str) -> None:
        """Shuts down nodes of a cluster. `close` ends the server."""
        self.control("stop", *nodes)

    def start(self, *nodes: str) -> None:
        self.control("start", *nodes)

    def partition(self, *nodes: str) -> None:
        """Cuts these nodes off from the rest."""
        self.control("partition", ",".join(nodes))

    def heal(self) -> None:
        self.control("heal")
