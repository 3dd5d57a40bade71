// A request's messages: a lane for each node, and a row for each message in order of arrival.

import { drawing, html, notice, svg } from "../dom.js";
import { counted, elapsed, tone } from "../format.js";
import { arrow, between, dot, line, text } from "./network.js";

/** The lanes share the total, within these bounds. */
const LANE_WIDTH = { total: 700, least: 150, most: 230 };
const ROW_HEIGHT = 42;
const MARGIN = { top: 72, left: 90 };
const UNITS_TO_AN_EM = 14;
const MOST_ROWS = 60;
const LONGEST_NOTE = 34;

/** "reply to WriteRequest" becomes "reply to write", and a command keeps its name. */
function plainWords(label) {
  return label.replace(/\b[A-Z][\w:]*/, (type) =>
    type
      .replace(/^\w+::|(?<=.)(Request|Message)$/g, "")
      .replace(/(?<=[a-z])(?=[A-Z])/g, " ")
      .toLowerCase(),
  );
}

function note(place, label) {
  const shown = label.length > LONGEST_NOTE ? `${label.slice(0, LONGEST_NOTE)}…` : label;
  const width = shown.length * 9 + 20;
  return svg(
    "g",
    { class: "note" },
    svg("title", {}, label),
    svg("rect", { x: place.x - width / 2, y: place.y - 20, width, height: 30, rx: 6 }),
    text({ x: place.x, y: place.y - 5 }, shown),
  );
}

function message(from, to, { label, is_lost }) {
  const words = plainWords(label);
  if (from.x === to.x) {
    const beside = { x: from.x + 14, y: from.y - 5 };
    return [
      dot({ x: from.x, y: beside.y }, 6),
      text(beside, `${words}, locally`, { class: "label from-left" }),
    ];
  }
  const kind = is_lost ? "lost" : words.startsWith("reply") ? "reply" : "";
  const tip = is_lost ? between(from, to, 0.7) : to;
  const above = { x: between(from, tip, 0.5).x, y: from.y - 16 };
  return [
    arrow(from, tip, { class: `arrow ${kind}` }),
    text(above, is_lost ? `${words}, lost` : words, { class: "label" }),
  ];
}

/** `nodes` are all of the cluster's, so that each keeps its colour. */
export function timelineFigure(happenings, nodes) {
  const all = happenings.filter(({ kind }) => kind !== "routine");
  if (all.length === 0) return notice("No message passed between the nodes for this.");
  const rows = all.slice(0, MOST_ROWS);
  const involved = new Set(rows.flatMap(({ from, to }) => [from, to]));
  const names = nodes.map(({ name }) => name);
  const lanes = [...new Set([...names, ...involved])].filter(
    (name) => involved.has(name) || names.length <= 3,
  );
  const { total, least, most } = LANE_WIDTH;
  const laneWidth = Math.min(Math.max(total / lanes.length, least), most);
  const xOf = (name) => MARGIN.left + (lanes.indexOf(name) + 0.4) * laneWidth;
  const width = MARGIN.left + (lanes.length + 0.25) * laneWidth;
  const height = MARGIN.top + rows.length * ROW_HEIGHT;

  const heads = lanes.map((name) => [
    line({ x: xOf(name), y: 36 }, { x: xOf(name), y: height }, { class: "link" }),
    svg(
      "g",
      { class: `machine ${tone(names.indexOf(name))}` },
      svg("rect", { x: xOf(name) - 55, y: 2, width: 110, height: 34, rx: 17 }),
      text({ x: xOf(name), y: 19 }, name),
    ),
  ]);
  const timeOf = (row) => row && elapsed(row.microseconds - rows[0].microseconds);
  const events = rows.map((row, i) => {
    const y = MARGIN.top + i * ROW_HEIGHT;
    const [from, to] = [row.from, row.to].map((name) => ({ x: xOf(name), y }));
    const time = timeOf(row) !== timeOf(rows[i - 1]) && timeOf(row);
    return [
      text({ x: 0, y: y - 4 }, time, { class: "time from-left" }),
      row.kind === "note" ? note(from, row.label) : message(from, to, row),
    ];
  });

  const description = rows.map((row) => `${row.from} to ${row.to}: ${row.label}`).join("; ");
  const style = { maxWidth: `${width / UNITS_TO_AN_EM}em`, minWidth: `${width / 22}em` };
  const left = all.length - rows.length;
  return html(
    "div",
    { class: "scrolls" },
    drawing(description, width, height, { class: "timeline", style }, heads, events),
    left > 0 && html("p", { class: "aside" }, `${counted(left, "later event")} not drawn.`),
  );
}
