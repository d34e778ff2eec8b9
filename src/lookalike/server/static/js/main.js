// Shows the view that the address names, and hands it whatever is dropped or pasted.

import { byId, el, fill } from "./core/dom.js";
import { tell } from "./core/messages.js";
import { gallery, inspector, refresh, startFollowing } from "./core/state.js";
import { counted } from "./core/words.js";
import "./parts/model.js";
import { onDropOrPaste } from "./parts/picker.js";
import * as checkUp from "./views/check-up.js";
import * as compare from "./views/compare.js";
import { demoJob, enterDemo } from "./views/demo.js";
import * as find from "./views/find.js";
import * as edits from "./views/history.js";
import * as inspect from "./views/inspect.js";
import * as recent from "./views/recent.js";
import * as recognise from "./views/recognise.js";
import * as review from "./views/review.js";
import * as sort from "./views/sort.js";
import * as teach from "./views/teach.js";

/** A view has `take(pictures, target)`, and may have `hasWork()` and `onShow()`. */
const VIEWS = new Map(Object.entries({ start: {}, teach, recognise, sort, find, inspect, compare, review, recent, "check-up": checkUp, history: edits }));
const viewName = () => location.hash.slice(1);

function showView() {
  const usual = gallery.labels.length ? "#recognise" : inspector.labels.length ? "#inspect" : "#start";
  if (!VIEWS.has(viewName())) history.replaceState(null, "", usual);
  if (demoJob && viewName() === "start") return location.replace("./#start"); // its Start buttons mean the user's own gallery
  for (const name of VIEWS.keys()) byId(`${name}-view`).hidden = name !== viewName();
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === location.hash ? "page" : null;
  document.body.dataset.view = viewName();
  document.title = `${byId(`${viewName()}-title`).textContent} · lookalike`;
  VIEWS.get(viewName()).onShow?.();
}

function take(pictures, target) {
  const view = VIEWS.get(viewName());
  if (!view?.take) throw new Error("This view takes no pictures. Choose a job, then drop them again.");
  return view.take(pictures, target);
}

gallery.onChange(() => {
  const { labels } = gallery;
  const examples = labels.reduce((sum, row) => sum + row.examples, 0);
  document.body.classList.toggle("empty", !labels.length);
  fill(byId("size"), labels.length > 0 && [el("span", {}, `${counted(labels.length, "label")},`), " ", el("span", {}, counted(examples, "example"))]);
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason?.constructor !== Error && !event.reason?.code) console.error(event.reason); // a bug, not a refusal
  tell(event.reason.message, { isFault: true });
});
addEventListener("hashchange", () => {
  showView();
  byId(`${viewName()}-title`).focus({ preventScroll: true });
  scrollTo(0, 0);
  refresh();
});
addEventListener("beforeunload", (event) => !demoJob && [...VIEWS.values()].some((view) => view.hasWork?.()) && event.preventDefault());
onDropOrPaste(async (...given) => take(...given));

async function start() {
  const pictures = demoJob && (await enterDemo());
  await startFollowing();
  showView();
  document.body.classList.remove("starting");
  if (pictures) await VIEWS.get(demoJob).take(pictures);
}

start();
