// Typing a label: with the known ones on offer, and a hint when it nearly spells one of them.

import { openDialog } from "../core/dialogs.js";
import { button, el, fill, named } from "../core/dom.js";
import { gallery, inspector } from "../core/state.js";
import { wordsOf } from "../core/words.js";

const MOST_OFFERED = 5000;
export const spelling = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ");
const loosely = (label) => wordsOf(label).join("");

for (const collection of [gallery, inspector]) {
  const list = document.body.appendChild(el("datalist", { id: `${collection.prefix}labels` }));
  collection.onChange(() =>
    fill(
      list,
      collection.labels.slice(0, MOST_OFFERED).map(({ label }) => el("option", { value: label })),
    ),
  );
}

/** Gives the field's `element`, its `input`, `get()` and `set(label)`. The hint never suggests the label `except`. */
export function labelField(collection, question, { value = "", except, ...attributes } = {}) {
  const input = el("input", { list: `${collection.prefix}labels`, required: true, maxlength: 500, autocomplete: "off", ...attributes });
  const hint = el("p.hint", { role: "status" });
  const get = () => spelling(input.value);
  const set = (label) => {
    if (label !== input.value) input.value = label;
    const typed = get();
    const wanted = !collection.find(typed) && loosely(typed);
    const twin = wanted && collection.labels.find((row) => row.label !== except && loosely(row.label) === wanted)?.label;
    const use = () => {
      set(twin);
      input.focus();
    };
    input.setCustomValidity(label && !typed ? "Type a name." : "");
    fill(hint, twin ? [el("span", {}, "There is already a label ", el("b", {}, named(twin)), "."), button(".quiet", "Use that", use)] : []);
  };
  input.oninput = () => set(input.value);
  set(value);
  return { element: el("div", {}, el("label", {}, question, input), hint), input, get, set };
}

/** `save(label)` is given what was typed. Resolves as `openDialog` does. */
export function askLabel(collection, title, accept, save, { above = null, others, ...options } = {}) {
  const field = labelField(collection, "Label", { autofocus: true, ...options });
  const answer = openDialog(title, [above, field.element], { accept, others, save: () => save(field.get()) });
  field.input.select();
  return answer;
}
