"""What a CQL client meets when `gemel serve` asks for a password, or restarts."""

import os
import socket
import struct

import pytest
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import NoHostAvailable
from cassandra.policies import ConstantReconnectionPolicy

from cql_sessions import ONE_REPLICA, connect
from gemel_server import FREE_PORTS, GemelServer, run_gemel
from waiting import eventually

PASSWORD = "correct hörse"
ERROR, STARTUP, AUTHENTICATE, QUERY, AUTH_RESPONSE = 0x00, 0x01, 0x03, 0x07, 0x0F


def log_in(server, user, password, **options):
    login = PlainTextAuthProvider(user, password)
    with connect(server.cql_port, auth_provider=login, **options) as session:
        return session.execute("SELECT key FROM system.local").one().key


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    file = tmp_path_factory.mktemp("login") / "password"
    file.write_text(PASSWORD + "\n", encoding="utf-8")
    with GemelServer("--temp", "--cql-user", "ada", "--cql-password-file", file) as server:
        yield server


@pytest.mark.parametrize("version", [4, 5])
def test_the_right_login_is_let_in(guarded, version):
    assert log_in(guarded, "ada", PASSWORD, protocol_version=version) == "local"


@pytest.mark.parametrize(
    "login", [("ada", ""), ("ada", PASSWORD[:-1]), ("ada", PASSWORD + "x"), ("bob", PASSWORD)]
)
def test_a_wrong_login_is_refused(guarded, login):
    with pytest.raises(NoHostAvailable, match="Bad credentials"):
        log_in(guarded, *login)


def test_nothing_runs_without_the_password(guarded):
    with socket.create_connection(("127.0.0.1", guarded.cql_port)) as client:
        replies = client.makefile("rb")

        def opcode_of_reply(opcode, body):
            client.sendall(struct.pack(">BBhBi", 4, 0, 1, opcode, len(body)) + body)
            *_, reply_opcode, size = struct.unpack(">BBhBi", replies.read(9))
            replies.read(size)
            return reply_opcode

        use = b"\0\0\0\x0aUSE system\0\1\0"
        assert opcode_of_reply(STARTUP, b"\0\1\0\x0bCQL_VERSION\0\x053.0.0") == AUTHENTICATE
        assert opcode_of_reply(QUERY, use) == ERROR
        assert opcode_of_reply(AUTH_RESPONSE, b"\0\0\0\0") == ERROR
        assert opcode_of_reply(QUERY, use) == ERROR


def test_the_password_may_come_from_the_environment():
    environment = os.environ | {"GEMEL_CQL_PASSWORD": PASSWORD}
    with GemelServer("--temp", "--cql-user", "ada", env=environment) as server:
        assert log_in(server, "ada", PASSWORD) == "local"
        with pytest.raises(NoHostAvailable, match="requires authentication"):
            connect(server.cql_port).__enter__()


def test_a_user_without_a_password_is_refused():
    result = run_gemel("serve", *FREE_PORTS, "--temp", "--cql-user", "ada", env={})
    assert result.returncode == 1
    assert "GEMEL_CQL_PASSWORD" in result.stderr


def test_a_statement_is_prepared_again_after_a_restart(tmp_path):
    policy = ConstantReconnectionPolicy(0.05, max_attempts=None)
    with (
        GemelServer("--dir", tmp_path) as first,
        connect(first.cql_port, reconnection_policy=policy, reprepare_on_up=False) as session,
    ):
        session.execute(f"CREATE KEYSPACE shop WITH replication = {ONE_REPLICA}")
        session.execute("USE shop")
        session.execute("CREATE TABLE t (k int PRIMARY KEY)")
        session.execute("INSERT INTO t (k) VALUES (7)")
        select = session.prepare("SELECT k FROM t")

        def is_answered():
            try:
                return session.execute(select).one().k == 7
            except NoHostAvailable:
                return False

        first.kill()
        assert not is_answered()
        with GemelServer("--dir", tmp_path, cql_port=first.cql_port):
            eventually(is_answered)
