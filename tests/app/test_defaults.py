"""Left to its defaults, Gemel loses nothing and shows nothing to the machine's other users."""

import json
import stat
import subprocess
from pathlib import Path

import pytest

from gemel_server import PROGRAM, GemelServer, run_gemel
from waiting import eventually


def test_a_password_in_a_uri_is_wiped_from_the_arguments():
    with GemelServer("--temp") as server:
        uri = server.mongo_uri.replace("//", "//ada:secret@")
        # It waits for the end of its input before it connects.
        with subprocess.Popen([PROGRAM, "shell", uri, "-"], stdin=subprocess.PIPE) as shell:
            shown = Path(f"/proc/{shell.pid}/cmdline")
            eventually(lambda: b"ada:xxxxxx@" in shown.read_bytes())
            shell.kill()


def test_data_folders_are_private(tmp_path):
    made = tmp_path / "made"
    made.mkdir()
    made.chmod(0o755)
    for arguments in ["--dir", made], ["--dir", tmp_path / "new"], ["--temp"]:
        with GemelServer(*arguments) as server:
            folder = Path(json.loads(server.ctl("--json", "status"))["folder"])
            assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_credentials_that_others_can_read_get_a_warning(tmp_path):
    file = tmp_path / "credentials"
    file.write_text("GEMEL_TOKEN=abc\n")
    with GemelServer("--temp") as server:
        for mode, is_warned in (0o644, True), (0o600, False):
            file.chmod(mode)
            done = run_gemel(
                "ctl", "--http-port", server.http_port, "--credentials", file, "status"
            )
            assert ("chmod 600" in done.stderr) == is_warned


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [
        ("Ada,London\nAlan,Wilmslow\nMary,London\n", 1, "this looks like data"),
        ("Ada,ada@example.org\nAlan,alan@example.org\n", 1, "this looks like data"),
        ("Ada,London\nAlan,Wilmslow\n", 0, "name the columns with --columns"),
        (
            "name,town\nAda,London\nname,town\nMary,London\n",
            0,
            "left out each row that repeats the header",
        ),
    ],
)
def test_a_first_row_of_words_is_never_dropped_in_silence(tmp_path, text, status, message):
    (tmp_path / "people.csv").write_text(text)
    done = run_gemel("import", tmp_path / "people.csv", "--dir", tmp_path / "data")
    assert (done.returncode, message in done.stderr) == (status, True), done.stderr
