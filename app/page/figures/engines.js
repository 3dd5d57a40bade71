// The two trees, from what each engine says of its own pages and files.

import { drawing, html, svg } from "../dom.js";
import { bytes, counted, number } from "../format.js";
import { line, text } from "./network.js";

const MOST_SQUARES = 200;
const MOST_BRANCH_SQUARES = 24;
const EVENTS_SHOWN = 3;
const CHART = { width: 520, height: 170, left: 96, top: 12, bottom: 140 };

const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

function level(name, content, summary) {
  const caption = html("div", {}, html("b", {}, name), html("div", { class: "aside" }, summary));
  return html("div", { class: "level" }, caption, content);
}

function pagesLevel(name, count, mostSquares) {
  const pagesToASquare = Math.ceil(count / mostSquares) || 1;
  const squares = Array.from({ length: Math.ceil(count / pagesToASquare) }, () => html("i"));
  const scale = pagesToASquare > 1 ? `, ${pagesToASquare} to a square` : "";
  const content = html("div", { class: "pages tone-0" }, squares);
  return count > 0 && level(name, content, counted(count, "page") + scale);
}

function bTree({ trees, page_bytes }) {
  const [tree] = trees.toSorted((a, b) => b.entries - a.entries);
  if (!tree?.depth) return html("p", { class: "aside" }, "It is empty.");
  return [
    html("p", { class: "headline" }, `Depth ${tree.depth}, ${number(tree.entries)} keys`),
    pagesLevel("Root", Math.min(tree.branch_pages, 1), 1),
    pagesLevel("Branches", Math.max(tree.branch_pages - 1, 0), MOST_BRANCH_SQUARES),
    pagesLevel("Leaves", tree.leaf_pages, MOST_SQUARES),
    pagesLevel("Overflow", tree.overflow_pages, MOST_SQUARES),
    html(
      "p",
      { class: "aside" },
      `A read visits ${counted(tree.depth, "page")} of ${bytes(page_bytes)}, one on each level.`,
    ),
  ];
}

function filesLevel(depth, files, widthOf) {
  const boxes = files.map((file) =>
    html("i", {
      class: file.is_being_compacted ? "tone-5" : "tone-1",
      title: `${file.name}: ${bytes(file.bytes)}, ${number(file.entries)} entries`,
      style: { width: widthOf(file.entries) },
    }),
  );
  const summary = `${counted(files.length, "file")}, ${bytes(sum(files, "bytes"))}`;
  return level(`Level ${depth}`, html("div", { class: "files" }, boxes), summary);
}

function eventOf({ is_flush, input_files, output_files, output_level, bytes_written }) {
  const source = is_flush ? "Flushed the memtable" : `Compacted ${counted(input_files, "file")}`;
  const result = `${counted(output_files, "file")} in level ${output_level}`;
  return html("li", {}, `${source} to ${result}, ${bytes(bytes_written)}`);
}

function lsmTree({ families, compactions, flush_count, compaction_count }) {
  const weight = (family) => family.memtable_entries + sum(family.files, "entries");
  const [family] = families.toSorted((a, b) => weight(b) - weight(a));
  if (!family) return html("p", { class: "aside" }, "It is empty.");
  const { files, memtable_entries } = family;
  const widthOf = (entries) => `${(100 * entries) / Math.max(weight(family), 1)}%`;
  const depths = [...new Set([0, ...files.map((file) => file.level)])];
  const memtable = html("i", { class: "tone-2", style: { width: widthOf(memtable_entries) } });
  const flushes = flush_count === 1 ? "1 flush" : `${flush_count} flushes`;
  return [
    html("p", { class: "headline" }, `${flushes}, ${counted(compaction_count, "compaction")}`),
    level(
      "Memtable",
      html("div", { class: "files" }, memtable),
      counted(memtable_entries, "write"),
    ),
    depths.map((depth) =>
      filesLevel(
        depth,
        files.filter((file) => file.level === depth),
        widthOf,
      ),
    ),
    html("ul", { class: "aside" }, compactions.slice(-EVENTS_SHOWN).reverse().map(eventOf)),
  ];
}

const KINDS = {
  lmdb: { title: "LMDB, a B-tree", draw: bTree },
  rocksdb: { title: "RocksDB, an LSM tree", draw: lsmTree },
};

/** Draws each engine's largest tree. */
export function enginesFigure(engines) {
  const cards = engines
    .filter(({ engine }) => engine in KINDS)
    .map((shape) => {
      const { title, draw } = KINDS[shape.engine];
      const whose = [shape.name, shape.layer].filter(Boolean).join(", ");
      return html(
        "section",
        { class: "card", "aria-label": title },
        html("h3", {}, title, whose && html("span", { class: "aside" }, ` (${whose})`)),
        draw(shape),
      );
    });
  return html("div", { class: "cards wide" }, cards);
}

/** `rounds` has a value for "lmdb" and for "rocksdb" in each entry. */
export function historyFigure(title, rounds, format) {
  const { width, height, left, top, bottom } = CHART;
  const most = Math.max(...rounds.flatMap(({ lmdb, rocksdb }) => [lmdb, rocksdb]));
  const xOf = (i) => left + ((width - left) * i) / Math.max(rounds.length - 1, 1);
  const yOf = (value) => bottom - ((bottom - top) * value) / most;
  const curve = (engine, tone) => {
    const points = rounds.map((round, i) => `${xOf(i)},${yOf(round[engine])}`).join(" ");
    return svg("polyline", { points, class: `curve ${tone}` });
  };
  const rules = [0, most / 2, most].map((value) => [
    line({ x: left, y: yOf(value) }, { x: width, y: yOf(value) }, { class: "link" }),
    text({ x: 0, y: yOf(value) }, format(value), { class: "time from-left" }),
  ]);
  const axis = text({ x: (left + width) / 2, y: height - 10 }, counted(rounds.length, "round"), {
    class: "time",
  });
  return html(
    "section",
    { class: "card" },
    html(
      "h3",
      { class: "row" },
      title,
      html("span", { class: "chip tone-0" }, `━ LMDB ${format(rounds.at(-1).lmdb)}`),
      html("span", { class: "chip tone-1" }, `╍ RocksDB ${format(rounds.at(-1).rocksdb)}`),
    ),
    drawing(
      title,
      width,
      height,
      {},
      rules,
      axis,
      curve("lmdb", "tone-0"),
      curve("rocksdb", "tone-1"),
    ),
  );
}
