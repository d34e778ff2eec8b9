// Storing pictures as examples, singly or in a batch. A picture is `{ file, box, label }`, and may name another `route`.

import * as api from "../core/api.js";
import { Batch } from "../core/batch.js";
import { openDialog } from "../core/dialogs.js";
import { button, el, named } from "../core/dom.js";
import { refresh } from "../core/state.js";
import { tallyOf } from "../core/words.js";
import { boxField } from "./pictures.js";

/** Resolves to `{ outcome, example, undo }`, with no example or undo if it was already held. */
async function store(collection, { file, box, label, route = "examples" }, signal) {
  try {
    const [example] = (await api.post(collection.prefix + route, { label, file, box: boxField(box) }, { writes: true, signal })).examples;
    return example ? { outcome: "taught", example, undo: () => api.remove(`${collection.prefix}${route}/${example.id}`) } : { outcome: "already held" };
  } catch (error) {
    error.held = error.answer?.held?.[0];
    if (error.held) error.message = `It is already an example of “${error.held.label}”.`;
    throw error;
  }
}

async function move(collection, example, label) {
  const relabel = (name) => api.sendJson("PATCH", `${collection.prefix}examples/${example.id}`, { label: name });
  await relabel(label);
  return { outcome: "moved", example: { ...example, label }, undo: () => relabel(example.label) };
}

/** Like `store`, but offers to move a picture that is held under another label. Resolves to null if that is declined. */
export async function teachOne(collection, picture) {
  try {
    return await store(collection, picture);
  } catch (error) {
    if (!error.held) throw error;
    const isAgreed = await openDialog(["Move it to ", named(picture.label), "?"], el("p", {}, error.message), { accept: "Move it" });
    return isAgreed ? await move(collection, error.held, picture.label) : null;
  } finally {
    await refresh();
  }
}

/** `onStored(picture)` hears of each one that the collection now holds under its label. */
export function teachingBatch(collection, { onStored, onEnd } = {}) {
  const offerMove = (picture, { held }) =>
    held && button("", ["Move it to ", named(picture.label)], () => batch.add([Object.assign(picture, { held })]));
  const dismiss = () => batch.forget(batch.withState("done", "failed", "stopped"));
  const batch = new Batch({
    doing: "Teaching",
    async work(picture, signal) {
      const { held } = picture;
      picture.held = null;
      picture.stored = await (held ? move(collection, held, picture.label) : store(collection, picture, signal));
      onStored?.(picture);
    },
    tally: (done) => tallyOf(done.map(({ stored }) => stored.outcome), ["taught", "moved", "already held"]),
    remedy: offerMove,
    controls: button(".quiet.when-idle", "Dismiss", dismiss),
    onEnd: () => refresh().then(onEnd),
  });
  batch.element.classList.add("card");
  return batch;
}
