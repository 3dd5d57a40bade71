"""Replays the transcripts over a socket. With --real this checks the recorded answers again."""

from gemel_server import ROOT, run_gemel


def check(uri, folder):
    result = run_gemel("validate", "--against", uri, ROOT / "tests/scripts" / folder)
    assert result.returncode == 0, result.stdout + result.stderr


def test_document_transcripts(mongo_uri):
    check(mongo_uri, "documents")


def test_cql_transcripts(cql_port):
    check(f"cql://127.0.0.1:{cql_port}", "cql")


def test_hbase_transcripts(hbase_port):
    check(f"hbase://127.0.0.1:{hbase_port}", "hbase")


def test_generated_hbase_operations(hbase_port):
    uri = f"hbase://127.0.0.1:{hbase_port}"
    options = ["--generated-only", "--seed", 1, "--operations", 3000]
    result = run_gemel("validate", "--against", uri, *options)
    assert result.returncode == 0, result.stdout + result.stderr
