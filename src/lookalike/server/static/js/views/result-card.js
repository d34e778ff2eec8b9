// One picture's answer, with the buttons that confirm or correct it.

import { openDialog } from "../core/dialogs.js";
import { button, draw, el, fill, named } from "../core/dom.js";
import { undo } from "../core/edits.js";
import { gallery } from "../core/state.js";
import { chance, sureness } from "../core/words.js";
import { detailsOf } from "../parts/details.js";
import { askLabel } from "../parts/naming.js";
import { examplePicture, filePicture } from "../parts/pictures.js";
import { confirmLabel, correct } from "../parts/teaching.js";
import { Viewer } from "../parts/viewer.js";
import { showWhy } from "../parts/why.js";

/** The label under which the gallery now holds what was taught from an item's card, if it does. */
export const taughtAs = ({ taught }) => gallery.example(taught?.id)?.label;

export class ResultCard {
  #figure = el("figure");

  constructor(item, answers) {
    Object.assign(this, { item, answers });
    this.element = el("article.card.result", { "aria-label": item.file.name, tabindex: -1 });
    this.#showPicture();
  }

  render() {
    const { item, answers } = this;
    const [{ answer }, taught, waiting] = [item, taughtAs(item), answers.faultOf(item) ? "No answer." : "Looking…"];
    const facts = answer && [answer.label, answer.perhaps, chance(answer.confidence), answer.candidates.map(({ example, details }) => [example, details])];
    this.element.classList.toggle("stale", Boolean(answer && answers.isStale(item) && !taught));
    draw(this.element, [taught ? [taught, item.taught] : (facts ?? waiting), gallery.epoch], () => {
      const [verdict, actions] = taught ? this.#taught(taught) : answer ? this.#answered(answer) : [el("p.soft", {}, waiting), []];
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
    const closest = el(
      "div.candidates",
      { role: "group", "aria-label": "Closest examples" },
      candidates.map((each) => this.#candidate(each)),
    );
    return [
      [...verdict, detailsOf(gallery.find(label)?.details), closest],
      [
        label !== null && button(".primary", "Confirm", () => this.#teach(confirmLabel, label)),
        button(label === null ? ".primary" : "", label === null ? "Name it…" : "Other…", () => this.#name()),
        !gallery.biometric && button(".quiet", "Why?", () => showWhy(this.item, candidates[0].example)),
        button(".quiet", "Crop…", () => this.#crop()),
      ],
    ];
  }

  #taught(label) {
    const { edit, label: first } = this.item.taught;
    const actions = [edit && label === first && button("", "Undo", () => undo(gallery, edit)), button(".quiet", "Other…", () => this.#name())];
    return [[el("h2", {}, named(label)), el("p.taught", { role: "status" }, "Taught. The next answer will use it.")], actions];
  }

  #candidate({ label, example }) {
    const described = (purpose) => ({ title: purpose, "aria-label": purpose });
    return [
      button(".tile", examplePicture(gallery, example), () => showWhy(this.item, example), described(`What it shares with ${label}`)),
      button(".name", named(label), () => this.#teach(confirmLabel, label), described(`Teach it as ${label}`)),
    ];
  }

  #name() {
    return askLabel(gallery, "What is it?", "Teach it", (label) => this.#teach(correct, label), { value: this.item.answer?.perhaps ?? "" });
  }

  async #teach(store, label) {
    this.item.taught = { label, ...(await store(gallery, { ...this.item, label })) };
    this.render();
    this.answers.batch.render();
  }

  async #crop() {
    const viewer = new Viewer({ purpose: "Without a box, it looks at the whole picture." });
    viewer.draft = this.item.box ?? null;
    viewer.show(this.item.file);
    if (!(await openDialog("Mark the part that matters", viewer.element, { accept: "Recognise", wide: true }))) return;
    this.item.box = viewer.draft;
    this.#showPicture();
    await this.answers.reread([Object.assign(this.item, { wasAnswered: false, taught: null })]);
  }
}
