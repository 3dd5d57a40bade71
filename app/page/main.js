// The live page. It asks the server for a picture of its clusters a few times a second, and hands
// that to the view that is open. Nothing is drawn from anything else.
//
//   figures/   turn a picture into elements, for a served cluster and for a lesson alike
//   views/     add the controls. Each makes {element, update(state)}, and may have leave()

import { get, hasToken, NeedsToken, setToken } from "./api.js";
import { html, redraw } from "./dom.js";
import { clusterPanel } from "./views/cluster_panel.js";
import { gossipView, hintsView, replicaSetsView, ringView, shardsView } from "./views/clusters.js";
import { consoleView, messagesView } from "./views/console.js";
import { enginesView } from "./views/engines.js";
import { lessonsView } from "./views/lessons.js";

const POLL_MILLISECONDS = 400;

const VIEWS = [
  { name: "console", title: "Console", make: consoleView },
  { name: "messages", title: "Messages", make: messagesView },
  { name: "ring", title: "Ring", make: ringView },
  { name: "gossip", title: "Gossip", make: gossipView },
  { name: "hints", title: "Hints", make: hintsView },
  { name: "replica-sets", title: "Replica sets", make: replicaSetsView },
  { name: "shards", title: "Shards", make: shardsView },
  { name: "engines", title: "Engines", make: enginesView, standsAlone: true },
  { name: "lessons", title: "Lessons", make: lessonsView, standsAlone: true },
];

const byId = (id) => document.getElementById(id);

/** What the views share: the console's results, and a way to ask for a new picture at once. */
const shared = { results: [], refresh };
const panel = clusterPanel(shared);
const madeViews = new Map();
let openView = null;
let latestRequest = 0;

function show(state) {
  const chosen = VIEWS.find((view) => `#${view.name}` === location.hash) ?? VIEWS[0];
  if (!madeViews.has(chosen)) madeViews.set(chosen, chosen.make(shared));
  if (openView !== madeViews.get(chosen)) {
    openView?.leave?.();
    openView = madeViews.get(chosen);
    byId("view").replaceChildren(openView.element);
    byId("cluster").hidden = chosen.standsAlone ?? false;
    document.title = `${chosen.title} – Gemel`;
    redraw(
      byId("views"),
      VIEWS.map((view) => linkTo(view, view === chosen)),
    );
  }
  openView.update(state);
  panel.update(state);
}

function linkTo({ name, title }, isOpen) {
  return html("a", { href: `#${name}`, "data-key": name, "aria-current": isOpen && "page" }, title);
}

function showTrouble(error) {
  const needsToken = error instanceof NeedsToken;
  byId("login").hidden = !needsToken;
  byId("workspace").hidden = needsToken;
  byId("workspace").classList.toggle("stale", error !== null);
  byId("trouble").hidden = error === null || (needsToken && !hasToken());
  redraw(byId("trouble"), needsToken ? "That is not this server's token." : error?.message);
}

async function refresh() {
  const request = ++latestRequest;
  let state;
  try {
    state = await get("/live/state");
  } catch (error) {
    return showTrouble(error);
  }
  // A slow answer must not paint over a later one.
  if (request !== latestRequest) return;
  showTrouble(null);
  show(state);
}

async function poll() {
  try {
    if (!document.hidden && byId("login").hidden) await refresh();
  } finally {
    setTimeout(poll, POLL_MILLISECONDS);
  }
}

byId("cluster").append(panel.element);
byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(byId("token").value.trim());
  byId("token").value = "";
  refresh();
});
addEventListener("hashchange", refresh);
poll();
