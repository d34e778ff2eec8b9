// Shows the view that the address names, and hands it whatever is dropped or pasted.

import * as checkUp from "./check-up.js";
import * as compare from "./compare.js";
import { byId } from "./dom.js";
import "./gallery.js";
import { labels, refreshLabels } from "./labels.js";
import { complain } from "./messages.js";
import { onDropOrPaste } from "./picker.js";
import * as recognise from "./recognise.js";
import * as teach from "./teach.js";

const VIEWS = new Map(Object.entries({ teach, recognise, compare, "check-up": checkUp }));
const viewName = () => location.hash.slice(1);

function showView() {
  if (!VIEWS.has(viewName())) history.replaceState(null, "", labels.length ? "#recognise" : "#teach");
  for (const link of document.querySelectorAll("nav a")) {
    const isShown = link.hash === location.hash;
    byId(`${link.hash.slice(1)}-view`).hidden = !isShown;
    link.ariaCurrent = isShown ? "page" : null;
    if (isShown) document.title = `${link.textContent} · lookalike`;
  }
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  complain(event.reason);
});
// Another person or the command line may have changed the gallery meanwhile.
addEventListener("hashchange", () => {
  byId("messages").replaceChildren();
  showView();
  refreshLabels();
});
document.addEventListener("visibilitychange", () => document.hidden || refreshLabels());
onDropOrPaste((files, target) => VIEWS.get(viewName())?.take(files, target));
if (VIEWS.has(viewName())) showView();
refreshLabels().finally(showView); // with no view named, it depends on whether the gallery is empty
