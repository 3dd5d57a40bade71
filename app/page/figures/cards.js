// The figures that are a card for each node or collection: hints, replica sets and chunks.

import { bar, html, notice, table } from "../dom.js";
import { counted, duration, number, tone } from "../format.js";

const MOST_ENVELOPES = 24;
/** The lag that fills its bar. */
const LONG_LAG_SECONDS = 30;
const MOST_CHUNKS_WITH_BOUNDS = 12;

const chip = (name, index) => html("span", { class: `chip ${tone(index)}` }, name);

function whyWaiting(holder, index, nodes) {
  if (holder.state !== "running") return `${holder.name} is ${holder.state}`;
  if (index < 0) return "it has left the ring";
  if (nodes[index].state !== "running") return `${nodes[index].name} is ${nodes[index].state}`;
  return holder.sees_up[index] ? "being delivered" : `${nodes[index].name} is out of reach`;
}

export function hintsFigure({ nodes, ring }) {
  const cards = nodes.map((holder, i) => {
    const piles = Object.entries(holder.hints).map(([replica, count]) => {
      const index = nodes.findIndex(({ name }) => name === replica);
      const atLeast = count === ring.most_hints_counted ? "At least " : "";
      const envelopes = Array.from({ length: Math.min(count, MOST_ENVELOPES) }, () => html("i"));
      return [
        html("p", { class: "headline" }, `${atLeast}${counted(count, "hint")} for ${replica}`),
        html("div", { class: `envelopes ${tone(index)}` }, envelopes),
        html("p", { class: "aside" }, `Waiting: ${whyWaiting(holder, index, nodes)}.`),
      ];
    });
    return html(
      "section",
      { class: "card", "aria-label": `Hints on ${holder.name}` },
      html("h3", {}, chip(holder.name, i), " keeps"),
      piles.length > 0 ? piles : html("p", { class: "aside" }, "No hints."),
      holder.keys_held > 0 && html("p", {}, `${counted(holder.keys_held, "key")} as a stand-in.`),
    );
  });
  return [
    !ring.keeps_hints && notice("Hints are switched off. `set hints on` brings them back."),
    html("div", { class: "cards" }, cards),
  ];
}

function lagOf(member) {
  if (member.role !== "SECONDARY" || member.lag_seconds === undefined) return null;
  const behind = member.lag_seconds > 0 ? duration(member.lag_seconds) : "Under 1 s";
  return [
    html(
      "p",
      {},
      member.is_behind ? html("b", { class: "bad" }, `${behind} behind`) : "Up to date",
    ),
    bar(member.lag_seconds / LONG_LAG_SECONDS, "tone-5"),
  ];
}

function memberCard(member, nodes, buttonsFor) {
  const index = nodes.findIndex(({ name }) => name === member.name);
  const { state } = nodes[index];
  const role = member.role ?? state;
  const entry = member.last_entry;
  const written = entry?.seconds > 0 && new Date(entry.seconds * 1000).toISOString().slice(11, 19);
  const following = member.follows ? `follows ${member.follows}` : "knows of no primary";
  return html(
    "section",
    { class: `card member ${role.toLowerCase()}`, "aria-label": member.name },
    html("h3", {}, chip(member.name, index)),
    html("p", { class: "headline" }, role.toUpperCase(), state === "paused" && ", paused"),
    member.role &&
      html("p", {}, `Term ${member.term}, `, role === "PRIMARY" ? "takes writes" : following),
    written &&
      html(
        "p",
        { class: "aside" },
        `Oplog ends at ${written} #${entry.increment}, term\u00a0${entry.term}`,
      ),
    lagOf(member),
    html("div", { class: "row" }, buttonsFor(member)),
  );
}

export function replicaSetsFigure({ nodes, sets }, buttonsFor = () => null) {
  return sets.map(({ name, members }) => [
    html("h3", {}, `Replica set ${name}`),
    html(
      "div",
      { class: "cards" },
      members.map((member) => memberCard(member, nodes, buttonsFor)),
    ),
  ]);
}

function collectionCard({ name, key, shards, chunks, chunk_count }, toneOf) {
  const hasRoom = chunks.length <= MOST_CHUNKS_WITH_BOUNDS;
  const pieces = chunks.map(({ min, max, shard }) =>
    html(
      "div",
      { class: toneOf(shard), title: `${shard}: ${min} to ${max}` },
      hasRoom && [html("b", {}, shard), html("span", {}, `from ${min}`)],
    ),
  );
  const most = Math.max(1, ...shards.map((shard) => shard.documents));
  const rows = shards.map((shard) => [
    html("span", { class: `chip ${toneOf(shard.name)}` }, shard.name),
    number(shard.chunks),
    shard.documents === null ? "no primary" : number(shard.documents),
    bar(shard.documents / most, toneOf(shard.name)),
  ]);
  const which = chunks.length < chunk_count ? `The first ${chunks.length} of ` : "";
  return html(
    "section",
    { class: "card", "aria-label": name },
    html("h3", {}, html("code", {}, name), ", sharded by ", html("code", {}, key)),
    html(
      "p",
      { class: "aside" },
      `${which}${counted(chunk_count, "chunk")}, in the order of the key:`,
    ),
    html("div", { class: hasRoom ? "chunks" : "chunks narrow" }, pieces),
    table(["Shard", "Chunks", "Documents", ""], rows),
  );
}

export function chunksFigure({ nodes, sets, sharding }) {
  if (sharding === null) return notice("The config server, which keeps the map, has no primary.");
  if (sharding.collections.length === 0) {
    return notice(
      "No collection is sharded yet. The console has an example that shards one:",
      'db.adminCommand({shardCollection: "test.events", key: {_id: "hashed"}})',
    );
  }
  // A shard has the colour of its first member.
  const toneOf = (shard) => {
    const first = sets.find(({ name }) => name === shard)?.members[0].name;
    return tone(nodes.findIndex(({ name }) => name === first));
  };
  return sharding.collections.map((collection) => collectionCard(collection, toneOf));
}
