// Both engines under one workload, and the engines that hold the server's own data.

import { get, post } from "../api.js";
import { button, failure, html, notice, options, redraw } from "../dom.js";
import { enginesFigure, historyFigure } from "../figures/engines.js";
import { bytes, number } from "../format.js";
import { viewFrame } from "./clusters.js";

const MILLISECONDS_BETWEEN_ROUNDS = 350;
const WORKLOADS = [
  ["random", "new keys, in random order"],
  ["ascending", "new keys, in ascending order"],
  ["overwrite", "the same 10,000 keys again"],
];

function roundsFigure(rounds) {
  const sizes = rounds.map(({ engines: [lmdb, rocksdb] }) => ({
    lmdb: lmdb.file_bytes,
    rocksdb: rocksdb.file_bytes,
  }));
  const times = rounds.map(({ milliseconds }) => milliseconds);
  return [
    enginesFigure(rounds.at(-1).engines),
    html(
      "div",
      { class: "cards wide" },
      historyFigure("Data files", sizes, bytes),
      historyFigure("Time to write", times, (time) => `${time.toFixed(0)} ms`),
    ),
  ];
}

/** Asked only while it is open, since it looks into every node. */
function ownEngines() {
  const figure = html("div");
  const element = html("details", {}, html("summary", {}, "This server's own engines"), figure);
  async function update() {
    if (!element.open) return;
    const drawn = await get("/inspect").then(
      ({ nodes }) => enginesFigure(nodes),
      (error) => failure(error.message),
    );
    redraw(figure, drawn);
  }
  return { element, update };
}

export function enginesView() {
  const workload = html("select", {}, options(WORKLOADS));
  const toggle = button("Fill", () => (isFilling ? stop() : fill()), { class: "primary" });
  const [figure, total] = [html("div"), html("b")];
  const own = ownEngines();
  let rounds = [];
  let isFilling = false;
  // Calls go one after another, so that a round cannot land on engines that were emptied since.
  let queue = Promise.resolve();
  let timer = null;

  function enqueue(work) {
    queue = queue.then(work).catch((error) => {
      stop();
      redraw(figure, failure(error.message));
    });
  }

  function show() {
    const idle = notice("Both are empty. Press Fill, and each is given the very same writes.");
    redraw(figure, rounds.length > 0 ? roundsFigure(rounds) : idle);
    redraw(total, rounds.length > 0 && `${number(rounds.at(-1).writes)} writes to each`);
  }

  async function playRound() {
    if (rounds.length === 0) await post("/live/empty");
    rounds.push(await post("/live/round", { workload: workload.value }));
    show();
    if (rounds.at(-1).is_full) stop();
    clearTimeout(timer);
    if (isFilling) timer = setTimeout(() => enqueue(playRound), MILLISECONDS_BETWEEN_ROUNDS);
  }

  function fill() {
    if (rounds.at(-1)?.is_full) rounds = [];
    isFilling = true;
    redraw(toggle, "Pause");
    enqueue(playRound);
  }

  function stop() {
    isFilling = false;
    clearTimeout(timer);
    redraw(toggle, "Fill");
  }

  function empty() {
    stop();
    enqueue(async () => {
      await post("/live/empty");
      rounds = [];
      show();
    });
  }

  show();
  const element = viewFrame(
    "Two trees, one workload",
    "A B-tree puts each key in its place at once. An LSM tree collects writes in memory, and " +
      "sorts them out later. These two are scratch engines. The memtable is flushed every " +
      "fourth round, which is not timed.",
    html(
      "div",
      { class: "row" },
      html("label", {}, "Write ", workload),
      toggle,
      button("Empty", empty),
      total,
    ),
    figure,
    own.element,
  );
  return { element, update: own.update, leave: stop };
}
