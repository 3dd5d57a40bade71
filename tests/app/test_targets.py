"""How `gemel import` and `export` reach their data: folders, logins, clusters, and files."""

import json
import os
from urllib.parse import quote

import pytest
from ports import free_port

from gemel_server import GemelServer, run_gemel
from replica_sets import GemelReplicaSet
from rings import GemelRing

RECORD = '{"_id":1,"town":"Oslo"}\n'
PASSWORD = "p@ss/wörd:%"


def assert_round_trip(*place, **options):
    done = run_gemel("import", *place, input=RECORD, **options)
    assert done.returncode == 0, done.stderr
    assert run_gemel("export", *place, **options).stdout == RECORD


def failure_of(*arguments, **options):
    done = run_gemel(*arguments, **options)
    assert done.returncode != 0
    return done.stdout + done.stderr


def test_the_usual_folder_holds_both_layers(tmp_path):
    assert "no data folder" in failure_of("export", "-c", "towns", cwd=tmp_path)
    assert_round_trip("--collection", "towns", cwd=tmp_path)
    assert_round_trip("--table", "towns", cwd=tmp_path)
    with GemelServer("--dir", tmp_path / "gemel-data") as server:
        assert "--target" in failure_of("export", "-c", "towns", cwd=tmp_path)
        assert run_gemel("export", "-c", "towns", "--target", server.mongo_uri).stdout == RECORD


def test_an_export_never_harms_an_earlier_file(tmp_path):
    feature = {"type": "Feature", "id": 1}
    (tmp_path / "map.geojson").write_text(
        json.dumps({"type": "FeatureCollection", "features": [feature]})
    )
    original = (tmp_path / "map.geojson").read_text()
    run_gemel("import", "map.geojson", "--layer", "columns", cwd=tmp_path, check=True)
    run_gemel("import", "-c", "map", input=RECORD, cwd=tmp_path, check=True)

    assert "--force" in failure_of("export", "map.geojson", cwd=tmp_path)
    assert "Feature" in failure_of("export", "map.geojson", "--force", cwd=tmp_path)
    assert "no collection" in failure_of("export", "typo.json", cwd=tmp_path)
    assert (tmp_path / "map.geojson").read_text() == original
    assert sorted(os.listdir(tmp_path)) == ["gemel-data", "map.geojson"]

    run_gemel("export", "map.geojson", "--force", "-t", "map", cwd=tmp_path, check=True)
    assert json.loads((tmp_path / "map.geojson").read_text()) == json.loads(original)


def test_a_broken_file_does_not_stop_the_others(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.json.gz").write_bytes(b"\x1f\x8b\x08\0\0\0\0\0\0\x03\xab")
    (tmp_path / "in/b.json").write_text(RECORD)
    assert "a.json.gz: the gzip data is damaged" in failure_of("import", "in", cwd=tmp_path)
    assert run_gemel("export", "-c", "in", cwd=tmp_path).stdout == RECORD


@pytest.fixture(scope="module")
def guarded():
    secrets = {"GEMEL_USER": "ada", "GEMEL_PASSWORD": PASSWORD, "GEMEL_TOKEN": "t"}
    with GemelServer("--temp", env=os.environ | secrets) as server:
        yield server


@pytest.mark.parametrize(
    "uri",
    [
        "mongodb://{login}127.0.0.1:{mongo}/one?authSource=admin",
        "mongodb://{login}127.0.0.1:{mongo}/two?authMechanism=SCRAM-SHA-1",
        "cql://{login}127.0.0.1:{closed},127.0.0.1:{cql}/three",
    ],
)
def test_logins(guarded, uri):
    def place(login, name):
        ports = {"mongo": guarded.mongo_port, "cql": guarded.cql_port, "closed": free_port()}
        return ["--target", uri.format(login=login, **ports), "-c", name]

    assert_round_trip(*place(f"ada:{quote(PASSWORD, safe='')}@", "a"))
    assert_round_trip(*place("ada@", "b"), env=os.environ | {"GEMEL_PASSWORD": PASSWORD})
    failure_of("export", *place("", "a"))
    assert "s3cret" not in failure_of("export", *place("ada:s3cret@", "a"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--target", "mongodb://a:s3cret@127.0.0.1:1/?tls=true"], "'tls' is not supported"),
        (["--target", "cql://a:s3cret@127.0.0.1:1/?replicaSet=a"], "'replicaSet' is not supported"),
        (["--target", "mongodb+srv://a:s3cret@127.0.0.1"], "mongodb+srv"),
        (["--target", "mongodb://a:1/?s3cret@127.0.0.1:1"], "%2F"),
        (["mongodb://a:s3cret@127.0.0.1:1"], "--target"),
        (["file", "mongodb://a:s3cret@127.0.0.1:1"], "not expected"),
    ],
)
def test_a_refused_uri_names_the_cause_and_no_password(arguments, cause):
    message = failure_of("export", "-c", "a", *arguments)
    assert cause in message
    assert "s3cret" not in message


def test_the_primary_is_found():
    with GemelReplicaSet() as members:
        secondary = f"127.0.0.1:{members.ports[2]}"
        assert_round_trip("--target", f"mongodb://127.0.0.1:{free_port()},{secondary}", "-c", "a")
        direct = f"mongodb://{secondary}/?directConnection=true"
        assert "primary" in failure_of("import", "--target", direct, "-c", "b", input=RECORD)
        other_set = f"mongodb://{secondary}/?replicaSet=other"
        assert "'other'" in failure_of("export", "--target", other_set, "-c", "a")


def test_a_ring_and_the_folder_of_clusters(tmp_path):
    with GemelRing("--dir", tmp_path, "--nodes", 3, "--replica-set", 3) as ring:
        assert_round_trip("--target", f"cql://127.0.0.2:{ring.cql_port}", "-t", "a")
    assert run_gemel("export", "--dir", tmp_path, "-t", "a").stdout == RECORD
    assert_round_trip("--dir", tmp_path, "-t", "b")
    assert_round_trip("--dir", tmp_path, "-c", "b")
