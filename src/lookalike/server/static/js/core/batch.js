// The one way to work through many pictures: with progress, a stop, a retry, and a summary that stays.

import { confirmLoss } from "./dialogs.js";
import { button, draw, el, fill, keepingFocus, named } from "./dom.js";
import { counted } from "./words.js";

const AT_ONCE = 2; // leaves room for a single request to overtake

/** `clear()` takes a view's pictures off the page, once the user has agreed. */
export const clearButton = (consequence, clear) =>
  button(".quiet", "Clear", async () => (await confirmLoss("Clear these pictures?", consequence, "Clear")) && clear());

export class Batch {
  element = el("div.batch.stack", { tabindex: -1, hidden: true });
  /** Each item's state: "waiting", "working", "done", "failed" or "stopped". */
  #states = new Map();
  #failed = new Map();
  #queue = new Set();
  #atWork = new Set();
  #stopper = new AbortController();
  #finished = 0;
  #idle = [];
  #status = el("p", { role: "status" });
  #bar = el("progress", { "aria-label": "Progress" });
  #stop = button("", "Stop", () => void this.stop());
  #retry = button("", "", () => (this.resume ? this.resume() : this.add(this.#retriable())));
  #failures = el("ul.failures");
  #notes = el("ul.failures.notes");

  /**
   * `work(item, signal)` handles one item, which has a `file`. `tally(done)` gives phrases such as "3 passed".
   * `remedy(item, error)` may give a button for a failure, and `notesOn(item)` warnings about a success. `controls` stand
   * beside the summary, and `onChange` hears of every step. `resume` takes the place of queueing unfinished items again.
   */
  constructor({ doing, work, tally, remedy, notesOn = () => [], controls = [], onChange, resume }) {
    Object.assign(this, { doing, work, tally, remedy, notesOn, onChange, resume });
    const heading = el("div.heading", {}, this.#status, el("div.buttons", {}, this.#stop, this.#retry, controls));
    fill(this.element, heading, this.#bar, this.#failures, this.#notes);
  }

  get isRunning() {
    return this.#atWork.size > 0;
  }

  stateOf(item) {
    return this.#states.get(item);
  }

  errorOf(item) {
    return this.#failed.get(item)?.error;
  }

  /** Why an item has no outcome, if it has none. */
  faultOf(item) {
    return { failed: this.errorOf(item)?.message, stopped: "It was stopped before its turn." }[this.stateOf(item)];
  }

  withState(...states) {
    return [...this.#states].filter(([, state]) => states.includes(state)).map(([item]) => item);
  }

  /** Queues items, new or done before. Resolves when no work is left. */
  add(items, { first = false } = {}) {
    if (!this.isRunning) this.#finished = 0;
    if (this.#stopper.signal.aborted) this.#stopper = new AbortController();
    for (const item of items) this.#states.set(item, "waiting");
    this.#queue = new Set(first ? [...items, ...this.#queue] : [...this.#queue, ...items]);
    this.#advance();
    return this.#whenIdle();
  }

  /** Requests under way finish first, so that the summary is true. */
  stop() {
    for (const item of this.#queue) this.#states.set(item, "stopped");
    this.#queue.clear();
    this.#stopper.abort();
    this.#advance();
    return this.#whenIdle();
  }

  forget(items = [...this.#states.keys()]) {
    for (const item of items) for (const holder of [this.#states, this.#failed, this.#queue]) holder.delete(item);
    this.render();
  }

  render() {
    const [failed, stopped, left] = [this.withState("failed"), this.withState("stopped"), this.#queue.size + this.#atWork.size];
    const progress = this.#stopper.signal.aborted ? "Stopping…" : `${this.doing} ${this.#finished + 1} of ${this.#finished + left}…`;
    const phrases = [
      ...this.tally(this.withState("done")),
      failed.length && `${counted(failed.length, "picture")} left out`,
      stopped.length && `stopped with ${stopped.length} to go`,
    ].filter(Boolean);
    const summary = phrases.length ? `${phrases.join(", ")}.`.replace(/^./, (letter) => letter.toUpperCase()) : "";
    keepingFocus(this.element, () => {
      this.element.hidden = !this.#states.size;
      this.element.classList.toggle("running", this.isRunning);
      this.#status.textContent = this.isRunning ? `${progress} ${summary}` : summary;
      this.#status.ariaBusy = this.isRunning; // or a screen reader would read out every step
      this.#bar.hidden = this.#stop.hidden = !this.isRunning;
      if (this.#finished) this.#bar.value = this.#finished / (this.#finished + left);
      else this.#bar.removeAttribute("value");
      this.#retry.hidden = this.isRunning || !this.#retriable().length;
      this.#retry.textContent = stopped.length ? "Go on" : "Try again";
      fill(
        this.#failures,
        failed.map((item) => this.#failed.get(item).row),
      ).hidden = !failed.length;
      const notes = [...new Set(this.withState("done").flatMap(this.notesOn))];
      draw(this.#notes, notes, () => notes.map((note) => el("li", {}, note)));
      this.#notes.hidden = !notes.length;
    });
  }

  #whenIdle() {
    return new Promise((resolve) => (this.isRunning ? this.#idle.push(resolve) : resolve()));
  }

  #retriable() {
    return this.withState("stopped", "failed").filter((item) => this.stateOf(item) === "stopped" || !this.errorOf(item).isLasting);
  }

  #advance() {
    for (const item of this.#queue) {
      if (this.#atWork.size >= AT_ONCE) break;
      if (!this.#atWork.has(item)) this.#run(item);
    }
    this.render();
    this.onChange?.();
  }

  async #run(item) {
    const { signal } = this.#stopper;
    this.#queue.delete(item);
    this.#atWork.add(item);
    this.#states.set(item, "working");
    let outcome = "done";
    try {
      await this.work(item, signal);
    } catch (error) {
      outcome = error === signal.reason ? "stopped" : "failed";
      this.#failed.set(item, { error, row: this.#describe(item, error) });
    }
    if (this.stateOf(item) === "working") this.#states.set(item, outcome); // unless forgotten, or queued again
    this.#atWork.delete(item);
    this.#finished++;
    this.#advance();
    if (!this.isRunning) for (const resolve of this.#idle.splice(0)) resolve();
  }

  #describe(item, error) {
    const reason = error.message.replace(`${item.file.name} `, "It ");
    return el("li", {}, el("span", {}, el("b", {}, named(item.path ?? item.file.name)), ": ", reason), this.remedy?.(item, error));
  }
}
