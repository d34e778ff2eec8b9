// Photos that are each asked about and then looked at closely: a strip to choose from, and the chosen one in a viewer.

import * as api from "../core/api.js";
import { Batch, clearButton } from "../core/batch.js";
import { button, el, fill } from "../core/dom.js";
import { filePicture } from "./pictures.js";
import { Viewer } from "./viewer.js";

/**
 * A photo is `{ file, path }`. It gains an `answer`, which holds for the moment that it was `askedAt`. One that failed or
 * was stopped has none, so that an earlier answer is neither shown nor downloaded.
 */
export class Photos {
  items = [];
  chosen = null;
  #now;
  #strip = el("div.strip", { role: "group", "aria-label": "Your pictures" });
  #stage = el("div.stage.card", { hidden: true });

  /**
   * They follow `collection`, and are posted to `route` with the fields of `question()`. `caption(photo)` gives
   * `{ text, tone }` for one that has an answer. `onChange()` redraws `panel`, which stands beside the viewer.
   */
  constructor({ collection, doing, route, question, canAsk, tally, caption, controls, viewer, panel, onChange, onClear }) {
    Object.assign(this, { caption, onChange, viewer: new Viewer(viewer) });
    this.#now = () => JSON.stringify([collection.identity, collection.revision, question()]);
    const work = async (photo, signal) => {
      const askedAt = this.#now();
      if (askedAt !== photo.askedAt) photo.answer = canAsk() ? await api.ask(route, [photo], { file: photo.file, ...question() }, signal) : null;
      photo.askedAt = askedAt;
    };
    const clear = () => {
      this.batch.forget();
      this.items = [];
      this.choose(null);
      onClear();
    };
    const answered = (done) => tally(done.filter((photo) => photo.answer));
    const clearer = clearButton("They leave this page, with their answers and boxes. What was taught stays.", clear);
    this.batch = new Batch({ doing, work, tally: answered, controls: [controls, clearer].flat(), onChange: () => this.render() });
    fill(this.#stage, this.viewer.element, panel);
    this.element = el("div.stack", {}, this.batch.element, this.#strip, this.#stage);
    collection.onChange(() => this.askAgain());
  }

  add(photos) {
    for (const photo of photos) {
      photo.badge = el("span.badge");
      photo.tile = button(".tile", [filePicture(photo.file), photo.badge], () => this.choose(photo));
    }
    this.items = [...photos, ...this.items];
    const done = this.batch.add(photos, { first: true });
    this.choose(photos[0]);
    return done;
  }

  /** The chosen one first. Those that failed or were stopped wait for the user, and all wait while out of sight. */
  askAgain() {
    const photos = this.element.closest("section[hidden]") ? [] : this.batch.withState("done", "working").filter((photo) => this.#isStale(photo));
    if (photos.length)
      this.batch.add(
        photos.sort((a, b) => (b === this.chosen) - (a === this.chosen)),
        { first: true },
      );
    this.render();
  }

  choose(photo) {
    this.chosen = photo;
    this.viewer.draft = null;
    if (photo) this.viewer.show(photo.file);
    if (this.batch.stateOf(photo) === "waiting") this.batch.add([photo], { first: true });
    this.render();
  }

  render() {
    for (const photo of this.items) {
      if (this.batch.faultOf(photo)) photo.answer = photo.askedAt = null;
      const { text, tone } = photo.answer ? this.caption(photo) : { text: this.batch.faultOf(photo) ? "No answer" : "…", tone: "" };
      fill(photo.badge, text).className = `badge ${tone}`;
      Object.assign(photo.tile, { ariaLabel: `${photo.path}: ${text}`, ariaPressed: photo === this.chosen });
      photo.tile.classList.toggle("stale", Boolean(photo.answer) && this.#isStale(photo));
    }
    fill(
      this.#strip,
      this.items.map((photo) => photo.tile),
    ).hidden = this.items.length < 2;
    this.#stage.hidden = !this.chosen;
    this.#stage.classList.toggle("stale", Boolean(this.chosen?.answer) && this.#isStale(this.chosen));
    this.batch.render();
    this.onChange();
  }

  #isStale(photo) {
    return photo.askedAt !== this.#now();
  }
}
