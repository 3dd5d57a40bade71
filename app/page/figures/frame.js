// One step of a scenario that is being played back: its script, and the figures that fit it.

import { html, prose } from "../dom.js";
import { chunksFigure, hintsFigure, replicaSetsFigure } from "./cards.js";
import { enginesFigure } from "./engines.js";
import { gossipFigure, Rumour } from "./gossip.js";
import { ringFigure } from "./ring.js";
import { timelineFigure } from "./timeline.js";

const STATEMENTS = new Set(["select", "insert", "update", "delete", "find", "kv", "put", "get"]);

/** The rumour that the scenario is following, as it stands at the last of the frames. */
function rumourIn(frames) {
  const start = frames.findLastIndex(({ verb }) => verb === "rumour");
  if (!frames[start]?.picture?.nodes.some(({ name }) => name === frames[start].arguments))
    return null;
  const rumour = new Rumour(frames[start].picture, frames[start].arguments);
  for (const { picture } of frames.slice(start)) if (picture) rumour.observe(picture);
  return rumour;
}

/** Those that the last of the frames has something for, as {title, isBest, draw}. */
export function figuresFor(frames) {
  const { picture, engines, happenings, verb } = frames.at(-1);
  if (engines.length > 0)
    return [{ title: "Engines", isBest: true, draw: () => enginesFigure(engines) }];
  if (!picture) return [];

  const rumour = picture.ring && rumourIn(frames);
  const hasHints = picture.ring && picture.nodes.some(({ hints }) => Object.keys(hints).length);
  const hasNews = happenings.some(({ kind }) => kind !== "routine");
  const isAboutMessages = hasNews && (picture.ring ? STATEMENTS.has(verb) : !picture.sets);
  const figures = [
    rumour && {
      title: "Gossip",
      isBest: true,
      draw: () => gossipFigure(picture, rumour, happenings),
    },
    picture.sharding && { title: "Shards", draw: () => chunksFigure(picture) },
    picture.sets && { title: "Replica sets", draw: () => replicaSetsFigure(picture) },
    picture.ring && { title: "Ring", draw: () => ringFigure(picture) },
    {
      title: "Messages",
      isBest: isAboutMessages,
      draw: () => timelineFigure(happenings, picture.nodes),
    },
    picture.ring && { title: "Hints", isBest: hasHints, draw: () => hintsFigure(picture) },
  ].filter(Boolean);
  return figures.map((figure) => ({
    ...figure,
    isBest: figure === (figures.find(({ isBest }) => isBest) ?? figures[0]),
  }));
}

/** Comments become paragraphs, and commands keep their lines. */
function blocksOf(script) {
  const blocks = [];
  let paragraph = null;
  script.split(/\r\n|\r|\n/).forEach((whole, index) => {
    const line = whole.trim();
    const comment = line.startsWith("#") && line.slice(1).trim();
    if (comment && paragraph) {
      paragraph.words += ` ${comment}`;
    } else if (comment) {
      blocks.push((paragraph = { words: comment }));
    } else {
      paragraph = null;
      if (comment === false && line) blocks.push({ command: whole, line: index + 1 });
    }
  });
  return blocks;
}

/** The lines from `first` to before `end` are marked as current. */
export function scriptFigure(script, { first, end, failedLine }) {
  return blocksOf(script).map(({ words, command, line }) => {
    if (words) return html("p", {}, prose(words));
    const stage = line < first ? "past" : line < end ? "current" : "future";
    const attributes = {
      class: `${stage} ${line === failedLine ? "failed" : ""}`,
      "aria-current": line === first && "step",
    };
    return html("pre", attributes, command);
  });
}
