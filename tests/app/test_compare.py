"""`gemel compare`."""

import json
import os
import signal
import subprocess

import pytest

from gemel_server import PROGRAM, run_gemel

PHASES = ["load", "point_reads", "updates", "range_scans", "aggregation", "flush"]


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """The temporary directory that the program sees, which must be empty afterwards."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    yield folder
    assert os.listdir(folder) == []


def compare(*arguments):
    result = run_gemel("compare", "--json", *arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_generated_records_run_on_both_layers_and_engines(scratch):
    report = compare("--records", 1500)
    assert report["records"] == 1500
    assert [(run["layer"], run["engine"]) for run in report["runs"]] == [
        (layer, engine) for layer in ["documents", "columns"] for engine in ["lmdb", "rocksdb"]
    ]
    for run in report["runs"]:
        assert list(run["phases"]) == PHASES
        assert run["phases"]["load"]["bytes_written"] > 1500 * 1000
        assert run["bytes_used"] > 1500 * 1000


def test_a_folder_of_awkward_files_comes_back_whole(scratch, tmp_path):
    awkward = [
        {"_id": 1, "bucket": "b", "$price": 2, "a.b": 1, "a": {"b": 2.5, "": None}},
        {"_id": 1, "a": [{"b": 1}], "when": {"$date": "2020-01-01T00:00:00Z"}, "big": 2**63 - 1},
        {"a": {}, "text": "Ünï\u0000code'); DROP TABLE records; --", "big": -1},
        {f"wide{i}": i for i in range(200)},
        {},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, awkward)))
    (tmp_path / "b.csv").write_text("city;rain\nOslo;2,5\nBergen;\n")
    assert compare(tmp_path)["records"] == 7


def test_the_table_goes_to_standard_output_and_progress_to_standard_error(scratch):
    result = run_gemel("compare", "--records", 10)
    assert "space used" in result.stdout
    assert "columns on rocksdb: load" in result.stderr


def test_a_bad_file_gets_its_line(scratch, tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"a": 1}\n{"a": }\n')
    result = run_gemel("compare", tmp_path / "bad.jsonl")
    assert (result.returncode, result.stdout) == (1, "")
    assert "bad.jsonl: line 2" in result.stderr


def test_an_interrupted_run_leaves_nothing_behind(scratch):
    with subprocess.Popen([PROGRAM, "compare"], stderr=subprocess.PIPE, text=True) as process:
        assert "load" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.stderr.read()
    assert process.returncode == 1
