// Plays a lesson, or any scenario, step by step. The server runs it whole, as `gemel sim` would and
// apart from its own data, and sends a frame for each step.

import { get, post } from "../api.js";
import { button, failure, html, offer, prose, redraw } from "../dom.js";
import { player } from "./player.js";

const KEYS = { ArrowLeft: -1, ArrowRight: 1 };

function suggestionOf({ suggestion }) {
  const [, before, after, then] = suggestion.match(/Change: (.*)\n#\s+to: (.*)\n#\s+Then: ([^]*)/);
  const effect = then.replace(/\n#\s*/g, " ");
  return prose(`Changed \`${before}\` to \`${after}\`. ${effect}`);
}

function scenarioEditor(run, complain) {
  const text = html("textarea", { "aria-label": "Scenario", rows: 18, spellcheck: "false" });
  const seed = html("input", { size: 8, inputmode: "numeric" });
  const file = html("input", { type: "file", change: readFile });

  async function readFile() {
    const bytes = await file.files[0].arrayBuffer();
    file.value = "";
    try {
      run(new TextDecoder("utf-8", { fatal: true }).decode(bytes), seed.value);
    } catch {
      complain("This is not UTF-8 text. Save the file in UTF-8.");
    }
  }

  const element = html(
    "div",
    { hidden: true },
    text,
    html(
      "div",
      { class: "row" },
      button("Run this scenario", () => run(text.value, seed.value), { class: "primary" }),
      html("label", {}, "Seed ", seed),
      html("label", {}, "Or open a file ", file),
    ),
  );
  return { element, text };
}

export function lessonsView() {
  const screen = player();
  const choice = html("select", { change: () => open(chosen()) });
  const status = html("div");
  const editor = scenarioEditor(run, (message) => redraw(status, failure(message)));
  let lessons = [];
  let latestRun = 0;
  const chosen = () => lessons[choice.value];

  function edit(isEditing) {
    editor.element.hidden = !isEditing;
    screen.element.hidden = isEditing;
    if (isEditing) editor.text.focus({ preventScroll: true });
  }

  async function run(script, seedText, advice) {
    const mine = ++latestRun;
    editor.text.value = script;
    redraw(status, html("p", { class: "aside" }, "Running…"));
    try {
      const played = await post("/live/play", seedText ? { seed: seedText } : {}, script);
      if (mine !== latestRun) return;
      redraw(status, advice && html("p", { class: "advice" }, advice));
      edit(false);
      screen.load(script, played);
    } catch (error) {
      redraw(status, failure(error.message));
    }
  }

  const open = ({ script, suggestion }) => run(script.slice(0, -suggestion.length));

  get("/live/lessons").then(
    (reply) => {
      lessons = reply;
      offer(
        choice,
        lessons.map(({ title }, i) => [i, `${i + 1}. ${title}`]),
      );
      open(chosen());
    },
    (error) => redraw(status, failure(error.message)),
  );

  const element = html(
    "div",
    {},
    html(
      "div",
      { class: "row" },
      html("h2", {}, html("label", {}, "Lesson ", choice)),
      button("Change one thing", () => run(chosen().changed, "", suggestionOf(chosen()))),
      button("As written", () => open(chosen())),
      button("Edit, or open your own", () => edit(editor.element.hidden)),
    ),
    status,
    editor.element,
    screen.element,
  );
  addEventListener("keydown", ({ key, target, altKey }) => {
    const isTaken = altKey || target.matches("input, select, textarea");
    if (element.isConnected && !isTaken && key in KEYS) screen.move(KEYS[key]);
  });
  return { element, update() {}, leave: screen.pause };
}
