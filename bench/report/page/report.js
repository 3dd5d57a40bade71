// Draws the report that the page carries as JSON. Its names are users' text, so they only ever
// become text nodes.
/* global Chart, document */
const report = JSON.parse(document.getElementById("report").textContent);

// Okabe and Ito's colours, which people with any kind of colour vision can tell apart.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999"];
const PERCENTILES = ["p50", "p95", "p99", "p99.9"];
const BARS = {
  cpu: "CPU for each operation",
  write_amplification: "Write amplification",
  space_amplification: "Space amplification",
  stale_reads: "Stale reads",
};
const BARS_OF_WHOLE_ROUND = { ...BARS, memory: "Memory" };
const PREFIXES = {
  seconds: [[1, " s"], [1e-3, " ms"], [1e-6, " µs"]],
  bytes: [[1e9, " GB"], [1e6, " MB"], [1e3, " kB"]],
  factor: [[1, "x"]],
};
const PLAIN_PREFIXES = [[1e6, "M"], [1e3, "k"], [1, ""]];
const ROW_PIXELS = 30;
const LEAST_CHART_PIXELS = 170;

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  element.className = className;
  return element;
}

function format(value, unit) {
  if (value === 0) return "0";
  const prefixes = PREFIXES[unit] ?? PLAIN_PREFIXES;
  const [size, name] = prefixes.find(([size]) => value >= size) ?? prefixes.at(-1);
  return Number((value / size).toPrecision(3)) + name;
}

function colourOf(targetName) {
  return COLOURS[report.targets.findIndex(({ name }) => name === targetName) % COLOURS.length];
}

function addChart(parent, title, config) {
  const figure = add(parent, "figure");
  add(figure, "figcaption", title);
  const frame = add(figure, "div", "", "frame");
  const pixels = Math.max(LEAST_CHART_PIXELS, ROW_PIXELS * (report.targets.length + 1));
  frame.style.height = `${pixels}px`;
  const canvas = add(frame, "canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", `${title}. The tables below have the figures.`);
  new Chart(canvas, config);
}

function addBars(parent, title, results, key) {
  const figures = results.map((result) => result.figures[key]);
  if (!figures.some((figure) => figure?.high > 0)) return;
  const show = (value) => format(value, report.units[key]);
  const whiskers = figures.map((figure) => figure && [figure.low, figure.high]);
  const medians = figures.map((figure) => figure?.median);
  const describe = ({ median, low, high }) => `${show(median)} (${show(low)} to ${show(high)})`;
  addChart(parent, title, {
    type: "bar",
    data: {
      labels: results.map(({ target }, i) => (figures[i] ? target : `${target} (unknown)`)),
      datasets: [
        { data: whiskers, backgroundColor: "#222", barThickness: 2, grouped: false },
        { data: medians, backgroundColor: results.map(({ target }) => colourOf(target)), grouped: false },
      ],
    },
    options: {
      indexAxis: "y",
      scales: {
        x: { beginAtZero: true, ticks: { callback: show, maxTicksLimit: 4, maxRotation: 0 } },
        y: { grid: { display: false }, ticks: { autoSkip: false } },
      },
      plugins: { tooltip: { callbacks: { label: ({ dataIndex }) => describe(figures[dataIndex]) } } },
    },
  });
}

function addLatencies(parent, results) {
  if (!results.some(({ figures }) => figures.p50)) return;
  const show = (value) => format(value, "seconds");
  addChart(parent, "Latency, on a logarithmic scale", {
    type: "line",
    data: {
      labels: PERCENTILES,
      datasets: results.map(({ target, figures }) => ({
        label: target,
        data: PERCENTILES.map((key) => figures[key]?.median),
        borderColor: colourOf(target),
        backgroundColor: colourOf(target),
      })),
    },
    options: {
      scales: { y: { type: "logarithmic", ticks: { callback: show, maxTicksLimit: 5 } } },
      plugins: { tooltip: { callbacks: { label: ({ dataset, raw }) => `${dataset.label}: ${show(raw)}` } } },
    },
  });
}

function addPhase(parent, phase) {
  const results = report.results.filter((result) => result.phase === phase);
  add(parent, "h2", phase.replaceAll("_", " "));
  const charts = add(parent, "div", "", "charts");
  if (results.some(({ figures }) => figures.throughput)) {
    addBars(charts, "Operations a second", results, "throughput");
  } else {
    addBars(charts, "Time", results, "seconds");
  }
  addLatencies(charts, results);
  for (const [key, title] of Object.entries(phase === "whole_round" ? BARS_OF_WHOLE_ROUND : BARS)) {
    addBars(charts, title, results, key);
  }
}

function addTable(parent, { title, rows }) {
  add(parent, "h2", title);
  const table = add(add(parent, "div", "", "scrolls"), "table");
  rows.forEach((cells, i) => {
    const row = add(table, "tr");
    for (const cell of cells) add(row, i === 0 ? "th" : "td", cell);
  });
}

function addFacts() {
  document.title = `Gemel benchmark: ${report.workload}`;
  document.querySelector("h1").textContent = document.title;
  for (const { name, description, terms, warm_up_rounds } of report.targets) {
    const item = add(document.getElementById("targets"), "li");
    item.style.borderColor = colourOf(name);
    add(item, "b", name);
    add(item, "span", `${description}; ${terms}; warm-up rounds: ${warm_up_rounds}`);
  }
  for (const [name, value] of Object.entries(report.method)) {
    add(document.getElementById("method"), "dt", name);
    add(document.getElementById("method"), "dd", value);
  }
}

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.plugins.legend.display = false;
addFacts();
const main = document.querySelector("main");
for (const phase of new Set(report.results.map(({ phase }) => phase))) addPhase(main, phase);
for (const table of report.tables) addTable(main, table);
