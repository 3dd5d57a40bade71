"""Credentials guard every port. No test here listens on anything but loopback."""

import json
import os
import urllib.error
import urllib.parse
import urllib.request

import pymongo
import pytest
from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import NoHostAvailable
from pymongo.errors import OperationFailure

from cql_sessions import connect
from gemel_server import FREE_PORTS, GemelServer, run_gemel

# The name needs escaping in SCRAM, and SASLprep changes the password's last character.
USER, PASSWORD, TOKEN = "ada=lovelace,1", "correct hörse=Ⅸ", "t0ken"
SECRETS = {"GEMEL_USER": USER, "GEMEL_PASSWORD": PASSWORD, "GEMEL_TOKEN": TOKEN}
UNAUTHORIZED, AUTHENTICATION_FAILED, NOT_IMPLEMENTED = 13, 18, 238


@pytest.fixture(scope="module")
def credentials(tmp_path_factory):
    file = tmp_path_factory.mktemp("access") / "credentials"
    lines = ["# For the tests.", *(f"{name}={value}" for name, value in SECRETS.items())]
    file.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return file


@pytest.fixture(scope="module")
def guarded(credentials):
    with GemelServer("--temp", "--bind", "localhost", "--credentials", credentials) as server:
        yield server


def log_in(server, user=USER, password=PASSWORD, **options):
    return pymongo.MongoClient(server.mongo_uri, username=user, password=password, **options)


def code_of(database, command):
    with pytest.raises(OperationFailure) as failure:
        database.command(command)
    return failure.value.code


@pytest.mark.parametrize("address", ["0.0.0.0", "::"])
@pytest.mark.parametrize("absent", [SECRETS, *([name] for name in SECRETS)])
def test_another_address_needs_every_credential(address, absent, tmp_path):
    given = {name: value for name, value in SECRETS.items() if name not in absent}
    # The folder cannot be made, so even a server that forgot to refuse would never listen.
    (tmp_path / "file").touch()
    arguments = ["--dir", tmp_path / "file/data", "--bind", address, *FREE_PORTS]
    run = run_gemel("serve", *arguments, env=os.environ | given)
    assert run.returncode == 1
    assert f"needs credentials, but {next(iter(absent))} is not set" in run.stderr


@pytest.mark.parametrize("text", ["", "GEMEL_USER=ada\n", "GEMEL_PASWORD=hunter2\n"])
def test_a_faulty_file_stops_the_server_and_is_not_echoed(text, tmp_path):
    (tmp_path / "credentials").write_text(text)
    run = run_gemel("serve", "--temp", *FREE_PORTS, "--credentials", tmp_path / "credentials")
    assert run.returncode == 1
    assert "GEMEL_TOKEN" in run.stderr and "hunter2" not in run.stderr


@pytest.mark.parametrize("mechanism", ["DEFAULT", "SCRAM-SHA-256", "SCRAM-SHA-1"])
def test_documents_need_the_login(guarded, mechanism):
    with log_in(guarded, authMechanism=mechanism) as client:
        assert client.shop.items.insert_one({}).acknowledged
        users = client.admin.command("connectionStatus")["authInfo"]["authenticatedUsers"]
        assert users == [{"user": USER, "db": "admin"}]

    for wrong in {"user": "ada"}, {"password": "correct horse"}:
        with log_in(guarded, authMechanism=mechanism, **wrong) as client:
            assert code_of(client.shop, {"find": "items"}) == AUTHENTICATION_FAILED


def test_without_the_login_a_client_can_only_greet(guarded):
    with log_in(guarded) as client:
        commands = set(client.admin.command("listCommands")["commands"])
    greetings = {"hello", "isMaster", "ismaster", "ping", "buildInfo", "buildinfo"}
    about_login = {"saslStart", "saslContinue", "logout", "connectionStatus"}

    with pymongo.MongoClient(guarded.mongo_uri) as stranger:
        for name in greetings:
            assert stranger.admin.command(name)["ok"]
        for name in commands - greetings - about_login:
            assert code_of(stranger.admin, {name: "items"}) == UNAUTHORIZED, name
        assert code_of(stranger.admin, {"saslContinue": 1, "payload": b""}) == 17


@pytest.mark.parametrize("command", ["createUser", "updateUser", "createRole", "grantRolesToUser"])
def test_roles_are_refused_since_none_would_be_enforced(guarded, command):
    with log_in(guarded) as client:
        assert code_of(client.admin, {command: "reader", "roles": ["read"]}) == NOT_IMPLEMENTED


def test_columns_need_the_login(guarded):
    with connect(guarded.cql_port, auth_provider=PlainTextAuthProvider(USER, PASSWORD)) as session:
        assert session.execute("SELECT key FROM system.local").one().key == "local"
    with pytest.raises(NoHostAvailable, match="authentication"), connect(guarded.cql_port):
        pass


@pytest.mark.parametrize("header", [None, "Bearer t0keN", "Bearer ", TOKEN])
def test_http_needs_the_token(guarded, header):
    url = f"http://127.0.0.1:{guarded.http_port}/status"
    request = urllib.request.Request(url, headers={"Authorization": header} if header else {})
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(request, timeout=60)


def test_ctl_gives_the_token(guarded, credentials):
    status = ["ctl", "--http-port", guarded.http_port, "--json", "status"]
    assert "GEMEL_TOKEN" in run_gemel(*status).stderr
    assert json.loads(run_gemel(*status, env=os.environ | {"GEMEL_TOKEN": TOKEN}).stdout)["layers"]
    assert json.loads(run_gemel(*status, "--credentials", credentials).stdout)["layers"]


def test_validate_logs_in(guarded, tmp_path):
    login = urllib.parse.quote(USER, safe="")
    for uri, request in [
        (guarded.mongo_uri.replace("://", f"://{login}@"), 'find: "c"'),
        (f"cql://{login}@127.0.0.1:{guarded.cql_port}", "CREATE TABLE t (k int PRIMARY KEY)"),
    ]:
        (tmp_path / "a.txt").write_text(f"> {request}\n")
        record = ["validate", "--against", uri, "--record", tmp_path / "a.txt"]
        done = run_gemel(*record, env=os.environ | SECRETS)
        assert done.returncode == 0, done.stderr
        assert "error" not in (tmp_path / "a.txt").read_text()


def test_credentials_can_come_from_the_environment():
    with GemelServer("--temp", env=os.environ | SECRETS) as server:
        with pymongo.MongoClient(server.mongo_uri) as stranger:
            assert code_of(stranger.shop, {"find": "items"}) == UNAUTHORIZED
        with log_in(server) as client:
            assert client.shop.items.find_one() is None
