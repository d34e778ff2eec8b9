// Showing and editing a label's details.

import { openDialog } from "../core/dialogs.js";
import { button, el, named } from "../core/dom.js";
import { edit } from "../core/edits.js";
import { refresh } from "../core/state.js";
import { spelling } from "./naming.js";

export function detailsOf(details) {
  const pairs = Object.entries(details ?? {}).map(([name, text]) => el("div", {}, el("dt", {}, named(name)), el("dd", {}, named(text))));
  return pairs.length > 0 && el("dl.details", {}, pairs);
}

/** Only what was changed here is sent, so that another person's changes stay. */
export function editDetails(collection, label) {
  const stored = () => new Map(Object.entries(collection.find(label)?.details ?? {}));
  const seen = stored();
  const rows = el("div.stack", {}, [...seen, ["", ""]].map(row));
  rows.lastChild.firstChild.autofocus = true;
  const before = new Map([...rows.children].slice(0, -1).map(pairIn));
  const save = async () => {
    const after = typedIn(rows, before);
    const changed = [...new Set([...before.keys(), ...after.keys()])].filter((name) => before.get(name) !== after.get(name));
    await refresh();
    const now = stored();
    const disputed = changed.find((name) => ![seen.get(name), after.get(name)].includes(now.get(name)));
    if (disputed) {
      seen.set(disputed, now.get(disputed));
      const theirs = now.has(disputed) ? `set “${disputed}” to “${now.get(disputed)}”` : `removed “${disputed}”`;
      throw new Error(`Someone has just ${theirs}. Save again to use yours.`);
    }
    const json = Object.fromEntries(changed.map((name) => [name, after.get(name) ?? null]));
    await edit(collection, "PATCH", "labels/details", { query: { label }, json });
  };
  const another = button(".quiet", "Add a row", () => rows.appendChild(row(["", ""])).firstChild.focus());
  const advice = el("p.soft", {}, "Details come back with each answer. Empty a row to remove it.");
  return openDialog(["Describe ", named(label)], [advice, rows, el("div", {}, another)], { accept: "Save", save });
}

const row = ([name, text]) =>
  el(
    "div.pair",
    {},
    el("input", { value: name, "aria-label": "Name", placeholder: "price" }),
    el("input", { value: text, "aria-label": "Text", placeholder: "2.49" }),
  );

const pairIn = ({ children: [name, text] }) => [spelling(name.value), text.value.trim()];

/** Points at the first row that cannot be stored. */
function typedIn(rows, before) {
  const typed = new Map();
  for (const input of rows.querySelectorAll("input")) input.ariaInvalid = null;
  for (const element of rows.children) {
    const [name, text] = pairIn(element);
    const refuse = (column, reason) => {
      Object.assign(element.children[column], { ariaInvalid: true }).focus();
      throw new Error(reason);
    };
    if (text && !name) refuse(0, `“${text}” has no name. Name it, or empty its row.`);
    if (typed.has(name)) refuse(0, `Two rows are named “${name}”. Rename one, or empty it.`);
    if (name && !text && before.get(name) !== "") refuse(1, `“${name}” has no text. Fill it in, or empty its row.`);
    if (name) typed.set(name, text);
  }
  return typed;
}
