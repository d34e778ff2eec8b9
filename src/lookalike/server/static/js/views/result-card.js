// One picture's answer, with the buttons that confirm or correct it.

import { openDialog } from "../core/dialogs.js";
import { button, draw, el, fill, named } from "../core/dom.js";
import { gallery, refresh } from "../core/state.js";
import { chance, sureness } from "../core/words.js";
import { detailsOf } from "../parts/editing.js";
import { askLabel } from "../parts/naming.js";
import { examplePicture, filePicture } from "../parts/pictures.js";
import { detailsIn } from "../parts/pile.js";
import { teachOne } from "../parts/teaching.js";
import { Viewer } from "../parts/viewer.js";
import { showWhy } from "../parts/why.js";

const OUTCOMES = { taught: "Taught. The next answer will use it.", moved: "Moved here.", "already held": "It already has this example." };

export class ResultCard {
  #figure = el("figure");

  constructor(item, pile) {
    Object.assign(this, { item, pile });
    this.element = el("article.card.result", { "aria-label": item.file.name, tabindex: -1 });
    this.#showPicture();
  }

  render() {
    const { item } = this;
    if (item.taught && !gallery.find(item.taught.label)) item.taught = null; // renamed, merged or removed since
    const { answer, taught } = item;
    const facts = taught ?? (answer && [answer.label, answer.perhaps, chance(answer.confidence), answer.candidates.map(({ example }) => example)]);
    this.element.classList.toggle("stale", Boolean(answer && item.isStale && !taught));
    draw(this.element, [facts, detailsIn(answer), gallery.epoch], () => {
      const [verdict, actions] = taught ? this.#taught(taught) : answer ? this.#answered(answer) : [el("p.soft", {}, "Looking…"), []];
      return [this.#figure, el("div.stack", {}, verdict), el("div.buttons", {}, actions)];
    });
  }

  #showPicture() {
    const { file, box, path } = this.item;
    fill(this.#figure, filePicture(file, box), el("figcaption", { title: path }, named(file.name)));
  }

  #answered(answer) {
    const { label, perhaps, confidence, candidates } = answer;
    const { words, tone } = sureness(confidence);
    const doubt = perhaps == null ? "Not close enough to any example." : ["Perhaps ", el("b", {}, named(perhaps)), "."];
    const verdict =
      label === null
        ? [el("h2.unknown", {}, "Unknown"), el("p.soft", {}, doubt)]
        : [el("h2", {}, named(label)), el("p.soft", {}, el(`span.badge.${tone}`, {}, words), ` ${chance(confidence)} chance`)];
    const closest = el("div.candidates", { role: "group", "aria-label": "Closest examples" }, candidates.map((each) => this.#candidate(each)));
    return [
      [...verdict, detailsOf(detailsIn(answer)), closest],
      [
        label !== null && button(".primary", "Confirm", () => this.#teachKnown(label)),
        button(label === null ? ".primary" : "", label === null ? "Name it…" : "Other…", () => this.#name()),
        button(".quiet", "Why?", () => showWhy(this.item, candidates[0].example)),
        button(".quiet", "Crop…", () => this.#crop()),
      ],
    ];
  }

  #taught({ label, outcome, undo }) {
    const undoIt = async () => {
      await undo();
      this.item.taught = null;
      await refresh();
    };
    return [[el("h2", {}, named(label)), el("p.taught", { role: "status" }, OUTCOMES[outcome])], undo ? button("", "Undo", undoIt) : []];
  }

  #candidate({ label, example }) {
    const described = (purpose) => ({ title: purpose, "aria-label": purpose });
    return [
      button(".tile", examplePicture(gallery, example), () => showWhy(this.item, example), described(`What it shares with ${label}`)),
      button(".name", named(label), () => this.#teachKnown(label), described(`Teach it as ${label}`)),
    ];
  }

  /** The label may have been merged or removed a moment ago, and teaching it would bring it back. */
  async #teachKnown(label) {
    await refresh();
    if (!gallery.find(label)) throw new Error(`The label “${label}” has just been renamed or removed, so nothing was taught.`);
    await this.#teach(label);
  }

  async #name() {
    const label = await askLabel(gallery, "What is it?", "Teach it", { value: this.item.answer.perhaps ?? "" });
    if (label !== null) await this.#teach(label);
  }

  async #teach(label) {
    const stored = await teachOne(gallery, { ...this.item, label });
    this.item.taught = stored && { ...stored, label };
    this.render();
    this.pile.batch.render();
  }

  async #crop() {
    const viewer = new Viewer({ purpose: "Without a box, it looks at the whole picture." });
    viewer.draft = this.item.box ?? null;
    viewer.show(this.item.file);
    if (!(await openDialog("Mark the part that matters", viewer.element, { accept: "Recognise", wide: true }))) return;
    this.item.box = viewer.draft;
    this.#showPicture();
    await this.pile.reread([this.item]);
  }
}
