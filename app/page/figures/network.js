// The machines of a cluster, set in a circle, and the links between them.

import { drawing, svg } from "../dom.js";
import { tone } from "../format.js";

const WIDTH = 340;
const LABEL = { width: 104, height: 34 };
/** With more, the names would overlap. */
export const MOST_NAMED = 8;

/** The point that is `turns` of the way round a circle, clockwise from its top. */
export function pointOn(centre, radius, turns) {
  const angle = 2 * Math.PI * turns;
  return { x: centre.x + radius * Math.sin(angle), y: centre.y - radius * Math.cos(angle) };
}

export const between = (a, b, share) => ({
  x: a.x + (b.x - a.x) * share,
  y: a.y + (b.y - a.y) * share,
});

export const line = (a, b, attributes) =>
  svg("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y, ...attributes });

export const text = (point, content, attributes = {}) =>
  svg("text", { x: point.x, y: point.y, ...attributes }, content);

export const dot = (point, r, attributes) =>
  svg("circle", { cx: point.x, cy: point.y, r, ...attributes });

export function arrow(from, to, attributes) {
  const degrees = (Math.atan2(to.y - from.y, to.x - from.x) * 180) / Math.PI;
  const transform = `translate(${to.x} ${to.y}) rotate(${degrees})`;
  return svg("g", attributes, line(from, to), svg("path", { d: "M0 0L-13 -6V6Z", transform }));
}

function machine(node, index, place, isNamed) {
  const attributes = { class: `machine ${tone(index)} ${node.state}` };
  if (!isNamed) return svg("g", attributes, dot(place, 5), svg("title", {}, node.name));
  const corner = { x: place.x - LABEL.width / 2, y: place.y - LABEL.height / 2 };
  return svg("g", attributes, svg("rect", { ...corner, ...LABEL, rx: 17 }), text(place, node.name));
}

export function networkFigure({ nodes, cuts }) {
  const isNamed = nodes.length <= MOST_NAMED;
  const height = nodes.length <= 4 ? 150 : 250;
  const places = new Map(
    nodes.map((node, i) => {
      const { x, y } = pointOn({ x: 0, y: 0 }, 1, i / nodes.length);
      // A triangle's corners do not reach the bottom of its circle.
      const down = nodes.length === 3 ? (y + 0.25) / 0.75 : y;
      const place = {
        x: WIDTH / 2 + (x * (WIDTH - LABEL.width - 4)) / 2,
        y: height / 2 + (down * (height - LABEL.height - 4)) / 2,
      };
      return [node.name, place];
    }),
  );

  const severed = new Set(cuts.flatMap(({ from, to }) => [`${from} ${to}`, `${to} ${from}`]));
  const links = nodes.flatMap((one, i) =>
    nodes.slice(0, i).map((other) => {
      const [a, b] = [places.get(one.name), places.get(other.name)];
      if (!severed.has(`${one.name} ${other.name}`))
        return isNamed && line(a, b, { class: "link" });
      const cross = isNamed && text(between(a, b, 0.5), "✕", { class: "cross" });
      return [line(a, b, { class: "link cut" }), cross];
    }),
  );
  const machines = nodes.map((node, i) => machine(node, i, places.get(node.name), isNamed));
  const description = `${nodes.length} machines, with ${severed.size / 2} links cut`;
  return drawing(description, WIDTH, height, { class: "network" }, links, machines);
}
