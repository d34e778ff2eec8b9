// Pictures whose answers follow the gallery. Each is uploaded once, and from then on asked about by its vector.

import * as api from "../core/api.js";
import { Batch, clearButton } from "../core/batch.js";
import { downloadCsv } from "../core/downloads.js";
import { button, el, fill } from "../core/dom.js";
import { gallery } from "../core/state.js";
import { counted } from "../core/words.js";
import { boxField, bytesOf } from "./pictures.js";

const MOST_PICTURES = 10_000; // as the server's MAX_VECTORS

/** An item is `{ file, path, box }`. It gains an `answer`, which holds for the revision that it was `askedAt`. */
export class Answers {
  items = [];
  notice = el("div.notice.heading", { role: "alert", hidden: true });
  #isAsking = false;
  #fault = null;

  /** With `isSorting`, the pictures are also grouped, so all wait for the last. `columnsOf(item)` gives its cells in the CSV. */
  constructor({ isSorting = false, tally, columnsOf, onChange, onClear, remedy, controls = [] }) {
    Object.assign(this, { isSorting, columnsOf, onChange });
    const clear = () => {
      this.items = [];
      this.batch.forget();
      this.#ask();
      onClear();
    };
    this.batch = new Batch({
      doing: "Reading",
      work: (item, signal) => this.#read(item, signal),
      tally: (done) => {
        const answered = done.filter((item) => item.answer);
        return answered.length || !done.length ? tally(answered) : [`${counted(done.length, "picture")} read`];
      },
      remedy,
      controls: [
        ...controls,
        button(".when-idle", "Download CSV", () => downloadCsv(isSorting ? "sorted.csv" : "recognised.csv", this.#table())),
        clearButton("They leave this page, with their answers. What was taught stays.", clear),
      ],
      onChange: () => this.#ask(),
    });
    gallery.onChange(() => {
      const outdated = this.items.filter((item) => item.vector && item.model && item.model !== gallery.model);
      return outdated.length ? this.reread(outdated) : this.#ask();
    });
  }

  add(items) {
    if (this.items.length + items.length > MOST_PICTURES)
      throw new Error(`The page takes ${counted(MOST_PICTURES, "picture")} at a time. Clear it, or give fewer.`);
    this.items = [...items, ...this.items];
    return this.batch.add(items);
  }

  reread(items) {
    for (const item of items) Object.assign(item, { vector: null, answer: null, askedAt: null });
    return this.batch.add(items, { first: true });
  }

  isStale(item) {
    return item.askedAt !== gallery.revision;
  }

  /** Why an item has no answer, if none is on its way. */
  faultOf(item) {
    return this.batch.faultOf(item) ?? (item.answer ? null : this.#fault?.message);
  }

  async #read(item, signal) {
    const [{ model, revision }, fields] = [gallery, { file: item.file, box: boxField(item.box) }];
    if (this.isSorting) return Object.assign(item, { model, vector: await api.postForFile("embed", fields, { signal }) });
    const { vector, ...answer } = await api.ask("recognize", [item], { ...fields, vector: true }, signal);
    return Object.assign(item, { model, vector: bytesOf(vector), answer, askedAt: revision });
  }

  /** One request at a time. Whatever goes stale meanwhile is asked next. */
  async #ask() {
    if (this.#isAsking) return this.onChange();
    this.#isAsking = true;
    this.#fault = null;
    this.#show();
    while (!this.#fault && this.#wanting().length) {
      await this.#askAbout(this.#wanting());
      this.#show();
    }
    this.#isAsking = false;
  }

  /** If it fails, their earlier answers go, since those may no longer be true. */
  async #askAbout(items) {
    const [{ revision }, vectors] = [gallery, items.map((item) => item.vector)];
    let answers = [];
    try {
      answers = await api.ask(this.isSorting ? "sort" : "recognize-many", items, { vectors: new Blob(vectors) });
    } catch (error) {
      this.#fault = error;
    }
    items.forEach((item, row) => item.vector === vectors[row] && Object.assign(item, { answer: answers[row], askedAt: answers[row] && revision }));
  }

  #wanting() {
    const read = this.items.filter((item) => item.vector).sort((a, b) => !a.wasAnswered - !b.wasAnswered);
    const stale = read.filter((item) => this.isStale(item));
    return !this.isSorting ? stale : stale.length && !this.batch.isRunning ? read : [];
  }

  #show() {
    const retry = () => [el("span", {}, `Some pictures have no answer. ${this.#fault.message}`), button("", "Try again", () => this.#ask())];
    fill(this.notice, this.#fault ? retry() : []).hidden = !this.#fault;
    this.batch.render();
    this.onChange();
  }

  /** Every picture has a row, so that none goes missing unnoticed. */
  #table() {
    const rows = this.items.map((item) => ({ path: item.path, ...this.columnsOf(item) }));
    const details = rows.map(({ label }) => new Map(Object.entries(gallery.find(label)?.details ?? {})));
    const names = [...new Set(details.flatMap((each) => [...each.keys()]))];
    const cells = (row, index) => [...Object.values(row), ...names.map((name) => details[index].get(name)), this.faultOf(this.items[index])];
    return [[...Object.keys(rows[0]), ...names, "error"], ...rows.map(cells)];
  }
}
