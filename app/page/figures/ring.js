// The ring of tokens, and the walk from a key's token to its replicas.

import { drawing, html, notice, svg, table } from "../dom.js";
import { tone } from "../format.js";
import { dot, line, pointOn, text } from "./network.js";

const SIZE = 560;
const CENTRE = { x: SIZE / 2, y: SIZE / 2 };
const RADIUS = 200;
const BADGE = { radius: 22, distance: 256, leastGap: 0.03 };
/** The shortest range, in turns, that has room for its owner's number. */
const ROOM_FOR_A_NUMBER = 0.014;
const SUFFIXES = { one: "st", two: "nd", few: "rd", other: "th" };

const ordinal = (n) => n + SUFFIXES[new Intl.PluralRules("en", { type: "ordinal" }).select(n)];

function arc(from, to, radius, attributes) {
  const [a, b] = [pointOn(CENTRE, radius, from), pointOn(CENTRE, radius, to)];
  // An arc that ends where it began would not be drawn, so it goes by way of its middle.
  const middle = pointOn(CENTRE, radius, (from + to) / 2);
  const curveTo = ({ x, y }) => `A${radius} ${radius} 0 0 1 ${x} ${y}`;
  return svg("path", { d: `M${a.x} ${a.y}${curveTo(middle)}${curveTo(b)}`, ...attributes });
}

/** A node owns the range that ends at each of its tokens. */
function rangesOf(tokens) {
  return tokens.map(({ position, owner }, i) => ({
    from: i === 0 ? tokens.at(-1).position - 1 : tokens[i - 1].position,
    to: position,
    owner,
  }));
}

/** Where a walk from the key first meets each replica, in turns from the top. */
function stopsOf(key, tokens) {
  const ahead = (token) => token.position + (token.position < key.position ? 1 : 0);
  return key.replicas.map((replica) =>
    Math.min(...tokens.filter((token) => token.owner === replica).map(ahead)),
  );
}

function walk(key, tokens, toneOf) {
  const stops = stopsOf(key, tokens);
  let lastBadge = -1;
  const badges = stops.map((stop, i) => {
    lastBadge = Math.max(stop, lastBadge + BADGE.leastGap);
    const place = pointOn(CENTRE, BADGE.distance, lastBadge);
    const leader = line(pointOn(CENTRE, RADIUS + 20, stop), place, { class: "leader" });
    const badge = [dot(place, BADGE.radius), text(place, ordinal(i + 1))];
    return [leader, svg("g", { class: `machine ${toneOf(key.replicas[i])}` }, badge)];
  });
  const inner = RADIUS - 34;
  return [
    arc(key.position, Math.max(key.position, ...stops), inner, { class: "walk" }),
    line(pointOn(CENTRE, inner, key.position), pointOn(CENTRE, RADIUS + 20, key.position), {
      class: "walk",
    }),
    dot(pointOn(CENTRE, inner, key.position), 9, { class: "key" }),
    badges,
    text({ x: CENTRE.x, y: CENTRE.y - 22 }, "● the key's token"),
    text({ x: CENTRE.x, y: CENTRE.y + 12 }, key.token, {
      class: key.token.length > 22 ? "token long" : "token",
    }),
  ];
}

/** `key` may be left out. */
export function ringFigure({ nodes, ring }, key) {
  if (ring.tokens.length === 0) return notice("Every node of the ring is stopped.");
  const toneOf = (name) => tone(nodes.findIndex((node) => node.name === name));
  const ranges = rangesOf(ring.tokens);
  const arcs = ranges.map(({ from, to, owner }) => [
    arc(from, to, RADIUS, { class: `range ${toneOf(owner)}` }),
    line(pointOn(CENTRE, RADIUS - 20, from), pointOn(CENTRE, RADIUS + 20, from), { class: "tick" }),
    to - from > ROOM_FOR_A_NUMBER &&
      text(pointOn(CENTRE, RADIUS, (from + to) / 2), owner.replace("node", ""), { class: "owner" }),
  ]);
  const middle = key ? walk(key, ring.tokens, toneOf) : text(CENTRE, `${ranges.length} tokens`);

  const rows = nodes.map(({ name, state }) => {
    const owned = ranges.filter((range) => range.owner === name);
    const share = owned.reduce((sum, range) => sum + range.to - range.from, 0);
    const copy = key ? key.replicas.indexOf(name) + 1 : 0;
    const holds =
      copy > 0 && html("b", {}, `${ordinal(copy)} copy`, state !== "running" && `, ${state}`);
    const cells = [html("span", { class: `chip ${toneOf(name)}` }, name), owned.length];
    return [...cells, `${(100 * share).toFixed(0)}%`, ...(key ? [holds] : [])];
  });
  const columns = ["Node", "Tokens", "Owns", ...(key ? ["This key"] : [])];
  return html(
    "div",
    { class: "beside" },
    drawing("The ring of tokens", SIZE, SIZE, { class: "round" }, arcs, middle),
    table(columns, rows, { "aria-label": "Owners" }),
  );
}
