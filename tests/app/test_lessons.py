"""Every lesson passes, and its suggested change has the effect that it promises."""

import os
import re
import subprocess
import time

import pytest

from gemel_server import PROGRAM, ROOT, run_gemel

FILES = {path.stem.split("-", 1)[1]: path for path in sorted((ROOT / "lessons").glob("*.txt"))}


def play(tmp_path, script):
    (tmp_path / "mine.txt").write_text(script)
    return run_gemel("sim", "mine.txt", cwd=tmp_path)


def test_the_program_and_the_manual_list_every_lesson():
    listed = run_gemel("sim", check=True).stdout.split("\n\n")[0].splitlines()
    assert [line.split()[0] for line in listed] == list(FILES)
    manual = (ROOT / "docs/lessons.md").read_text()
    for name, title in (line.split(maxsplit=1) for line in listed):
        assert f"| `{name}` | {title} |" in manual


@pytest.mark.parametrize("name", FILES)
def test_a_lesson_passes_anywhere_and_explains_itself(name, tmp_path):
    printed = run_gemel("sim", name, cwd=tmp_path, check=True).stdout.splitlines()
    comments = [line for line in FILES[name].read_text().splitlines() if line.startswith("#")]
    assert [line for line in printed if line.startswith("#")] == comments
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", FILES)
def test_a_change_has_the_effect_that_it_promises(name):
    promise = re.search(r"Then: [^`]*`([^`]+)`", FILES[name].read_text())[1]
    result = run_gemel("sim", name, "--changed")
    assert result.returncode == 1
    answer = result.stderr.partition(", but the answer was ")[2]
    assert re.search(rf"(^| ){re.escape(promise)}($|[:\n])", answer), result.stderr


def test_a_lesson_can_be_copied_out_and_run(tmp_path):
    script = run_gemel("sim", "quorums", "--print", check=True).stdout
    assert script == FILES["quorums"].read_text()
    assert play(tmp_path, script).stdout == run_gemel("sim", "quorums").stdout


def test_a_file_comes_before_a_lesson_of_its_name(tmp_path):
    (tmp_path / "gossip").write_text("# Mine.\nnodes 1\n")
    assert run_gemel("sim", "gossip", cwd=tmp_path, check=True).stdout.startswith("# Mine.")


def test_an_interrupted_run_removes_its_engines(tmp_path):
    with subprocess.Popen(
        [PROGRAM, "sim", "/dev/stdin"],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdin=subprocess.PIPE,
        text=True,
    ) as run:
        run.stdin.write("engines lmdb\nfor n in 1..1000000: db.c.insertOne({})\n")
        run.stdin.close()
        while run.poll() is None and not list(tmp_path.iterdir()):
            time.sleep(0.01)
        run.terminate()
    assert run.returncode == 1
    assert not list(tmp_path.iterdir())


def test_an_unknown_name_gets_the_list():
    assert "neither a file nor one of the lessons: trees, " in run_gemel("sim", "quorum").stderr


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("engines memory", "line 1: "),
        ("engines lmdb lmdb", "lmdb is given twice"),
        ("engines lmdb\nrocksdb: flush", "line 2: 'rocksdb' is not one of lmdb"),
        ("engines lmdb\nmeasure columns table_files", "lmdb has no 'table_files', but entries"),
        ("engines lmdb\nat ALL: SELECT * FROM system.local", "no consistency level"),
        ("engines lmdb\nSELECT * FROM no.such", "line 2: Invalid"),
    ],
)
def test_a_mistake_on_the_engines_gets_its_cause(script, message, tmp_path):
    result = play(tmp_path, script)
    assert result.returncode == 1
    assert message in result.stderr
