// The query console, and the view that draws the messages of its statements.

import { post } from "../api.js";
import { button, failure, html, notice, offer, prose, redraw, table } from "../dom.js";
import { timelineFigure } from "../figures/timeline.js";
import { counted, elapsed } from "../format.js";
import { viewFrame } from "./clusters.js";
import { examplesFor } from "./examples.js";

const RESULTS_KEPT = 50;
const LONGEST_CHOICE = 90;
const EDITOR_ROWS = { least: 3, most: 10 };
const CHARACTERS_IN_A_ROW = 80;

/** The statement, with a mark at the place of its mistake. */
function statementOf({ statement, failure }) {
  const before = failure?.text_before;
  if (before === undefined) return html("pre", { class: "statement" }, statement);
  const [, word, after] = statement.slice(before.length).match(/^(\w+|[^]?)([^]*)$/u);
  return html("pre", { class: "statement" }, before, html("mark", {}, word || " "), after);
}

function traceOf({ trace }) {
  const rows = trace.map(({ node, microseconds, activity }) => [
    microseconds !== null && elapsed(microseconds),
    node,
    activity,
  ]);
  return html(
    "details",
    { open: true },
    html("summary", {}, "Trace"),
    table(["After", "Node", "What happened"], rows, { class: "trace" }),
  );
}

const isSilent = ({ failure, table, documents, message }) =>
  !failure && !table && documents.length === 0 && !message;

function resultCard(result, isLast) {
  const messages = result.happenings.filter(({ kind }) => kind === "message").length;
  return html(
    "section",
    { class: "card result" },
    statementOf(result),
    result.failure && failure(`${result.failure.name}: ${result.failure.message}`),
    result.failure?.hint && html("p", {}, result.failure.hint),
    result.table && table(result.table.columns, result.table.rows, { class: "rows" }),
    result.documents.length > 0 && html("pre", {}, result.documents.join("\n")),
    result.message && html("pre", {}, result.message),
    isSilent(result) && html("pre", {}, "ok"),
    result.has_more && html("p", { class: "aside" }, prose("Run `it` for more.")),
    result.warnings.map((warning) => html("p", { class: "bad" }, warning)),
    isLast &&
      messages > 0 &&
      html("a", { href: "#messages" }, `See its ${counted(messages, "message")}`),
    isLast && result.trace.length > 0 && traceOf(result),
  );
}

/** Walks through an example, and puts each of its steps in the editor. */
function guide(edit) {
  const choice = html("select", { change: () => goTo(0) });
  const advice = html("p", { class: "advice", "aria-live": "polite" });
  const controls = html(
    "div",
    { class: "row" },
    html("label", {}, "Example ", choice),
    button("This step again", () => goTo(position)),
    button("Start again", () => goTo(0)),
  );
  let examples = null;
  let position = 0;
  const steps = () => examples.find(({ title }) => title === choice.value)?.steps ?? [];

  function goTo(index) {
    position = index;
    const step = steps()[index];
    const opening = html("b", {}, `Step ${index + 1} of ${steps().length}. `);
    redraw(advice, step ? [opening, step.say] : "That is all. Type your own, or pick another.");
    edit(step?.script ?? "");
  }

  function update(state) {
    if (examples) return;
    examples = examplesFor(state);
    offer(
      choice,
      examples.map(({ title }) => title),
    );
    controls.hidden = examples.length === 0;
    if (examples.length > 0) return goTo(0);
    redraw(
      advice,
      prose(
        "This server's data is lasting. For guided examples, start one with `--temp --nodes 3`.",
      ),
    );
  }

  /** Moves on if this was the step, and it went as the example means it to. */
  function follow(script, hasFailed) {
    const step = steps()[position];
    if (script === step?.script && hasFailed === (step.fails ?? false)) goTo(position + 1);
  }

  return { element: [controls, advice], update, follow };
}

export function consoleView(shared) {
  const tab = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const editor = html("textarea", {
    "aria-label": "Statements",
    placeholder: "db.people.find({age: {$gt: 21}})",
    spellcheck: "false",
    input: fitEditor,
    keydown(event) {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
    },
  });
  const results = html("div", { "aria-label": "Results", role: "log" });
  const example = guide((script) => {
    editor.value = script;
    fitEditor();
  });
  let isRunning = false;

  function fitEditor() {
    const rowsOf = (line) => Math.max(1, Math.ceil(line.length / CHARACTERS_IN_A_ROW));
    const rows = editor.value.split("\n").reduce((sum, line) => sum + rowsOf(line), 0);
    editor.rows = Math.min(Math.max(rows, EDITOR_ROWS.least), EDITOR_ROWS.most);
  }

  async function run() {
    if (isRunning || editor.value.trim() === "") return;
    isRunning = true;
    const script = editor.value;
    redraw(results, html("p", { class: "aside" }, "Running…"));
    try {
      const reply = await post("/live/console", { tab }, script);
      const skipped = `${counted(reply.not_run, "later statement")} not run.`;
      redraw(
        results,
        reply.results.map((result) => resultCard(result, result === reply.results.at(-1))),
        reply.not_run > 0 && html("p", { class: "aside" }, skipped),
      );
      shared.results = [...reply.results.toReversed(), ...shared.results].slice(0, RESULTS_KEPT);
      example.follow(
        script,
        reply.results.some((result) => result.failure),
      );
    } catch (error) {
      redraw(results, failure(error.message));
    }
    isRunning = false;
    shared.refresh();
  }

  const element = viewFrame(
    "Console",
    "Type as in mongosh, cqlsh or HBase's shell. `help` lists the rest.",
    example.element,
    editor,
    html(
      "div",
      { class: "row" },
      button("Run", run, { class: "primary" }),
      html("span", { class: "aside" }, "or Ctrl+Enter"),
    ),
    results,
  );
  return { element, update: example.update };
}

export function messagesView(shared) {
  const choice = html("select", { class: "grows", change: () => shared.refresh() });
  const controls = html("label", { class: "row" }, "Statement ", choice);
  const figure = html("div");
  let latest = null;

  function draw(results, clusters) {
    if (clusters.length === 0) {
      const advice = "This server is a single node, so it sends no messages. Start a cluster:";
      return notice(advice, "gemel serve --temp --nodes 3");
    }
    if (results.length === 0)
      return notice("Run a statement in the console, and it is drawn here.");
    const { happenings, failure: refusal } = results[choice.value];
    const sender = happenings[0]?.from;
    const picture = clusters.find(({ nodes }) => nodes.some(({ name }) => name === sender));
    return [
      refusal && failure(`${refusal.name}: ${refusal.message}`),
      timelineFigure(happenings, picture?.nodes ?? []),
      happenings.some(({ label }) => label === "explain") &&
        html(
          "p",
          { class: "aside" },
          prose("The `explain` is for the trace. `TRACING OFF` ends it."),
        ),
    ];
  }

  function update({ clusters }) {
    const results = shared.results.filter(
      ({ happenings, failure }) => happenings.length || failure,
    );
    offer(
      choice,
      results.map(({ statement }, i) => [i, statement.slice(0, LONGEST_CHOICE)]),
    );
    if (results[0] !== latest) choice.selectedIndex = 0;
    [latest] = results;
    controls.hidden = results.length === 0 || clusters.length === 0;
    redraw(figure, draw(results, clusters));
  }

  const lead = "Time runs downward. Gossip and heartbeats are left out.";
  return {
    element: viewFrame("What the nodes said to each other", lead, controls, figure),
    update,
  };
}
