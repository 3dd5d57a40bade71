"""Drives the live page in Chromium, as a student would."""

import contextlib
import http.client
import json
import os
import re

import pymongo
import pytest
from playwright.sync_api import expect

from cql_sessions import connect
from gemel_server import ROOT, GemelServer, run_gemel
from waiting import PATIENCE_SECONDS

expect.set_options(timeout=PATIENCE_SECONDS * 1000)

KEYSPACE = (
    "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': %d};"
)
TABLE = "CREATE TABLE k.t (id int PRIMARY KEY, v text);"
SECRETS = {"GEMEL_USER": "ada", "GEMEL_PASSWORD": "lovelace", "GEMEL_TOKEN": "t0ken"}
PATHS = {
    "GET": ["/live/state", "/live/key", "/live/lessons"],
    "POST": ["/live/console", "/live/round", "/live/empty", "/live/play"],
}


class Visit:
    """The page of one server, in a tab of its own."""

    def __init__(self, page, server):
        self.page = page
        self.server = server
        self.main = page.get_by_role("main")
        self.panel = page.get_by_label("Cluster", exact=True)
        self.results = page.get_by_label("Results")

    def open(self, view):
        link = self.page.get_by_role("link", name=view, exact=True)
        link.click()
        expect(link).to_have_attribute("aria-current", "page")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def operate(self, name):
        with self.page.expect_response(lambda response: response.request.method == "POST"):
            self.press(name)
        expect(self.panel.get_by_role("status")).to_contain_text("Done")

    def run(self, script):
        self.open("Console")
        self.page.get_by_label("Statements").fill(script)
        with self.page.expect_response("**/live/console*"):
            self.press("Run")
        expect(self.results).not_to_contain_text("Running…")
        return self.results

    def rows(self):
        return self.results.locator("table.rows td")


@pytest.fixture
def visit(browser):
    """Starts a server and opens its page. No script may fail, or call any other address."""
    with contextlib.ExitStack() as stack:
        faults = []

        def start(*arguments, **options):
            server = stack.enter_context(GemelServer(*arguments, **options))
            address = f"http://127.0.0.1:{server.http_port}/"
            page = stack.enter_context(browser.new_context()).new_page()
            page.set_default_timeout(PATIENCE_SECONDS * 1000)
            page.on("pageerror", faults.append)
            page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
            page.on("request", lambda call: call.url.startswith(address) or faults.append(call.url))
            page.goto(address)
            return Visit(page, server)

        yield start
        assert not faults


def call(server, method, path, body=None, **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.http_port, 60)) as link:
        link.request(method, path, body, headers)
        response = link.getresponse()
        return response.status, response.read().decode(), response.headers


def statuses(server, **headers):
    return {call(server, way, path, **headers)[0] for way in PATHS for path in PATHS[way]}


def test_a_partition_and_its_repair(visit):
    ring = visit("--temp", "--nodes", 3)
    ring.run(
        f"{KEYSPACE % 3}\n{TABLE}\nCONSISTENCY ALL;\nINSERT INTO k.t (id, v) VALUES (1, 'old');"
    )
    ring.operate("Cut off node3")
    expect(ring.panel.get_by_role("img")).to_have_attribute("aria-label", re.compile("2 links cut"))

    ring.run("CONSISTENCY QUORUM;\nUPDATE k.t SET v = 'new' WHERE id = 1;")
    ring.open("Messages")
    timeline = ring.main.get_by_role("img")
    expect(timeline).to_have_attribute("aria-label", re.compile("node1 to node2: WriteRequest"))
    expect(timeline).to_contain_text("hint stored: for node3")
    ring.open("Hints")
    expect(ring.page.get_by_label("Hints on node1")).to_contain_text("1 hint for node3")
    ring.open("Gossip")
    ring.press("Follow its next heartbeat")
    expect(ring.main).to_contain_text("2 of 3 have heard")
    expect(ring.page.get_by_label("Beliefs").get_by_text("down")).to_have_count(4)

    read = "SELECT v FROM k.t WHERE id = 1;"
    expect(ring.run(f"connect node3\n{read}")).to_contain_text("Unavailable")
    ring.run(f"CONSISTENCY ONE;\n{read}")
    expect(ring.rows()).to_have_text("old")

    ring.operate("Heal every link")
    ring.open("Hints")
    expect(ring.page.get_by_label("Hints on node1")).to_contain_text("No hints")
    ring.run(read)
    expect(ring.rows()).to_have_text("new")

    # Without hints, it takes a repair.
    ring.operate("Stop node3")
    ring.run("set hints off\nconnect node1\nUPDATE k.t SET v = 'newer' WHERE id = 1;")
    ring.operate("Start node3")
    ring.run(f"connect node3\n{read}")
    expect(ring.rows()).to_have_text("new")
    ring.operate("Repair")
    ring.run(read)
    expect(ring.rows()).to_have_text("newer")


def test_the_way_to_a_stale_read_by_keyboard_alone(visit):
    ring = visit("--temp", "--nodes", 3)
    expect(ring.main).to_contain_text("Step 1 of 7")
    for _ in range(20):
        if not ring.page.get_by_label("Statements").and_(ring.page.locator(":focus")).count():
            ring.page.keyboard.press("Tab")

    answers = {4: "100", 7: "120"}
    for step in range(1, 8):
        ring.page.keyboard.press("Control+Enter")
        expect(ring.main).to_contain_text(f"Step {step + 1} of 7" if step < 7 else "That is all")
        expect(ring.results.get_by_role("alert")).to_have_count(1 if step == 5 else 0)
        if step in answers:
            expect(ring.rows()).to_have_text(answers[step])


def test_a_button_keeps_the_focus_when_it_is_redrawn(visit):
    ring = visit("--temp", "--nodes", 3)
    ring.page.get_by_role("button", name="Stop node2").press("Enter")
    expect(ring.page.get_by_role("button", name="Start node2")).to_be_focused()


def test_one_link_is_cut_and_the_clock_is_turned(visit):
    ring = visit("--temp", "--nodes", 3)
    ring.run(f"{KEYSPACE % 1}\n{TABLE}\nINSERT INTO k.t (id, v) VALUES (1, 'a') USING TTL 1800;")
    ring.operate("+1 hour")
    expect(ring.panel).to_contain_text("1 h ahead")
    ring.run("SELECT count(*) FROM k.t;")
    expect(ring.rows()).to_have_text("0")
    ring.operate("Cut link")
    [picture] = json.loads(call(ring.server, "GET", "/live/state")[1])["clusters"]
    assert picture["cuts"] == [{"from": "node1", "to": "node3"}, {"from": "node3", "to": "node1"}]


def test_a_key_is_shown_where_the_driver_would_send_it(visit):
    ring = visit("--temp", "--nodes", 5)
    ring.run(KEYSPACE % 2)
    ring.open("Ring")
    ring.page.get_by_label("Partition key").fill("grüße")
    expect(ring.main.get_by_role("alert")).to_be_visible()
    ring.page.get_by_label("Type").select_option("text")
    ring.page.get_by_label("Keyspace").select_option("keyspace=k")

    with connect(ring.server.cql_port) as session:
        tokens = session.cluster.metadata.token_map
        token = tokens.token_class.from_key("grüße".encode())
        replicas = tokens.get_replicas("k", token)
    expect(ring.main.get_by_role("img")).to_contain_text(str(token.value))
    for copy, host in zip(["1st copy", "2nd copy"], replicas, strict=True):
        row = ring.main.get_by_role("row").filter(has_text=f"node{host.address[-1]}")
        expect(row).to_contain_text(copy)
    expect(ring.main.get_by_text("copy")).to_have_count(2)


def test_roles_and_lag_in_a_replica_set(visit):
    members = visit("--temp", "--replica-set", 3)
    members.run("lag member3 1h\nadvance 5s\ndb.carts.insertOne({_id: 1})")
    members.open("Replica sets")
    card = members.main.get_by_label
    expect(card("member1")).to_contain_text("PRIMARY")
    expect(card("member2")).to_contain_text("Up to date")
    expect(card("member3")).to_contain_text("s behind")
    members.operate("Cut off member1")
    members.operate("+1 min")
    expect(card("member2")).to_contain_text("PRIMARY")
    expect(card("member1")).to_contain_text("knows of no primary")


def follow_example(page, title):
    page.open("Console")
    page.page.get_by_label("Example").select_option(title)
    while script := page.page.get_by_label("Statements").input_value():
        expect(page.run(script).get_by_role("alert")).to_have_count(0)


def test_the_examples_run_and_chunks_are_counted(visit):
    shards = visit("--temp", "--shards", 3)
    for title in ["Documents and an index", "A tombstone", "Sharding"]:
        follow_example(shards, title)
    shards.open("Shards")
    spread = shards.server.ctl("spread", "test.events")
    for shard, documents in re.findall(r"(shard\d) (\d+)", spread):
        row = shards.main.get_by_role("row").filter(has_text=shard)
        expect(row.get_by_role("cell").nth(2)).to_have_text(documents)
    expect(shards.main.get_by_role("row")).to_have_count(4)


def test_a_view_that_does_not_apply_says_how_to_get_it(visit):
    alone = visit("--temp")
    options = {"Replica sets": "--replica-set", "Shards": "--shards"}
    for view in ["Messages", "Ring", "Gossip", "Hints", *options]:
        alone.open(view)
        expect(alone.main).to_contain_text(f"gemel serve --temp {options.get(view, '--nodes')}")


def test_demonstrations_leave_lasting_data_alone(visit, tmp_path):
    lasting = visit("--dir", tmp_path, "--allow-test-controls")
    expect(lasting.main).to_contain_text("This server's data is lasting")
    expect(lasting.page.get_by_role("button", name="+10 days")).to_be_disabled()
    before = lasting.server.ctl("inspect")

    lasting.open("Engines")
    lasting.press("Fill")
    expect(lasting.page.get_by_label("LMDB, a B-tree")).to_contain_text("Depth 3")
    expect(lasting.page.get_by_label("RocksDB, an LSM tree")).to_contain_text("Compacted")
    lasting.press("Empty")
    expect(lasting.main).to_contain_text("Both are empty")
    lasting.open("Lessons")
    expect(lasting.main).to_contain_text("Step 1 of")
    assert lasting.server.ctl("inspect") == before


def test_every_step_of_every_lesson_is_drawn(visit):
    lessons = visit("--temp")
    lessons.open("Lessons")
    for index, file in enumerate(sorted((ROOT / "lessons").glob("*.txt"))):
        lessons.page.get_by_label("Lesson").select_option(index=index)
        title = file.read_text().splitlines()[0].removeprefix("# ")
        expect(lessons.page.get_by_label("Script")).to_contain_text(title)
        slider = lessons.page.get_by_label("Step")
        for _ in range(int(slider.get_attribute("max"))):
            slider.press("ArrowRight")
        expect(lessons.main).to_contain_text("Every expectation was met")


def test_a_lesson_is_changed_and_a_scenario_is_opened(visit):
    lessons = visit("--temp")
    lessons.open("Lessons")
    lessons.page.get_by_label("Lesson").select_option(label="8. R + W > N")
    lessons.press("Change one thing")
    expect(lessons.page.get_by_label("Script")).to_contain_text("Here N is 3")
    expect(lessons.main).to_contain_text("Changed node3 at ONE to node3 at QUORUM")
    lessons.page.get_by_label("Step").press("End")
    expect(lessons.main.get_by_role("alert")).to_contain_text("but the answer was unavailable")

    lessons.press("Edit, or open your own")
    lessons.page.get_by_label("Scenario").fill("nodes 3\nstpo node1")
    lessons.press("Run this scenario")
    expect(lessons.main.get_by_role("alert")).to_contain_text("line 2: 'stpo' is neither")
    lessons.page.get_by_label("open a file").set_input_files(ROOT / "tests/scenarios/paxos.txt")
    lessons.press("Play")
    expect(lessons.main).to_contain_text(re.compile(r"Step ([3-9]|\d\d) of"))


def test_playback_is_the_run_that_gemel_sim_prints():
    with GemelServer("--temp") as server:
        for file in (ROOT / "tests/scenarios").glob("*.txt"):
            run = json.loads(call(server, "POST", "/live/play?seed=5", file.read_bytes())[1])
            played = "\n".join(line for frame in run["frames"] for line in frame["printed"])
            printed = run_gemel("sim", file, "--seed", 5).stdout.splitlines()
            narration = ("#", "The scenario passed")
            trace = [line for line in printed if line and not line.startswith(narration)]
            assert played.splitlines() == trace, file


@pytest.mark.parametrize(
    ("script", "cause"),
    [("nodes 1\n" + "heal\n" * 600, "plays no further"), ("nodes 2000\nheal", "at most 256 nodes")],
    ids=["steps", "nodes"],
)
def test_playback_has_its_limits(script, cause):
    with GemelServer("--temp") as server:
        assert cause in call(server, "POST", "/live/play", script)[1]


def test_stored_data_stays_text(visit):
    markup = "<img src=x onerror=alert(1)><b id=planted>"
    shards = visit("--temp", "--shards", 2)
    with pymongo.MongoClient(shards.server.mongo_uri) as client:
        client.admin.command("shardCollection", f"test.{markup}", key={markup: 1})
        client.admin.command("split", f"test.{markup}", middle={markup: markup})
        client.test.notes.insert_one({markup: markup})
    shards.run(f"{KEYSPACE % 1}\n{TABLE}\nINSERT INTO k.t (id, v) VALUES (1, '{markup}');")
    shards.run(f"create 't', 'f'\nput 't', 'r', 'f:q', '{markup}'")
    shards.run("db.notes.find()\nSELECT v FROM k.t;\nscan 't'")
    expect(shards.rows().filter(has_text=markup)).to_have_count(2)
    for view in ["Console", "Shards"]:
        shards.open(view)
        expect(shards.main).to_contain_text(markup)
        expect(shards.page.locator("main img, #planted")).to_have_count(0)


def test_another_site_is_refused():
    with GemelServer("--temp") as server:
        assert statuses(server, Origin="https://page.example") == {403}
        assert statuses(server, Host="rebound.example") == {403}
        assert statuses(server, **{"Sec-Fetch-Site": "same-site"}) == {403}
        policy = call(server, "GET", "/")[2]["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy


def test_no_time_is_spent_on_compression():
    with GemelServer("--temp") as server:
        headers = call(server, "GET", "/live/lessons", **{"Accept-Encoding": "br, gzip"})[2]
    assert "Content-Encoding" not in headers


def test_with_credentials_the_page_asks_for_the_token(visit):
    guarded = visit("--temp", "--nodes", 3, env=os.environ | SECRETS)
    assert statuses(guarded.server) == {401}
    token = guarded.page.get_by_label("GEMEL_TOKEN")
    token.fill("wrong")
    token.press("Enter")
    expect(guarded.page.get_by_role("alert")).to_have_text("That is not this server's token.")
    expect(guarded.page.get_by_text("node1")).to_have_count(0)
    token.fill(SECRETS["GEMEL_TOKEN"])
    token.press("Enter")
    guarded.run("db.notes.insertOne({})\nSELECT key FROM system.local;")
    expect(guarded.rows()).to_have_text("local")


def test_a_login_for_cql_alone_closes_the_page():
    environment = os.environ | {"GEMEL_CQL_PASSWORD": "lovelace"}
    with GemelServer("--temp", "--cql-user", "ada", env=environment) as server:
        assert statuses(server) == {403}
