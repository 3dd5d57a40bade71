"""`gemel shell` at a keyboard, which a pseudo-terminal plays."""

import os
import pty
import select
import signal
import stat

import pytest

from gemel_server import PROGRAM, GemelServer
from waiting import PATIENCE_SECONDS, eventually

UP, CTRL_C, CTRL_D, CTRL_R = "\x1b[A", "\x03", "\x04", "\x12"


class Keyboard:
    def __init__(self, home, *arguments):
        environment = {"HOME": str(home), "TMPDIR": str(home), "TERM": "xterm"}
        self.pid, self.terminal = pty.fork()
        if self.pid == 0:
            os.execve(PROGRAM, [PROGRAM, "shell", *arguments], environment)
        self.status = None
        self.type("", until="gemel:test> ")

    def type(self, keys, until):
        """Returns what appears on the screen until `until` has."""
        os.write(self.terminal, keys.encode())
        screen = b""
        while until.encode() not in screen:
            assert select.select([self.terminal], [], [], PATIENCE_SECONDS)[0], screen
            screen += os.read(self.terminal, 4096)
        return screen.decode()

    def enter(self, keys):
        return self.type(keys + "\n", until="\ngemel:test> ")

    def wait(self):
        self.status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self.status

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.status is None:
            os.kill(self.pid, signal.SIGKILL)
            self.wait()
        os.close(self.terminal)


@pytest.fixture
def keyboard(tmp_path):
    with Keyboard(tmp_path) as opened:
        yield opened


def test_a_statement_may_take_several_lines_or_be_dropped(keyboard):
    keyboard.type("db.c.insertOne({\n", until="... ")
    assert "insertedId: 'né'" in keyboard.enter("_id: 'né'})")
    keyboard.type("db.c.deleteMany(\n", until="... ")
    keyboard.type(CTRL_C, until="gemel:test> ")
    assert "SyntaxError" in keyboard.enter("db.c.find({a: 1)")
    assert "\n1\r\n" in keyboard.enter("db.c.countDocuments()")


def give_up_a_statement(keyboard):
    keyboard.enter("db.c.insertOne({_id: 1})")
    keyboard.enter("delay mongodb 1h find")
    keyboard.type("print(6 * 7); db.c.find(); db.c.drop()\n", until="42")
    keyboard.type(CTRL_C, until="gemel:test> ")
    keyboard.enter("clear-faults")
    assert "\n1\r\n" in keyboard.enter("db.c.countDocuments()")


def test_ctrl_c_gives_up_a_statement_and_those_pasted_after_it(keyboard):
    give_up_a_statement(keyboard)


def test_ctrl_c_gives_up_waiting_for_another_process(tmp_path):
    with (
        GemelServer("--temp") as server,
        Keyboard(tmp_path, server.mongo_uri, "--http-port", str(server.http_port)) as keyboard,
    ):
        give_up_a_statement(keyboard)


def test_a_pasted_chain_is_one_statement_and_it_turns_the_page(keyboard):
    keyboard.enter(f"db.c.insertMany([{', '.join(f'{{_id: {n}}}' for n in range(25))}])")
    screen = keyboard.type("db.c.find()\n\t.sort({_id: -1})\n", until="for more\r\ngemel:test> ")
    assert "{ _id: 24 }" in screen and "{ _id: 4 }" not in screen
    assert "{ _id: 4 }" in keyboard.enter("it")


def test_tab_completes_words_and_the_servers_names(keyboard):
    keyboard.enter("db.people.insertOne({})")
    keyboard.type("db.peo\t", until="ple")
    keyboard.type(".countD\t", until="ocuments(")
    assert "\n1\r\n" in keyboard.enter(")")
    keyboard.type("SEL\t", until="ECT")
    assert "system_auth  system_distributed" in keyboard.type(" * FROM system_\t", until="traces")


def test_the_history_outlasts_the_shell_but_passwords_do_not(tmp_path):
    with Keyboard(tmp_path) as keyboard:
        keyboard.enter("6 * 7")
        keyboard.enter("db.createUser({user: 'ada', pwd: 'sesame'})")
        keyboard.type("CREATE ROLE ada WITH\n", until="... ")
        keyboard.type("PASSWORD = 'sesame';\n", until="\ngemel> ")
        keyboard.type(UP, until="sesame")
        keyboard.type(CTRL_C, until="gemel> ")
        keyboard.type(CTRL_D, until="\n")
        assert keyboard.wait() == 0

    [history] = tmp_path.iterdir()
    assert history.name == ".gemel_history" and stat.S_IMODE(history.stat().st_mode) == 0o600
    assert "sesame" not in history.read_text()
    with Keyboard(tmp_path) as keyboard:
        assert "\n42\r\n" in keyboard.enter(UP)
        keyboard.enter("1 + 1")
        keyboard.type(CTRL_R + "6", until="7")
        assert "\n42\r\n" in keyboard.enter("")


def test_a_signal_at_the_prompt_leaves_no_folder_behind(keyboard, tmp_path):
    assert list(tmp_path.iterdir())
    # One that comes between the prompt and the wait for a key is noticed only with the next.
    eventually(lambda: os.kill(keyboard.pid, signal.SIGTERM) or not list(tmp_path.iterdir()))
    assert keyboard.wait() == 1
