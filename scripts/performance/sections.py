"""What each section of the performance page runs, and the Markdown that it gives."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from charts import Group, bar_chart
from lab import ROOT, Lab, Run

Row = list[str]
QUERY_FAMILIES = (
    "indexed_read,sorted_read,multikey_read,text_search,geo_near,geo_within,update_one,update_ten,"
    "scan,group,lookup_by_index,lookup_all,sort_top,sort_all,window,index_build"
)
# One $where over a million documents takes MongoDB most of a minute, so these have only a thousand.
FILE_AND_SCRIPT_FAMILIES = (
    "gridfs_put_small,gridfs_put_large,gridfs_get_small,gridfs_get_large,"
    "map_reduce_ten,map_reduce_all,where"
)
SESSION_FAMILIES = "transaction_two,transaction_hundred,watch_one,watch_thousand"
GROWTH = 10
# For each phase, its name in a chart and what one operation is.
EXPERIMENTS = {
    "fetch": ("Fetch whole descriptions", "descriptions"),
    "read_field": ("Read one field of all", "passes"),
    "write": ("Write new descriptors", "descriptors"),
    "search_indexed": ("Search with indexes", "searches"),
    "search_scan": ("Search without", "searches"),
    "map_reduce": ("MapReduce histograms", "passes"),
}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def with_margin(figure: dict[str, Any], scale: float = 1) -> str:
    median = figure["median"]
    margin = max(figure["high"] - median, median - figure["low"]) / median
    return f"{number(median * scale)} ±{margin:.0%}"


def title(phase: str) -> str:
    return phase.replace("_", " ").capitalize().replace("Gridfs", "GridFS")


def goal_cell(goal: str, is_met: bool) -> str:
    return goal if is_met else f"**{goal}, missed**"


def table(heading: Row, rows: list[Row]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in [heading, *rows]]
    lines.insert(1, "|---|" + "--:|" * (len(heading) - 1))
    return "\n".join(lines) + "\n\n"


def method(run: Run) -> str:
    facts = run.report["method"]
    return f"Medians of {facts['rounds']} rounds, seed {facts['seed']}. {facts['machine']}.\n"


def race_row(run: Run, phase: str, goal: float, name: str = "", key: str = "throughput") -> Row:
    """Gemel beside the others, and how many times better it is than the best of them."""
    figures = run.figures(phase, key)
    gemel, *others = (figure["median"] for figure in figures)
    ratio = gemel / max(others) if key == "throughput" else min(others) / gemel
    cells = [with_margin(figure, 1 if key == "throughput" else 1e6) for figure in figures]
    return [name or title(phase), *cells, f"{ratio:.2f}x", goal_cell(f"{goal:g}x", ratio >= goal)]


def race_table(corner: str, run: Run, rows: list[Row]) -> str:
    return table([corner, *run.servers(), "Ratio", "Goal"], rows)


def documents(lab: Lab) -> str:
    targets = [lab.gemel().documents, *lab.mongodbs]
    run = lab.bench("bulk", targets, seconds=0.5, rounds=5, warm_up=1)
    rows = [
        race_row(run, "point_reads", 2.5),
        race_row(run, "index_reads", 3),
        race_row(run, "range_scans", 3),
        race_row(run, "aggregation", 3),
        race_row(run, "updates", 2),
        race_row(run, "inserts", 2),
        race_row(run, "load", 2, "Inserts of 100 documents"),
        race_row(run, "create_tables", 2, "Creating a collection"),
        race_row(run, "drop_tables", 2, "Dropping a collection"),
    ]
    return race_table("Operations a second", run, rows) + method(run)


def columns(lab: Lab) -> str:
    targets = [lab.gemel().columns, lab.cassandra]
    core = lab.bench("core", targets, seconds=1, rounds=5, warm_up=1)
    small = lab.bench("time-series", targets, only="load", rounds=5, warm_up=1)
    pipelined = lab.bench("pipelined", targets, seconds=0.5, rounds=5, warm_up=3)
    rows = [race_row(core, "load", 2, "Inserts"), race_row(small, "load", 2, "Small inserts")]
    rows += [race_row(core, phase, 2) for phase in core.phases() if phase != "load"]
    for phase in pipelined.phases():
        rows.append(race_row(pipelined, phase, 2, f"{title(phase)}, 128 in flight"))
    return race_table("Operations a second", core, rows) + method(core)


def synced(lab: Lab, targets: list[str]) -> str:
    rows = []
    for connections, goal in ((8, 1), (64, 2)):
        run = lab.bench(
            "points",
            targets,
            only="updates,inserts",
            durability="synced",
            connections=connections,
            seconds=0.5,
            rounds=5,
            warm_up=1,
        )
        for phase in run.phases():
            rows.append(race_row(run, phase, goal, f"{title(phase)}, {connections} connections"))
    return race_table("Operations a second", run, rows) + method(run)


def synced_documents(lab: Lab) -> str:
    return synced(lab, [lab.gemel(syncs=True).documents, *lab.mongodbs])


def synced_columns(lab: Lab) -> str:
    return synced(lab, [lab.gemel(syncs=True).columns, lab.synced_cassandra])


def latency(lab: Lab) -> str:
    gemel = lab.gemel()
    text = ""
    for targets in ([gemel.documents, *lab.mongodbs], [gemel.columns, lab.cassandra]):
        run = lab.bench("points", targets, rate="50%", seconds=1, rounds=5, warm_up=2)
        rows = [race_row(run, phase, 2, key="p99") for phase in run.phases()]
        text += race_table("p99 in µs", run, rows)
    return text + method(run)


def growth(lab: Lab) -> str:
    workload = str(Path(__file__).with_name("growth.toml"))
    sizes = (100_000, 100_000 * GROWTH)
    rows = []
    for layer in ("documents:lmdb", "columns:rocksdb"):
        runs = [
            lab.bench(workload, [layer + "?wire"], records=records, seconds=0.5, rounds=5)
            for records in sizes
        ]
        name = title(layer.split(":")[0])
        for phase in runs[0].phases():
            small, large = (run.figures(phase, "throughput")[0] for run in runs)
            cost = small["median"] / large["median"]
            most = 1.5 * (GROWTH if phase == "aggregation" else 1)
            cells = [with_margin(small), with_margin(large), f"{cost:.2f}x"]
            label = f"{name}: {title(phase).lower()} a second"
            rows.append([label, *cells, goal_cell(f"{most:g}x at most", cost <= most)])
        heaps = [run.figures("whole_round", "heap")[0]["high"] / 1e6 for run in runs]
        rows.append([f"{name}: heap in MB", *map(number, heaps), "", ""])
    heading = ["", *(f"{records:,} records" for records in sizes), "Cost", "Goal"]
    return table(heading, rows) + method(runs[0])


def families(lab: Lab, targets: list[str], sizes: tuple[int, ...], **options: object) -> str:
    runs = [
        lab.bench("families", targets, records=records, seconds=0.4, rounds=3, **options)
        for records in sizes
    ]
    rows = [
        [title(phase)] + [cell for run in runs for cell in gemel_and_ratio(run, phase)]
        for phase in runs[0].phases()
    ]
    heading = ["Family"] + [cell for size in sizes for cell in (f"Gemel, {size:,}", "Ratio")]
    return table(heading, rows) + ", ".join(runs[0].servers()) + ". " + method(runs[0])


def gemel_and_ratio(run: Run, phase: str) -> Row:
    _, gemel, *_, ratio, _ = race_row(run, phase, goal=0)
    return [gemel, ratio]


def document_families(lab: Lab) -> str:
    targets = [lab.gemel().documents, *lab.mongodbs]
    return families(lab, targets, (1000, 1_000_000), only=QUERY_FAMILIES, warm_up=0)


def file_and_script_families(lab: Lab) -> str:
    targets = [lab.gemel().documents, *lab.mongodbs]
    return families(lab, targets, (1000,), only=FILE_AND_SCRIPT_FAMILIES, warm_up=1)


def session_families(lab: Lab) -> str:
    targets = [lab.gemel().documents, *lab.replica_sets]
    return families(lab, targets, (1000, 200_000), only=SESSION_FAMILIES, warm_up=1)


def column_families(lab: Lab) -> str:
    return families(lab, [lab.gemel().columns, lab.cassandra], (1000, 1_000_000), warm_up=8)


def media_chart(model: str, run: Run, baseline: Run) -> str:
    groups = []
    for phase, (name, unit) in EXPERIMENTS.items():
        rates = [f["median"] for r in (run, baseline) for f in r.figures(phase, "throughput")]
        labels = [number(rate) for rate in rates]
        labels[0] += f" ({rates[0] / max(rates[1:-1]):.2f}x)"
        groups.append(Group(name, f"{unit} a second", rates, labels))
    scenes = int(run.report["method"]["descriptions"])
    heading = f"{model}: {scenes:,} scenes. Longer is faster"
    return bar_chart(heading, [*run.servers(), "XPath on files"], groups)


def media(lab: Lab) -> str:
    """Also redraws the charts of docs/media.md."""
    gemel = lab.gemel()
    baseline = lab.bench("xpath", [], rounds=1, warm_up=0)
    runs = {
        "Documents": lab.bench("media", [gemel.documents, *lab.mongodbs], warm_up=1),
        "Columns": lab.bench("media", [gemel.columns, lab.cassandra], warm_up=10),
    }
    folder = ROOT / ("build" if lab.is_trial else "docs/charts")
    folder.mkdir(exist_ok=True)
    tables = ""
    for model, run in runs.items():
        (folder / f"media-{model.lower()}.svg").write_text(media_chart(model, run, baseline))
        tables += race_table("Operations a second", run, [race_row(run, p, 2) for p in EXPERIMENTS])
    return tables + method(runs["Columns"])


# The sections that have goals.
GOALS: dict[str, Callable[[Lab], str]] = {
    "documents": documents,
    "columns": columns,
    "latency": latency,
    "synced-documents": synced_documents,
    "synced-columns": synced_columns,
    "growth": growth,
}
SECTIONS = GOALS | {
    "document-families": document_families,
    "file-and-script-families": file_and_script_families,
    "session-families": session_families,
    "column-families": column_families,
    "media": media,
}
