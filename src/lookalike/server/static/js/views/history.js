// The History view: every edit of the gallery and the inspector with its Undo, and their downloads.

import * as api from "../core/api.js";
import { download } from "../core/downloads.js";
import { button, byId, draw, el, newestOnly } from "../core/dom.js";
import { erase, undo } from "../core/edits.js";
import { gallery, inspector } from "../core/state.js";
import { moment } from "../core/words.js";

const EDITS_A_PAGE = 25;
const MOST_EDITS = 1000; // as the server keeps
/** A route below the collection's prefix, the ending of the file's name, and the button's words. */
const DOWNLOADS = [
  ["backup", "db", "Download a backup"],
  ["export", "onnx", "Download as ONNX"],
];

const sections = [gallery, inspector].map((collection) => {
  const { name, prefix } = collection;
  const list = el("ol.edits", { tabindex: -1 });
  const ask = newestOnly((limit) => api.get(`${prefix}history`, { limit }));
  const downloads = DOWNLOADS.map(([route, ending, words]) =>
    button("", words, async () => download(`${name}-${new Date().toLocaleDateString("sv")}.${ending}`, await api.getFile(prefix + route))),
  );
  const consequence = "No earlier edit can be undone afterwards, and all that was removed is deleted. The examples stay.";
  const eraser = button(".quiet", "Erase the history…", () => erase(collection, "the history", consequence, "DELETE", "history"));
  const more = button("", "Show older edits", () => {
    limit = Math.min(MOST_EDITS, limit * 2);
    return show();
  });
  const parts = [el("h2", {}, `The ${name}`), el("div.buttons", {}, downloads), list, el("div.buttons", {}, more, eraser)];
  const element = el("section.card.stack", { "aria-label": `The ${name}`, hidden: true }, parts);
  let limit = EDITS_A_PAGE;

  async function show() {
    if (byId("history-view").hidden || collection.revision === null) return;
    const edits = await ask(limit);
    element.hidden = collection === inspector && !edits.length && !collection.labels.length;
    for (const control of downloads) control.hidden = !collection.labels.length;
    more.hidden = edits.length < limit || limit === MOST_EDITS;
    eraser.hidden = !edits.length;
    draw(list, edits, () => (edits.length ? edits.map((entry) => row(collection, entry)) : el("li.soft", {}, "No edits yet.")));
  }

  collection.onChange(show);
  byId("history-work").append(element);
  return show;
});

export const onShow = () => Promise.all(sections.map((show) => show()));

function row(collection, { id, summary, time, state, undoes }) {
  const verb = state === "partly undone" ? "Undo the rest" : undoes ? "Redo" : "Undo";
  return el(
    "li.heading",
    {},
    el("div", {}, el("p", {}, undoes && "By an undo: ", summary), el("p.soft", {}, moment(time), " ", state !== "done" && el("span.badge.warn", {}, state))),
    state !== "undone" && button("", verb, () => undo(collection, id), { "aria-label": `${verb}: ${summary}` }),
  );
}
