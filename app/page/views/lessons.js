// Plays a lesson, or any scenario, step by step. The server runs it whole, as `gemel sim` would and
// apart from its own data, and sends a frame for each step.

import { get, post } from "../api.js";
import { button, failure, html, offer, prose, redraw } from "../dom.js";
import { figuresFor, scriptFigure } from "../figures/frame.js";
import { MOST_NAMED, networkFigure } from "../figures/network.js";

const MILLISECONDS_FOR_A_STEP = 1800;
const KEYS = { ArrowLeft: -1, ArrowRight: 1 };
/** They only judge or await the step before, and so are shown with it. */
const SILENT_VERBS = new Set(["expect", "wait"]);

function stepsOf(frames) {
  const steps = [];
  for (const frame of frames) {
    if (SILENT_VERBS.has(frame.verb) && steps.length > 0) {
      steps.at(-1).printed.push(...frame.printed);
    } else {
      steps.push(frame);
    }
  }
  return steps;
}

/** Without the time at the start of each line, which the picture has no use for. */
function printedOf({ printed }) {
  const lines = printed.map((line) => line.replace(/^ *\d+\.\d+ +(\S+) +/, "$1 ").replace(/\n +/g, "\n  "));
  const kindOf = (line) => ({ ">": "statement", "=": "answer" })[line[0]] ?? "aside";
  return lines.map((line) => html("pre", { class: kindOf(line) }, line));
}

/** The script beside what its current step did, with the buttons that move through it. */
function player() {
  const script = html("div", { class: "script card", tabindex: 0, "aria-label": "Script" });
  const [output, tabs, figure] = [html("div"), html("div", { class: "row" }), html("div")];
  const slider = html("input", {
    type: "range",
    class: "grows",
    "aria-label": "Step",
    input: () => goTo(slider.valueAsNumber),
  });
  const counter = html("b");
  const toggle = button("Play", () => (timer ? pause() : play()));
  let run = { steps: [] };
  let position = 0;
  let chosenFigure = null;
  let timer = null;

  function drawFigures() {
    const figures = figuresFor(run.steps.slice(0, position + 1));
    const shown = figures.find(({ title }) => title === chosenFigure) ?? figures.find(({ isBest }) => isBest);
    const tab = ({ title }) => {
      const choose = () => {
        chosenFigure = title;
        drawFigures();
      };
      return button(title, choose, { "data-key": title, "aria-pressed": `${title === shown.title}` });
    };
    redraw(tabs, figures.length > 1 && figures.map(tab));
    redraw(figure, shown?.draw());
  }

  function goTo(index) {
    if (run.steps.length === 0) return;
    position = Math.min(Math.max(index, 0), run.steps.length - 1);
    const step = run.steps[position];
    const isLast = position === run.steps.length - 1;
    const fault = isLast ? run.failure : undefined;
    const end = run.steps[position + 1]?.line ?? (fault ? fault.line + 1 : Infinity);
    slider.value = position;
    redraw(counter, `Step ${position + 1} of ${run.steps.length}`);
    redraw(script, scriptFigure(run.script, { first: step.line, end: Math.max(end, step.line + 1), failedLine: fault?.line }));
    script.scrollTop = script.querySelector(".current").offsetTop - script.clientHeight / 2;
    const verdict = fault
      ? failure(`Line ${fault.line}: ${fault.cause}`)
      : isLast && html("p", { class: "good" }, "Every expectation was met.");
    redraw(output, html("div", { class: "card happened" },
      html("div", { "aria-live": "polite" }, printedOf(step), verdict),
      step.picture?.nodes.length <= MOST_NAMED && networkFigure(step.picture),
    ));
    drawFigures();
    if (isLast) pause();
  }

  function play() {
    timer = setInterval(() => goTo(position + 1), MILLISECONDS_FOR_A_STEP);
    redraw(toggle, "Pause");
    goTo((position + 1) % run.steps.length);
  }

  function pause() {
    clearInterval(timer);
    timer = null;
    redraw(toggle, "Play");
  }

  function load(text, { frames, failure: fault }) {
    pause();
    run = { script: text, steps: stepsOf(frames), failure: fault };
    chosenFigure = null;
    slider.max = run.steps.length - 1;
    goTo(0);
  }

  const move = (steps) => goTo(position + steps);
  const element = html("div", {},
    html("div", { class: "row" },
      button("◀ Back", () => move(-1)),
      button("Next ▶", () => move(1), { class: "primary" }),
      toggle,
      slider,
      counter,
    ),
    html("div", { class: "playback" }, script, html("div", {}, output, tabs, figure)),
  );
  return { element, load, move, pause };
}

function suggestionOf({ suggestion }) {
  const [, before, after, then] = suggestion.match(/Change: (.*)\n#\s+to: (.*)\n#\s+Then: ([^]*)/);
  const effect = then.replace(/\n#\s*/g, " ");
  return prose(`Changed \`${before}\` to \`${after}\`. ${effect}`);
}

export function lessonsView() {
  const screen = player();
  const choice = html("select", { change: () => open(chosen()) });
  const status = html("div");
  const editor = html("textarea", { "aria-label": "Scenario", rows: 18, spellcheck: "false" });
  const seed = html("input", { size: 8, inputmode: "numeric" });
  const file = html("input", { type: "file", change: readFile });
  const editing = html("div", { hidden: true },
    editor,
    html("div", { class: "row" },
      button("Run this scenario", () => run(editor.value, seed.value), { class: "primary" }),
      html("label", {}, "Seed ", seed),
      html("label", {}, "Or open a file ", file),
    ),
  );
  let lessons = [];
  let latestRun = 0;
  const chosen = () => lessons[choice.value];

  function edit(isEditing) {
    editing.hidden = !isEditing;
    screen.element.hidden = isEditing;
    if (isEditing) editor.focus({ preventScroll: true });
  }

  async function run(script, seedText, advice) {
    const mine = ++latestRun;
    editor.value = script;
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

  async function readFile() {
    const bytes = await file.files[0].arrayBuffer();
    file.value = "";
    try {
      run(new TextDecoder("utf-8", { fatal: true }).decode(bytes), seed.value);
    } catch {
      redraw(status, failure("This is not UTF-8 text. Save the file in UTF-8."));
    }
  }

  get("/live/lessons").then(
    (reply) => {
      lessons = reply;
      offer(choice, lessons.map(({ title }, i) => [i, `${i + 1}. ${title}`]));
      open(chosen());
    },
    (error) => redraw(status, failure(error.message)),
  );

  const element = html("div", {},
    html("div", { class: "row" },
      html("h2", {}, html("label", {}, "Lesson ", choice)),
      button("Change one thing", () => run(chosen().changed, "", suggestionOf(chosen()))),
      button("As written", () => open(chosen())),
      button("Edit, or open your own", () => edit(editing.hidden)),
    ),
    status,
    editing,
    screen.element,
  );
  addEventListener("keydown", ({ key, target, altKey }) => {
    const isTaken = altKey || target.matches("input, select, textarea");
    if (element.isConnected && !isTaken && key in KEYS) screen.move(KEYS[key]);
  });
  return { element, update() {}, leave: screen.pause };
}
