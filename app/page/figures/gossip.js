// One heartbeat on its way round the ring, and what each node believes of the others.

import { bar, drawing, html, svg, table } from "../dom.js";
import { arrow, between, dot, pointOn, text } from "./network.js";

const SIZE = 560;
const CENTRE = { x: SIZE / 2, y: SIZE / 2 };
const RADIUS = 232;
const MOST_IN_A_MATRIX = 10;

/** Follows the heartbeat that a node is about to make, through one picture after another. */
export class Rumour {
  constructor(picture, origin) {
    const index = picture.nodes.findIndex((node) => node.name === origin);
    this.origin = origin;
    this.generation = picture.nodes[index].generations?.[index] ?? Infinity;
    this.heartbeat = picture.nodes[index].heartbeats?.[index];
    this.began = picture.microseconds;
    this.progress = [];
  }

  /** The names of the nodes that have it. */
  hearersIn({ nodes }) {
    const index = nodes.findIndex((node) => node.name === this.origin);
    const hasIt = ({ generations, heartbeats }) =>
      generations?.[index] > this.generation ||
      (generations?.[index] === this.generation && heartbeats[index] > this.heartbeat);
    return new Set(nodes.filter(hasIt).map((node) => node.name));
  }

  observe(picture) {
    const count = this.hearersIn(picture).size;
    if (count <= (this.progress.at(-1)?.count ?? 0)) return;
    this.progress.push({ after: picture.microseconds - this.began, count });
  }
}

function circleOfNodes({ nodes }, rumour, hearers, messages) {
  const radius = Math.min(42, (0.7 * Math.PI * RADIUS) / nodes.length);
  const places = new Map(
    nodes.map((node, i) => [node.name, pointOn(CENTRE, RADIUS, i / nodes.length)]),
  );
  const arrows = messages
    .filter(
      ({ label, from, to }) => label === "Gossiper::Syn" && places.has(from) && places.has(to),
    )
    .map(({ from, to, is_lost }) => {
      const [a, b] = [places.get(from), places.get(to)];
      const margin = (radius + 3) / Math.hypot(a.x - b.x, a.y - b.y);
      const tip = between(a, b, is_lost ? 0.5 : 1 - margin);
      return arrow(a, tip, { class: `arrow ${is_lost ? "lost" : "faint"}` });
    });
  const machines = nodes.map(({ name, state }) => {
    const knowledge = name === rumour.origin ? "origin" : hearers.has(name) ? "heard" : "unaware";
    const label = radius > 36 ? name : radius > 12 && name.replace("node", "");
    return svg(
      "g",
      { class: `machine ${knowledge} ${state}` },
      dot(places.get(name), radius),
      text(places.get(name), label),
    );
  });
  const description = `${hearers.size} of ${nodes.length} nodes have the heartbeat`;
  return drawing(description, SIZE, SIZE, { class: "round" }, arrows, machines);
}

/** `messages` are the latest that the nodes have sent. */
export function gossipFigure(picture, rumour, messages) {
  const hearers = rumour.hearersIn(picture);
  const total = picture.nodes.length;
  const rows = rumour.progress.map(({ after, count }) => [
    `${(after / 1e6).toFixed(1)} s`,
    count,
    bar(count / total, "tone-1"),
  ]);
  const legend = html(
    "p",
    { class: "row" },
    html("span", { class: "chip origin" }, rumour.origin),
    html("span", { class: "chip heard" }, "has heard"),
    html("span", { class: "chip unaware" }, "has not"),
  );
  return html(
    "div",
    { class: "beside" },
    circleOfNodes(picture, rumour, hearers, messages),
    html(
      "div",
      {},
      html("p", { class: "headline" }, `${hearers.size} of ${total} have heard`),
      legend,
      html("p", { class: "aside" }, "An arrow asks to compare notes. A red one was lost."),
      table(["After", "Nodes", ""], rows),
    ),
  );
}

/** Nothing if there are too many nodes for a table. */
export function beliefsFigure({ nodes }) {
  if (nodes.length > MOST_IN_A_MATRIX) return null;
  const belief = (node, i) => {
    if (!node.heartbeats) return node.state;
    return node.sees_up[i] ? node.heartbeats[i] : html("b", { class: "bad" }, "down");
  };
  const rows = nodes.map((node) => [node.name, ...nodes.map((_, i) => belief(node, i))]);
  return [
    html("h3", {}, "The latest heartbeat that each node has of every other"),
    table(["As seen by", ...nodes.map((node) => node.name)], rows, { "aria-label": "Beliefs" }),
  ];
}
