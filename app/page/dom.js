// Building the page. A string only ever becomes a text node or an attribute's value, so nothing
// that is stored can turn into markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (name === "style") {
      // The Content-Security-Policy refuses the attribute.
      Object.assign(element.style, value);
    } else if (value !== false && value !== undefined) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  element.append(...present(children));
  return element;
}

/** Lets a caller write `condition && child`, and nest lists. */
function present(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}

/** An attribute that is a function listens to the event of its name. */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** A drawing with its origin at the top left. The description is for a screen reader. */
export function drawing(description, width, height, attributes, ...children) {
  const frame = { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description };
  return svg("svg", { ...frame, ...attributes }, children);
}

/**
 * Replaces what a container shows, unless that would change nothing. The keyboard's focus goes to
 * the new element that has the same `data-key`.
 */
export function redraw(container, ...children) {
  const fresh = [...html("div", {}, children).childNodes];
  const old = container.childNodes;
  if (fresh.length === old.length && fresh.every((node, i) => node.isEqualNode(old[i]))) return;
  const key = container.contains(document.activeElement) && document.activeElement.dataset.key;
  container.replaceChildren(...fresh);
  if (key) container.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus();
}

export function button(label, click, attributes = {}) {
  return html("button", { type: "button", click, ...attributes }, label);
}

/** Each choice is a value, or a value and its label. */
export function options(choices) {
  return choices.map((choice) => {
    const [value, label = value] = [choice].flat();
    return html("option", { value }, label);
  });
}

/** Changes a list's choices, and keeps what was chosen if that is still there. */
export function offer(select, choices) {
  const chosen = select.value;
  redraw(select, options(choices));
  if ([...select.options].some((option) => option.value === chosen)) select.value = chosen;
}

export function table(columns, rows, attributes = {}) {
  const head = html(
    "tr",
    {},
    columns.map((column) => html("th", { scope: "col" }, column)),
  );
  const body = rows.map((row) =>
    html(
      "tr",
      {},
      row.map((cell) => html("td", {}, cell)),
    ),
  );
  const whole = html("table", attributes, html("thead", {}, head), html("tbody", {}, body));
  return html("div", { class: "scrolls" }, whole);
}

export function bar(share, tone) {
  const width = `${100 * Math.min(share, 1)}%`;
  return html("div", { class: `bar ${tone}` }, html("div", { style: { width } }));
}

/** Sets what is between backticks as code. */
export function prose(text) {
  return text.split("`").map((part, i) => (i % 2 ? html("code", {}, part) : part));
}

export function failure(message) {
  return html("p", { class: "failure", role: "alert" }, message);
}

/** In place of a figure that has nothing to show: why, and what to type. */
export function notice(reason, command) {
  const advice = command && html("pre", {}, command);
  return html("div", { class: "notice" }, html("p", {}, prose(reason)), advice);
}
