// Renaming, merging, removing and erasing labels, and moving, removing or erasing examples.

import * as api from "../core/api.js";
import { confirmLoss, openDialog } from "../core/dialogs.js";
import { el, named } from "../core/dom.js";
import { edit, erase } from "../core/edits.js";
import { counted } from "../core/words.js";
import { askLabel } from "./naming.js";
import { examplePicture, LARGE } from "./pictures.js";

const [REMOVE, ERASE] = ["Remove it", "Erase for good…"];

export async function rename(collection, label) {
  let [name, isTaken] = [label, false];
  const save = (typed) => {
    name = typed;
    return edit(collection, "PATCH", "labels", { query: { label }, json: { label: name } }).catch((error) => {
      isTaken = error.code === "label_exists";
      if (!isTaken) throw error;
    });
  };
  if (!(await askLabel(collection, ["Rename ", named(label)], "Rename", save, { value: label, except: label }))) return;
  if (isTaken) await merge(collection, label, name);
  else focusOn(`Rename ${name}`);
}

/** Suggests that `second` is the name that stays. */
export async function merge(collection, first, second) {
  const radios = [second, first].map((value) => el("input", { type: "radio", name: "stays", value, checked: value === second }));
  const choice = el(
    "fieldset.stack",
    {},
    el("legend", {}, "Which name stays?"),
    radios.map((radio) => el("label.check", {}, radio, named(radio.value))),
  );
  const order = () => (radios[0].checked ? [first, second] : [second, first]);
  const save = () => edit(collection, "PATCH", "labels", { query: { label: order()[0] }, json: { label: order()[1], merge: true } });
  const content = [el("p", {}, "Their examples and details go under one label. The merge can be undone."), choice];
  if (await openDialog(["Merge ", named(first), " and ", named(second), "?"], content, { accept: "Merge", save })) focusOn(`Rename ${order()[1]}`);
}

/** Asks about the examples that the label has now, and removes only those, whatever is added meanwhile. */
export async function removeLabel(collection, label) {
  const examples = await api.get(`${collection.prefix}examples`, { label });
  const warning = `Its ${counted(examples.length, "example")} can be brought back from the history for 30 days. Your own files are not touched.`;
  const choice = collection.biometric ? ERASE : await confirmLoss(["Remove ", named(label), "?"], warning, "Remove", { others: [ERASE] });
  if (choice === true) await removeExamples(collection, label, examples);
  else if (choice && (await eraseLabel(collection, label))) focusOn();
}

function eraseLabel(collection, label) {
  const answers = collection.biometric ? "every recent answer" : "the recent answers that name it";
  return erase(collection, named(label), `Its pictures, details and history are deleted, with ${answers}.`, "DELETE", "labels", { query: { label } });
}

/** A person's example is erased instead, after a question. */
export async function removeExamples(collection, label, examples) {
  if (collection.biometric) return eraseExample(collection, examples[0]);
  await edit(collection, "POST", "removals", { json: { label, examples: examples.map((example) => example.id) } });
  document.querySelector("#messages button")?.focus();
}

const eraseExample = (collection, { id }) => erase(collection, "this example", "It is deleted from the history too.", "DELETE", `examples/${id}`);

/** Shows an example large, and offers to move, remove or erase it. */
export async function showExample(collection, example) {
  let { label } = example;
  const above = el("figure", {}, examplePicture(collection, example, LARGE), el("figcaption", {}, named(example.path?.split(/[\\/]/).pop() ?? "")));
  const move = (typed) => typed !== example.label && edit(collection, "PATCH", `examples/${example.id}`, { json: { label: (label = typed) } });
  const others = collection.biometric ? [ERASE] : [REMOVE, ERASE];
  const choice = await askLabel(collection, `Example ${example.id}`, "Save", move, { value: label, above, others });
  if (choice === REMOVE) await removeExamples(collection, example.label, [example]);
  else if (choice === ERASE ? await eraseExample(collection, example) : choice && label !== example.label) focusOn(`Rename ${label}`, `Remove ${label}`);
}

/** The control that was pressed has gone, so the work goes on at the first of these that is on show. */
function focusOn(...names) {
  const view = document.querySelector("main > section:not([hidden])");
  ([...view.querySelectorAll("button")].find((control) => names.includes(control.ariaLabel)) ?? view.querySelector("h1")).focus();
}
