// The side panel: each cluster's machines and links, and the buttons that break and mend them.

import { control } from "../api.js";
import { button, failure, html, notice, offer, redraw } from "../dom.js";
import { networkFigure } from "../figures/network.js";
import { duration, tone } from "../format.js";

const CLOCK_STEPS = [
  ["+1 min", "1m"],
  ["+1 hour", "1h"],
  ["+10 days", "10d"],
];

/** Runs controls in turn, each a list of words, and shows in `status` what came of them. */
export async function operate(shared, status, ...controls) {
  const words = controls.map((one) => one.join(" ")).join(", ");
  redraw(status, `${words}…`);
  try {
    for (const one of controls) await control(...one);
    redraw(status, "Done: ", html("code", {}, words));
  } catch (error) {
    redraw(status, failure(error.message));
  }
  await shared.refresh();
}

function nodeRow({ name, state }, index, act) {
  const verb = { running: "Stop", paused: "Resume", stopped: "Start" }[state];
  return html(
    "li",
    { class: "row" },
    html("span", { class: `chip ${tone(index)} ${state}` }, name),
    html("span", { class: state === "running" ? "grows aside" : "grows bad" }, state),
    button(verb, () => act([verb.toLowerCase(), name]), {
      "aria-label": `${verb} ${name}`,
      "data-key": `power ${name}`,
    }),
    button("Cut off", () => act(["partition", name]), {
      "aria-label": `Cut off ${name}`,
      "data-key": `cut ${name}`,
    }),
  );
}

function titleOf(picture) {
  if (picture.ring) return "The ring";
  return "sharding" in picture ? "The sharded cluster" : "The replica set";
}

function clusterSection(first, act) {
  const figure = html("div");
  const rows = html("ul", { class: "plain" });
  const [one, other] = ["One end", "Other end"].map((end) => html("select", { "aria-label": end }));
  const cutLink = () => act(["cut", one.value, other.value], ["cut", other.value, one.value]);
  const element = html(
    "section",
    { "aria-label": titleOf(first) },
    html("h2", {}, titleOf(first)),
    figure,
    rows,
    html("div", { class: "row" }, one, other, button("Cut link", cutLink)),
  );
  function update(picture) {
    const names = picture.nodes.map(({ name }) => name);
    redraw(figure, networkFigure(picture));
    redraw(
      rows,
      picture.nodes.map((node, index) => nodeRow(node, index, act)),
    );
    offer(one, names);
    offer(other, names.toReversed());
  }
  return { element, update };
}

function mendingButtons(clusters, act) {
  const mend = (label, name) => button(label, () => act([name]), { "data-key": name });
  return html(
    "div",
    { class: "row" },
    mend("Heal every link", "heal"),
    clusters.some((picture) => picture.ring) && mend("Repair", "repair"),
    clusters.some((picture) => "sharding" in picture) && mend("Balance", "balance"),
  );
}

// A later date expires rows and purges tombstones for good, so lasting data is spared it.
function clock({ is_temporary, clock_lead_seconds }, act) {
  const lead = clock_lead_seconds > 0 ? `${duration(clock_lead_seconds)} ahead` : "on time";
  const buttons = CLOCK_STEPS.map(([label, time]) =>
    button(label, () => act(["advance", time]), { disabled: !is_temporary, "data-key": time }),
  );
  return [
    html("h3", {}, `The clock is ${lead}`),
    html("div", { class: "row" }, buttons),
    !is_temporary &&
      html("p", { class: "aside" }, "Turning it could expire your data, so it needs --temp."),
  ];
}

function latestNotes(clusters) {
  const notes = clusters.flatMap((picture) => picture.notes.toReversed());
  const items = notes.map(({ from, label }) => html("li", {}, html("b", {}, from), ` ${label}`));
  return (
    notes.length > 0 && [
      html("h3", {}, "What happened, latest first"),
      html("ul", { class: "plain aside" }, items),
    ]
  );
}

export function clusterPanel(shared) {
  const status = html("div", { role: "status", class: "aside" });
  const act = (...controls) => operate(shared, status, ...controls);
  const [clusters, buttons, notes] = [html("div"), html("div"), html("div")];
  const sections = [];

  function update(state) {
    state.clusters.forEach((picture, i) => {
      if (i === sections.length) {
        sections.push(clusterSection(picture, act));
        clusters.append(sections[i].element);
      }
      sections[i].update(picture);
    });
    const mending =
      state.clusters.length > 0
        ? mendingButtons(state.clusters, act)
        : notice(
            "This server is a single node. For nodes to stop and links to cut:",
            "gemel serve --temp --nodes 3",
          );
    redraw(buttons, mending, clock(state, act));
    redraw(notes, latestNotes(state.clusters));
  }
  return { element: html("div", {}, clusters, buttons, status, notes), update };
}
