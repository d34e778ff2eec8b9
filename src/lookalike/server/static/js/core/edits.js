// The one way to change a gallery or an inspector. The server names each edit, says what it did, and can undo it.

import * as api from "./api.js";
import { confirmLoss } from "./dialogs.js";
import { button, el } from "./dom.js";
import { tell } from "./messages.js";
import { refresh } from "./state.js";

/** Headers that make many requests one edit. */
export const asOneEdit = () => ({ "Lookalike-Batch": crypto.getRandomValues(new BigUint64Array(2)).join("-") });

/** Takes the options of `api.write`. Resolves to the server's `answer`, and to the `edit`'s id if anything changed. */
export async function change(collection, method, path, options) {
  const response = await api.write(method, collection.prefix + path, options);
  return { edit: Number(response.headers.get("Lookalike-Edit")) || null, answer: response.status === 204 ? null : await response.json() };
}

/** As `change`, and then tells the user what changed, with an Undo. */
export async function edit(collection, ...request) {
  const made = await change(collection, ...request).finally(refresh);
  await announce(collection, made.edit, made.answer?.warnings);
  return made;
}

export async function announce(collection, id, warnings = []) {
  const [entry] = id ? await api.get(`${collection.prefix}history`, { before: id + 1, limit: 1 }) : [];
  if (!entry) return;
  tell([entry.summary, ...warnings].join("\n"), { actions: [button("", "Undo", () => undo(collection, id)), el("a.button", { href: "#history" }, "History")] });
}

/** Says what came back, and what could not. */
export async function undo(collection, id) {
  const warning = "This gallery holds people, so any picture that the undo takes away is erased for good.";
  if (collection.biometric && !(await confirmLoss("Undo it?", warning, "Undo"))) return false;
  const { summary, left } = (await change(collection, "POST", `history/${id}/undo`).finally(refresh)).answer;
  tell([left.length ? "Partly undone. " : "Undone. ", [summary, ...left].join("\n")], { isFault: left.length > 0 });
  return true;
}

/** Asks first. `request` is as for `change`. Resolves to whether it was erased. */
export async function erase(collection, what, consequence, ...request) {
  const save = () => change(collection, ...request).finally(refresh);
  const isErased = await confirmLoss(["Erase ", what, " for good?"], `${consequence} This cannot be undone.`, "Erase for good", { save });
  if (isErased) tell("Erased.");
  return isErased;
}
