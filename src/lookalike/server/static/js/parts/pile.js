// Pictures whose answers follow the gallery. Each is uploaded once, and from then on asked about by its vector.

import * as api from "../core/api.js";
import { Batch } from "../core/batch.js";
import { downloadCsv } from "../core/downloads.js";
import { button } from "../core/dom.js";
import { gallery } from "../core/state.js";
import { counted } from "../core/words.js";
import { complain } from "./messages.js";
import { boxField } from "./pictures.js";

const MOST_PICTURES = 10_000; // as the server's MAX_VECTORS
const FEWEST_TO_LEARN_FROM = 10;

/** An item is `{ file, path, box }`. It gains an `answer`, and `isStale` while that is being asked again. */
export class Pile {
  items = [];
  #isAsking = false;
  #isAllStale = false;

  /** `route` takes vectors. With `asItGoes`, pictures get a first answer before the last has been read. */
  constructor({ route, asItGoes, needsLabels, tally, onChange, onClear, csvName, extraColumns = {} }) {
    Object.assign(this, { route, asItGoes, needsLabels, onChange, extraColumns });
    const clear = () => {
      this.remove(this.items);
      onClear();
    };
    this.batch = new Batch({
      doing: "Reading",
      work: (item, signal) => this.#read(item, signal),
      tally: (done) => {
        const answered = done.filter((item) => item.answer);
        return answered.length || !done.length ? tally(answered) : [`${counted(done.length, "picture")} read`];
      },
      controls: [button(".when-idle", "Download CSV", () => downloadCsv(csvName, this.#table())), button(".quiet", "Clear", clear)],
      onEnd: () => this.#askAll(),
    });
    gallery.onChange(() => {
      const outdated = this.items.filter((item) => item.vector && item.model !== gallery.model);
      if (outdated.length) this.reread(outdated);
      this.#askAll();
    });
  }

  get isLearning() {
    return this.items.filter((item) => item.vector).length >= FEWEST_TO_LEARN_FROM;
  }

  add(items) {
    if (this.items.length + items.length > MOST_PICTURES) throw new Error(`The page takes ${counted(MOST_PICTURES, "picture")} at a time. Clear it, or give fewer.`);
    this.items = [...items, ...this.items];
    this.onChange();
    return this.batch.add(items);
  }

  reread(items) {
    for (const item of items) Object.assign(item, { vector: null, isStale: true });
    return this.batch.add(items, { first: true });
  }

  remove(items) {
    const gone = new Set(items);
    this.items = this.items.filter((item) => !gone.has(item));
    this.batch.forget(items);
    this.onChange();
  }

  async #read(item, signal) {
    const { model } = gallery;
    const vector = await api.postForFile("embed", { file: item.file, box: boxField(item.box) }, { signal });
    Object.assign(item, { vector, model, isStale: true });
    if (this.asItGoes) this.#ask();
  }

  #askAll() {
    this.#isAllStale = true;
    for (const item of this.items) item.isStale = true;
    this.onChange();
    return this.#ask();
  }

  /** One request at a time. Whatever goes stale meanwhile is asked next. */
  async #ask() {
    if (this.#isAsking) return;
    this.#isAsking = true;
    try {
      while (await this.#askOnce());
    } catch (error) {
      if (error.code !== "empty_gallery") complain(error);
    } finally {
      this.#isAsking = false;
    }
  }

  async #askOnce() {
    const isWhole = !this.batch.isRunning;
    const items = this.items.filter((item) => item.vector && (isWhole ? this.#isAllStale : this.asItGoes && item.isStale));
    if (!items.length || (this.needsLabels && !gallery.labels.length)) return false;
    this.#isAllStale &&= !isWhole;
    const [{ revision }, vectors] = [gallery, items.map((item) => item.vector)];
    const answers = await api.post(this.route, { vectors: new Blob(vectors), adapt: isWhole && this.isLearning });
    if (revision !== gallery.revision) return true;
    items.forEach((item, row) => item.vector === vectors[row] && Object.assign(item, { answer: answers[row], isStale: false }));
    this.batch.render();
    this.onChange();
    return true;
  }

  /** Every picture has a row, so that none goes missing unnoticed. */
  #table() {
    const names = [...new Set(this.items.flatMap(({ answer }) => Object.keys(detailsIn(answer))))];
    const row = (item) => {
      const { label, perhaps, confidence } = item.answer ?? {};
      const extras = Object.values(this.extraColumns).map((read) => item.answer && read(item.answer));
      return [item.path, label, perhaps, confidence, ...extras, ...names.map((name) => detailsIn(item.answer)[name]), this.batch.faultOf(item)];
    };
    return [["path", "label", "perhaps", "confidence", ...Object.keys(this.extraColumns), ...names, "error"], ...this.items.map(row)];
  }
}

export const detailsIn = (answer) => ({ __proto__: null, ...(answer?.label != null && gallery.find(answer.label)?.details) });
