"""`gemel bench`: every workload and kind of target, and what is made of their figures."""

import csv
import json
import socket

import pytest

from gemel_server import GemelServer, run_gemel

BRIEF = ["--records", 1200, "--seconds", 0.05, "--rounds", 1, "--warm-up", 0]
ON_RECORDS = ["core", "aggregation", "index-reads", "points", "queue", "time-series"]
YCSB = [f"ycsb-{letter}" for letter in "abcdef"]


def targets(*uris):
    return [word for uri in uris for word in ("--target", uri)]


def bench(workload, *arguments):
    result = run_gemel("bench", workload, *BRIEF, *arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def figures(report, phase, key):
    """One for each target: the median, or None where it is unknown."""
    found = [row["figures"][key] for row in report["results"] if row["phase"] == phase]
    return [figure and figure["median"] for figure in found]


def refusal(*arguments):
    result = run_gemel("bench", *arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert ": load" not in result.stderr
    return result.stderr


@pytest.mark.parametrize("workload", [*ON_RECORDS, *YCSB])
def test_a_workload_runs_on_both_layers_and_engines_by_default(workload):
    report = bench(workload)
    assert len(report["targets"]) == 4
    assert all(space > 0.5 for space in figures(report, "whole_round", "space_amplification"))


@pytest.mark.parametrize("workload", ["core", "queue", "index-reads", "ycsb-f"])
def test_running_servers_give_right_answers(workload, mongo_uri, cql_port):
    report = bench(workload, *targets(mongo_uri, f"cql://127.0.0.1:{cql_port}"))
    assert figures(report, "load", "operations") == [1200, 1200]
    # CQL has no counter of processor time.
    assert figures(report, "load", "cpu")[1] is None


@pytest.mark.parametrize(
    "uri",
    [
        "engine:lmdb",
        "engine:rocksdb",
        "documents:lmdb?wire",
        "documents:lmdb?members=3&consistency=majority",
        "documents:lmdb?shards=2",
        "columns:rocksdb?wire",
        "columns:rocksdb?nodes=5&consistency=any",
        "columns:rocksdb?nodes=3&consistency=quorum",
    ],
)
def test_each_kind_of_target_gives_right_answers(uri):
    report = bench("core", "--target", uri)
    assert figures(report, "aggregation", "operations")[0] >= 1
    assert ("stale_reads" in report["units"]) == uri.endswith("any")


def test_batches_tables_pipelines_and_families():
    both = targets("documents:lmdb", "columns:rocksdb?wire")
    assert figures(bench("bulk", *both), "load", "operations") == [12, 12]
    assert figures(bench("pipelined", *both[2:]), "inserts", "operations")[0] >= 1
    report = bench("families", *both[:2], "--only", "indexed_read,transaction_two")
    assert figures(report, "transaction_two", "operations")[0] >= 1


def test_records_expire_during_a_run(tmp_path):
    (tmp_path / "brief.toml").write_text("ttl_seconds = 1\n[[phase]]\ninsert = 1\nscan = 1\n")
    arguments = ["--records", 100, "--seconds", 2.2, "--rate", 100, "--rounds", 1, "--warm-up", 0]
    result = run_gemel("bench", tmp_path / "brief.toml", *arguments, "--target", "columns:lmdb")
    assert result.returncode == 0, result.stderr


def test_a_fixed_rate_sets_the_number_of_operations():
    report = bench("ycsb-c", "--target", "columns:lmdb?wire", "--rate", 2000)
    assert figures(report, "mix", "operations")[0] + figures(report, "mix", "unsent")[0] == 100


def test_a_synced_lsm_tree_writes_each_record_to_its_log_and_to_a_table():
    report = bench("core", "--only", "load", "--target", "engine:rocksdb", "--durability", "synced")
    assert figures(report, "load", "write_amplification") == [pytest.approx(1, abs=0.2)]
    assert figures(report, "whole_round", "write_amplification") == [pytest.approx(2, abs=0.3)]


def test_a_server_that_does_not_sync_is_refused_a_synced_race():
    with GemelServer("--temp") as server:
        for uri in (server.mongo_uri, f"cql://127.0.0.1:{server.cql_port}"):
            assert "never syncs" in refusal("core", "--target", uri, "--durability", "synced")


def test_all_sync_beside_a_server_that_does(tmp_path):
    with GemelServer("--dir", tmp_path / "data") as server:
        for uri in (server.mongo_uri, f"cql://127.0.0.1:{server.cql_port}"):
            report = bench("ycsb-c", *targets("engine:lmdb", uri))
            assert all("writes are synced" in target["terms"] for target in report["targets"])


def test_it_logs_in_and_reports_no_password(tmp_path):
    (tmp_path / "secrets").write_text("GEMEL_USER=ada\nGEMEL_PASSWORD=s3cret\nGEMEL_TOKEN=t\n")
    with GemelServer("--temp", "--credentials", tmp_path / "secrets") as server:
        documents = f"mongodb://ada:s3cret@127.0.0.1:{server.mongo_port}/?consistency=majority"
        report = bench(
            "ycsb-c", *targets(documents, f"cql://ada:s3cret@127.0.0.1:{server.cql_port}")
        )
    assert figures(report, "load", "operations") == [1200, 1200]
    assert "s3cret" not in json.dumps(report)


def test_mistakes_are_refused_before_any_load(tmp_path):
    (tmp_path / "bad.toml").write_text("[[phase]]\nreed = 1\n")
    assert "bad.toml: line 2" in refusal(tmp_path / "bad.toml")
    assert "is no workload" in refusal("ycsb-z")
    assert "not one of point_reads" in refusal("core", "--only", "reads")
    assert "cannot write" in refusal("core", "--html", tmp_path / "none" / "report.html")
    assert "has no expiry" in refusal("time-series", *targets("columns:lmdb", "engine:lmdb"))
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        uri = f"cql://127.0.0.1:{unheard.getsockname()[1]}"
        assert "cannot reach" in refusal("core", *targets("engine:lmdb", uri))


def test_a_users_workload_on_their_data_gives_all_three_reports(tmp_path, browser):
    name = "=<img src=x onerror=alert(1)></script>"
    (tmp_path / "rain.csv").write_text("city,rain\nOslo,2.5\nBergen,9\n")
    (tmp_path / "mine.toml").write_text(
        f"data = 'rain.csv'\ndescription = '{name}'\n"
        f"[[phase]]\nname = '{name}'\nread = 1\nupdate = 1"
    )
    files = {kind: tmp_path / f"run.{kind}" for kind in ("json", "csv", "html")}
    outputs = [word for kind, path in files.items() for word in (f"--{kind}", path)]
    result = run_gemel("bench", tmp_path / "mine.toml", *BRIEF, *outputs)
    assert "p99.9" in result.stdout, result.stderr

    assert f"'{name}" in {row["phase"] for row in csv.DictReader(files["csv"].open())}
    assert "too few rounds" in run_gemel("bench", "diff", files["json"], files["json"]).stdout

    with browser.new_page() as page:
        troubles = []
        page.on("pageerror", troubles.append)
        page.on("request", lambda request: troubles.append(request.url))
        page.goto(files["html"].as_uri())
        assert troubles == [files["html"].as_uri()]
        assert name in page.locator("h2").all_inner_texts()
        assert page.locator("img").count() == 0
        assert page.evaluate("Object.keys(Chart.instances).length") > 4
