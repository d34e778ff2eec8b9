// Storing pictures as examples, singly or in a batch. A picture is `{ file, box, label }`.

import { Batch } from "../core/batch.js";
import { button, named } from "../core/dom.js";
import { asOneEdit, change, edit, undo } from "../core/edits.js";
import { refresh } from "../core/state.js";
import { tallyOf } from "../core/words.js";
import { boxField } from "./pictures.js";

const MOST_NAMED = 3; // labels in a summary

/**
 * Teaches one picture in place of whatever it contradicts, and of the example that it `replaces`. With no label, it is
 * a counterexample. Resolves to the `id` that is then watched, and the `edit`.
 */
export async function correct(collection, { file, box, label, replaces }) {
  const made = await edit(collection, "POST", "corrections", { form: { file, box: boxField(box), label, replaces } });
  return { id: collection.watch(made.answer.example), edit: made.edit };
}

/** As `correct`, for a label that was offered. It may have been merged or removed since, and teaching would bring it back. */
export async function confirmLabel(collection, picture) {
  await refresh();
  if (!collection.find(picture.label)) throw new Error(`The label “${picture.label}” has just been renamed or removed, so nothing was taught.`);
  return correct(collection, picture);
}

/** All that it stores, until its summary is dismissed, is one edit. `onStored(picture)` hears of each that is now held. */
export class Teaching extends Batch {
  #headers = asOneEdit();
  #edit = null;

  constructor(collection, { onStored, onChange, resume } = {}) {
    const undoButton = button(".when-idle", "Undo", async () => (await undo(collection, this.#edit)) && this.dismiss(), { hidden: true });
    const move = (picture) => this.add([Object.assign(picture, { isToMove: true })]);
    super({
      doing: "Teaching",
      work: async (picture, signal) => {
        picture.outcome = await this.#store(collection, picture, signal);
        onStored?.(picture);
      },
      tally: (done) => {
        undoButton.hidden = !this.#edit;
        const isFew = new Set(done.map(({ outcome }) => outcome.label)).size <= MOST_NAMED;
        return tallyOf(done.map(({ outcome: { verb, label } }) => (isFew ? `${verb} “${label}”` : verb.replace(/ \w+$/, ""))));
      },
      notesOn: ({ outcome }) => outcome.answer.warnings,
      remedy: (picture, { held }) => held && button("", ["Move it from ", named(held.label)], () => move(picture)),
      controls: [undoButton, button(".quiet.when-idle", "Dismiss", () => this.dismiss())],
      onChange: () => (this.isRunning ? onChange?.() : refresh().then(onChange)),
      resume,
    });
    this.element.classList.add("card");
    let { epoch } = collection;
    collection.onChange(() => {
      if (epoch !== collection.epoch && !this.isRunning) this.dismiss("done"); // what it counts may have been removed
      ({ epoch } = collection);
    });
  }

  dismiss(...states) {
    [this.#headers, this.#edit] = [asOneEdit(), null];
    this.forget(states.length ? this.withState(...states) : undefined);
  }

  async #store(collection, { file, box, label, isToMove }, signal) {
    try {
      const options = { form: { file, box: boxField(box), label }, headers: this.#headers, signal };
      const made = await change(collection, "POST", isToMove ? "corrections" : "examples", options);
      this.#edit = made.edit ?? this.#edit;
      return { label, verb: isToMove ? "moved to" : made.answer.added ? "taught as" : "already held as", answer: made.answer };
    } catch (error) {
      error.held = error.answer?.held?.[0];
      if (error.held) error.message = `It is already an example of “${error.held.label}”.`;
      throw error;
    }
  }
}
