// The gallery's labels as last read. Views listen to `changes` to follow them.

import * as api from "./api.js";
import { byId, el, fill } from "./dom.js";
import { counted } from "./words.js";

export const changes = new EventTarget();
export let labels = [];

export async function refreshLabels() {
  labels = await api.get("labels");
  const examples = labels.reduce((sum, { examples }) => sum + examples, 0);
  document.body.classList.toggle("empty", !labels.length);
  byId("size").textContent = labels.length ? `${counted(labels.length, "label")}, ${counted(examples, "example")}` : "";
  fill(byId("labels"), labels.slice(0, 5000).map(({ label }) => el("option", { value: label })));
  changes.dispatchEvent(new Event("change"));
}
