"""A folder of each format that there has been opens whole. kept_folders.py makes them."""

import subprocess

import pymongo
import pytest
import stored_documents
import stored_rows
from kept_folders import (
    FIRST_FORMAT_WITH_HBASE,
    HERE,
    archive_of,
    current_format,
    format_of,
    hbase_of,
    kinds_of,
)

from cql_sessions import connect
from gemel_server import FREE_PORTS, GemelServer, run_gemel
from waiting import patient


def unpack(archive, folder):
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)


def assert_sound(folder):
    check = run_gemel("check", folder)
    assert check.returncode == 0, check.stdout + check.stderr


def test_each_format_has_its_folders():
    versions = range(1, current_format() + 1)
    wanted = {archive_of(version, kind) for version in versions for kind in kinds_of(version)}
    assert set(HERE.glob("*.tar.xz")) == wanted


@pytest.mark.parametrize("archive", sorted(HERE.glob("*.tar.xz")), ids=lambda path: path.name)
def test_a_kept_folder_opens_whole(tmp_path, archive):
    unpack(archive, tmp_path)
    version = format_of(tmp_path)
    assert archive.name.startswith(f"format-{version}-")
    assert_sound(tmp_path)
    assert format_of(tmp_path) == version

    with GemelServer("--dir", tmp_path, "--hbase-port", 0) as server:
        with pymongo.MongoClient(patient(server.mongo_uri)) as client:
            stored_documents.verify(client.kept, version)
            client.kept.places.insert_one(stored_documents.PLACES[0] | {"_id": 20, "code": "c20"})
        with connect(server.cql_port) as session:
            stored_rows.verify(session)
            session.execute("INSERT INTO people (k, city) VALUES (2, 'Lima')")
        if version >= FIRST_FORMAT_WITH_HBASE:
            with hbase_of(server) as connection:
                stored_rows.verify_cells(connection)
        server.ctl("compact")
    assert_sound(tmp_path)


def test_an_older_folder_gets_its_checksum_as_it_opens(tmp_path):
    unpack(archive_of(2, "lmdb"), tmp_path)
    with GemelServer("--dir", tmp_path):
        assert format_of(tmp_path) == current_format()
    file = tmp_path / "documents/data.mdb"
    file.write_bytes(file.read_bytes().replace(b"several chunks", b"several chinks"))
    assert f"{file} is damaged" in run_gemel("serve", "--dir", tmp_path, *FREE_PORTS).stderr


@pytest.mark.parametrize(("kind", "name"), [("lmdb", "data.mdb"), ("rocksdb", "CURRENT")])
def test_an_older_folder_that_has_lost_a_file_is_not_taken_for_empty(tmp_path, kind, name):
    unpack(archive_of(2, kind), tmp_path)
    file = tmp_path / "hbase" / name
    file.unlink()
    assert f"{file} is missing" in run_gemel("serve", "--dir", tmp_path, *FREE_PORTS).stderr
    assert format_of(tmp_path) == 2
