// Moves through the frames that the server has made of a scenario.

import { button, failure, html, redraw } from "../dom.js";
import { figuresFor, scriptFigure } from "../figures/frame.js";
import { MOST_NAMED, networkFigure } from "../figures/network.js";

const MILLISECONDS_FOR_A_STEP = 1800;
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
  const lines = printed.map((line) =>
    line.replace(/^ *\d+\.\d+ +(\S+) +/, "$1 ").replace(/\n +/g, "\n  "),
  );
  const kindOf = (line) => ({ ">": "statement", "=": "answer" })[line[0]] ?? "aside";
  return lines.map((line) => html("pre", { class: kindOf(line) }, line));
}

/** The figure that suits a step, with buttons for the others. A choice holds until it is reset. */
function gallery() {
  const [tabs, frame] = [html("div", { class: "row" }), html("div")];
  let figures = [];
  let chosen = null;

  function choose(choice) {
    chosen = choice;
    const shown =
      figures.find(({ title }) => title === chosen) ?? figures.find(({ isBest }) => isBest);
    const tab = ({ title }) =>
      button(title, () => choose(title), {
        "data-key": title,
        "aria-pressed": `${title === shown.title}`,
      });
    redraw(tabs, figures.length > 1 && figures.map(tab));
    redraw(frame, shown?.draw());
  }

  function show(steps) {
    figures = figuresFor(steps);
    choose(chosen);
  }

  return { element: [tabs, frame], show, reset: () => choose(null) };
}

function outputOf(step, isLast, fault) {
  const verdict = fault
    ? failure(`Line ${fault.line}: ${fault.cause}`)
    : isLast && html("p", { class: "good" }, "Every expectation was met.");
  return html(
    "div",
    { class: "card happened" },
    html("div", {}, printedOf(step), verdict),
    step.picture?.nodes.length <= MOST_NAMED && networkFigure(step.picture),
  );
}

/** The script beside what its current step did, with the buttons that move through it. */
export function player() {
  const script = html("div", { class: "script card", tabindex: 0, "aria-label": "Script" });
  const output = html("div", { "aria-live": "polite" });
  const figures = gallery();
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
  let timer = null;

  function goTo(index) {
    if (run.steps.length === 0) return;
    position = Math.min(Math.max(index, 0), run.steps.length - 1);
    const step = run.steps[position];
    const isLast = position === run.steps.length - 1;
    const fault = isLast ? run.failure : undefined;
    const end = run.steps[position + 1]?.line ?? (fault ? fault.line + 1 : Infinity);
    slider.value = position;
    redraw(counter, `Step ${position + 1} of ${run.steps.length}`);
    redraw(
      script,
      scriptFigure(run.script, {
        first: step.line,
        end: Math.max(end, step.line + 1),
        failedLine: fault?.line,
      }),
    );
    script.scrollTop = script.querySelector(".current").offsetTop - script.clientHeight / 2;
    redraw(output, outputOf(step, isLast, fault));
    figures.show(run.steps.slice(0, position + 1));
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
    figures.reset();
    slider.max = run.steps.length - 1;
    goTo(0);
  }

  const move = (steps) => goTo(position + steps);
  const element = html(
    "div",
    {},
    html(
      "div",
      { class: "row" },
      button("◀ Back", () => move(-1)),
      button("Next ▶", () => move(1), { class: "primary" }),
      toggle,
      slider,
      counter,
    ),
    html("div", { class: "playback" }, script, html("div", {}, output, figures.element)),
  );
  return { element, load, move, pause };
}
