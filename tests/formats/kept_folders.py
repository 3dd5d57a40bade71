"""Makes the archives of one format, with the program that writes that format:

    GEMEL_PROGRAM=build/release/gemel PYTHONPATH=tests build/venv/bin/python \\
        tests/formats/kept_folders.py

Each folder is flushed half way and then killed, so it has both data files and logs. An archive that
exists is never made again.
"""

import contextlib
import json
import tarfile
import tempfile
from pathlib import Path

import happybase
import pymongo
import stored_documents
import stored_rows

from cql_sessions import connect
from gemel_server import GemelServer, on_engine
from waiting import patient

HERE = Path(__file__).resolve().parent

# By name: the first format to have it, and how it is served.
KINDS = {
    "lmdb": (1, on_engine("lmdb")),
    "rocksdb": (1, on_engine("rocksdb")),
    "clusters": (2, ["--nodes", 2, "--replica-set", 2]),
}
FIRST_FORMAT_WITH_HBASE = 2


def archive_of(version, kind):
    return HERE / f"format-{version}-{kind}.tar.xz"


def kinds_of(version):
    return [kind for kind, (since, _) in KINDS.items() if since <= version]


def format_of(folder):
    return json.loads((folder / "gemel.json").read_text())["format"]


def current_format():
    with tempfile.TemporaryDirectory() as folder, GemelServer("--dir", folder):
        return format_of(Path(folder))


def hbase_of(server):
    return contextlib.closing(happybase.Connection("127.0.0.1", server.hbase_port))


def fill(folder, version, kind):
    hbase = ["--hbase-port", 0] if version >= FIRST_FORMAT_WITH_HBASE else []
    with GemelServer("--dir", folder, *KINDS[kind][1], *hbase) as server:
        # A flush is of all three, so each writes its second half after the last.
        def write_rows():
            with connect(server.cql_port) as session:
                stored_rows.write(session, write_cells if hbase else flush)

        def write_cells():
            with hbase_of(server) as connection:
                stored_rows.write_cells(connection, flush)

        def flush():
            server.ctl("flush")

        with pymongo.MongoClient(
            patient(server.mongo_uri), w=2 if kind == "clusters" else 1
        ) as client:
            stored_documents.write(client.kept, version, write_rows)
        server.kill()


def pack(folder, archive):
    with tarfile.open(archive, "x:xz") as packed:
        for file in sorted(folder.rglob("*")):
            # RocksDB does without these two, which say where the folder was.
            if file.name.startswith(("LOG", "OPTIONS")):
                continue
            assert file.is_dir() or bytes(folder) not in file.read_bytes(), file
            entry = packed.gettarinfo(file, file.relative_to(folder))
            entry.uid = entry.gid = entry.mtime = 0
            entry.uname = entry.gname = ""
            with file.open("rb") if file.is_file() else contextlib.nullcontext() as contents:
                packed.addfile(entry, contents)


def main():
    version = current_format()
    for kind in kinds_of(version):
        if not archive_of(version, kind).exists():
            with tempfile.TemporaryDirectory() as folder:
                fill(Path(folder), version, kind)
                pack(Path(folder), archive_of(version, kind))


if __name__ == "__main__":
    main()
