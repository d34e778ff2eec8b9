// Renaming, describing and removing labels, and moving or removing examples.

import * as api from "../core/api.js";
import { confirmLoss, openDialog } from "../core/dialogs.js";
import { button, el, named } from "../core/dom.js";
import { refresh } from "../core/state.js";
import { counted } from "../core/words.js";
import { tell } from "./messages.js";
import { askLabel } from "./naming.js";
import { examplePicture, LARGE } from "./pictures.js";

export function detailsOf(details) {
  const pairs = Object.entries(details ?? {}).map(([name, text]) => el("div", {}, el("dt", {}, named(name)), el("dd", {}, named(text))));
  return pairs.length > 0 && el("dl.details", {}, pairs);
}

export async function editDetails(collection, label) {
  const row = ([name, text]) =>
    el("div.pair", {}, el("input", { value: name, "aria-label": "Name", placeholder: "price" }), el("input", { value: text, "aria-label": "Text", placeholder: "2.49" }));
  const rows = el("div.stack", {}, [...Object.entries(collection.find(label).details), ["", ""]].map(row));
  rows.lastChild.firstChild.autofocus = true;
  const another = button(".quiet", "Add a row", () => rows.appendChild(row(["", ""])).firstChild.focus());
  const advice = el("p.soft", {}, "Details come back with each answer. Empty a row to remove it.");
  if (!(await openDialog(["Describe ", named(label)], [advice, rows, el("div", {}, another)], { accept: "Save" }))) return;
  const pairs = [...rows.children].map((pair) => [...pair.children].map((input) => input.value.trim()));
  await api.sendJson("PUT", `${collection.prefix}labels/details`, Object.fromEntries(pairs.filter(([name, text]) => name && text)), { label });
  await refresh();
}

export async function rename(collection, label) {
  const name = await askLabel(collection, ["Rename ", named(label)], "Rename", { value: label, except: label });
  if (name === null || name === label) return;
  try {
    await api.sendJson("PATCH", `${collection.prefix}labels`, { label: name }, { label });
  } catch (error) {
    if (error.code === "label_exists") return merge(collection, label, name);
    throw error;
  }
  await finish(["Renamed it to ", named(name), "."], `Rename ${name}`);
}

export async function merge(collection, label, into) {
  const warning = "Once their examples are joined under one label, they cannot be told apart again.";
  if (!(await confirmLoss(["Merge ", named(label), " into ", named(into), "?"], warning, "Merge"))) return;
  await api.sendJson("PATCH", `${collection.prefix}labels`, { label: into, merge: true }, { label });
  await finish(["Merged it into ", named(into), "."], `Rename ${into}`);
}

/** Asks about the examples that the label has now, and removes only those, whatever is added meanwhile. */
export async function removeLabel(collection, label) {
  const examples = await api.get(`${collection.prefix}examples`, { label });
  const warning = `Its ${counted(examples.length, "example")} will be forgotten. Your own files are not touched.`;
  if (await confirmLoss(["Remove ", named(label), "?"], warning, "Remove")) await removeExamples(collection, label, examples);
}

async function removeExamples(collection, label, examples) {
  const route = `${collection.prefix}removals`;
  const { removed, id } = await (await api.sendJson("POST", route, { label, examples: examples.map((example) => example.id) })).json();
  const undo = async () => {
    await api.remove(`${route}/${id}`);
    await refresh();
    focusOn(`Remove ${label}`);
  };
  await refresh();
  const left = collection.find(label)?.examples;
  tell([`Removed ${counted(removed, "example")} of `, named(label), left ? `, which still has ${left}.` : "."], { undo: id && undo });
  document.querySelector("#messages button")?.focus();
}

/** Shows an example large, and offers to move or remove it. */
export async function showExample(collection, example) {
  let isToGo = false;
  const removeIt = () => {
    isToGo = true;
    above.closest("dialog").close();
  };
  const origin = el("span.soft", {}, named(example.path?.split(/[\\/]/).pop() ?? ""));
  const above = el("div.stack", {}, examplePicture(collection, example, LARGE), el("div.heading", {}, origin, button(".quiet", "Remove it", removeIt)));
  const label = await askLabel(collection, `Example ${example.id}`, "Save", { value: example.label, above });
  if (isToGo) return removeExamples(collection, example.label, [example]);
  if (label === null || label === example.label) return;
  await api.sendJson("PATCH", `${collection.prefix}examples/${example.id}`, { label });
  await finish(["Moved the example to ", named(label), "."], `Rename ${label}`, `Remove ${label}`);
}

async function finish(message, ...controls) {
  tell(message);
  await refresh();
  focusOn(...controls);
}

/** The control that was pressed has gone, so the work goes on at the first of these that is on show. */
function focusOn(...names) {
  const view = document.querySelector("main > section:not([hidden])");
  ([...view.querySelectorAll("button")].find((control) => names.includes(control.ariaLabel)) ?? view.querySelector("h1")).focus();
}
