import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

import pymongo
import pytest

from clients import MONGOSH
from cql_sessions import ONE_REPLICA, connect
from waiting import PATIENCE_SECONDS, patient

CQLSH = Path(sys.executable).with_name("cqlsh")


@pytest.fixture(scope="session")
def shared_cql_session(cql_port):
    with connect(cql_port) as session:
        yield session


@pytest.fixture
def cql(shared_cql_session):
    """A session of the Python driver, in a new and empty keyspace."""
    keyspace = f"scratch_{uuid.uuid4().hex[:12]}"
    shared_cql_session.execute(f"CREATE KEYSPACE {keyspace} WITH replication = {ONE_REPLICA}")
    shared_cql_session.set_keyspace(keyspace)
    yield shared_cql_session
    shared_cql_session.execute(f"DROP KEYSPACE {keyspace}")


@pytest.fixture
def database(mongo_uri):
    """A new and empty database, through PyMongo."""
    with pymongo.MongoClient(mongo_uri) as client:
        scratch = client[f"scratch_{uuid.uuid4().hex[:12]}"]
        yield scratch
        client.drop_database(scratch)


@pytest.fixture
def mongosh(tmp_path):
    """Runs the shell on a URI, with arguments and environment variables. Returns its output."""
    # It keeps its settings and logs in the home folder, and would otherwise report on its use.
    (tmp_path / ".mongodb/mongosh").mkdir(parents=True)
    (tmp_path / ".mongodb/mongosh/config").write_text('{"enableTelemetry": false, "updateURL": ""}')

    def run(uri, *arguments, **variables):
        command = [MONGOSH, "--quiet", patient(uri), *arguments]
        environment = os.environ | variables | {"HOME": str(tmp_path)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture
def cqlsh(cql, cql_port, tmp_path):
    limits = [f"--{kind}-timeout={PATIENCE_SECONDS}" for kind in ("connect", "request")]

    def run(script, *options):
        shell = subprocess.run(
            [
                CQLSH,
                "--no-color",
                *limits,
                "-k",
                cql.keyspace,
                *options,
                "127.0.0.1",
                str(cql_port),
            ],
            input=script,
            env={"HOME": str(tmp_path), "LANG": "C.UTF-8"},
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert shell.returncode == 0, shell.stderr
        # cqlsh warns of any version but the one that it came with.
        return re.sub(r"WARNING: cqlsh was built against .*\n", "", shell.stdout)

    return run
