// The views of a served cluster. Each says how to start one if the server has none of its kind.

import { get } from "../api.js";
import { button, failure, html, notice, offer, options, prose, redraw } from "../dom.js";
import { chunksFigure, hintsFigure, replicaSetsFigure } from "../figures/cards.js";
import { beliefsFigure, gossipFigure, Rumour } from "../figures/gossip.js";
import { ringFigure } from "../figures/ring.js";
import { counted } from "../format.js";
import { operate } from "./cluster_panel.js";

const RING = { part: "ring", what: "ring", option: "--nodes 3" };
const BIG_RING = { ...RING, option: "--nodes 16" };
const REPLICA_SET = { part: "sets", what: "replica set", option: "--replica-set 3" };
const SHARDS = { part: "sharding", what: "shards", option: "--shards 3" };

export function viewFrame(title, lead, ...children) {
  return html(
    "div",
    {},
    html("h2", {}, title),
    html("p", { class: "lead" }, prose(lead)),
    children,
  );
}

/** `draw` is given the picture of the cluster that has the needed part. */
function clusterView({ title, lead, needs, controls, draw }) {
  const figure = html("div");
  const toolbar = html("div", { class: "row" }, controls);
  const absent = `This server has no ${needs.what}. To see this view, start one like this:`;
  function update({ clusters }) {
    const picture = clusters.find((cluster) => needs.part in cluster);
    toolbar.hidden = !picture;
    redraw(figure, picture ? draw(picture) : notice(absent, `gemel serve --temp ${needs.option}`));
  }
  return { element: viewFrame(title, lead, toolbar, figure), update };
}

export function ringView(shared) {
  const key = html("input", { value: "1", size: 10 });
  const type = html("select", {}, options(["int", "bigint", "text", "uuid"]));
  const replication = html("select");
  let answer = {};

  // The server works the place out, and is asked again whenever it might have changed.
  async function locate(question) {
    const [name, value] = replication.value.split("=");
    const query = { key: key.value, type: type.value, [name]: value };
    const mine = (answer = { ...answer, question });
    await get("/live/key", query).then(
      (place) => Object.assign(mine, { place, error: null }),
      (error) => Object.assign(mine, { place: null, error }),
    );
    shared.refresh();
  }

  function draw(picture) {
    const { keyspaces, tokens } = picture.ring;
    const copies = Math.min(picture.nodes.length - 1, 3) || 1;
    offer(replication, [
      ...keyspaces.map(({ name, copies }) => [`keyspace=${name}`, `${name} (${copies})`]),
      [`copies=${copies}`, `any with ${counted(copies, "replica")}`],
    ]);
    const question = JSON.stringify([key.value, type.value, replication.value, picture.ring]);
    if (question !== answer.question && tokens.length > 0) locate(question);
    return [answer.error && failure(answer.error.message), ringFigure(picture, answer.place)];
  }

  return clusterView({
    title: "Where a key lives",
    lead: "A key is hashed to a token. Its copies go to the owners of the next tokens, clockwise.",
    needs: RING,
    controls: [
      html("label", {}, "Partition key ", key),
      html("label", {}, "Type ", type),
      html("label", {}, "Keyspace ", replication),
    ],
    draw,
  });
}

export function gossipView() {
  let rumour = null;
  const restart = () => (rumour = null);
  const origin = html("select", { change: restart });
  const view = clusterView({
    title: "How news spreads",
    lead:
      "Once a second each node compares notes with another, picked at random. " +
      "So those that have heard multiply with every second. Try `--nodes 32`.",
    needs: BIG_RING,
    controls: [html("label", {}, "From ", origin), button("Follow its next heartbeat", restart)],
    draw(picture) {
      offer(
        origin,
        picture.nodes.map(({ name }) => name),
      );
      rumour ??= new Rumour(picture, origin.value);
      rumour.observe(picture);
      return [gossipFigure(picture, rumour, picture.gossip), beliefsFigure(picture)];
    },
  });
  return { ...view, leave: restart };
}

export function hintsView() {
  return clusterView({
    title: "Writes that are waiting",
    lead:
      "When a replica misses a write, the coordinator keeps a hint, and delivers it once the " +
      "replica is back. Stop a node and write in the console to see some.",
    needs: RING,
    draw: hintsFigure,
  });
}

export function replicaSetsView(shared) {
  const status = html("div", { role: "status", class: "aside" });
  const action = (label, ...words) =>
    button(label, () => operate(shared, status, words), { "data-key": words.join(" ") });
  const buttonsFor = ({ name, role }) =>
    role === "SECONDARY" && [
      action("Delay 30 s", "lag", name, "30s"),
      action("No delay", "lag", name, "0s"),
      action("Elect", "elect", name),
    ];
  return clusterView({
    title: "Who is primary, and who is behind",
    lead:
      "The primary takes every write, and the secondaries copy its oplog. " +
      "Cut the primary off, and in about ten seconds the others elect a new one.",
    needs: REPLICA_SET,
    draw: (picture) => replicaSetsFigure(picture, buttonsFor),
    controls: [status],
  });
}

export function shardsView() {
  return clusterView({
    title: "Which shard has what",
    lead: "A collection is cut by its shard key into chunks, and each chunk lives on one shard.",
    needs: SHARDS,
    draw: chunksFigure,
  });
}
