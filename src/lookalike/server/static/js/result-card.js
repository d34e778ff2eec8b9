// One picture's answer, with the buttons that confirm or correct it.

import * as api from "./api.js";
import { boxEditor } from "./box-editor.js";
import { askLabel, openDialog } from "./dialogs.js";
import { button, el, fill, named } from "./dom.js";
import { refreshLabels } from "./labels.js";
import { boxField, examplePicture, picture, previewOf } from "./pictures.js";
import { showWhy } from "./why.js";
import { chance, sureness } from "./words.js";

export class ResultCard {
  box = null;
  isRough = false;
  /** "waiting", "recognised", "unknown", "taught" or "failed". */
  state = "waiting";
  #image = picture(null, "");
  #verdict = el("div.stack", {}, el("p.soft", {}, "Looking…"));
  #actions = el("div.buttons");

  constructor(file, onChange) {
    Object.assign(this, { file, onChange });
    const figure = el("figure", {}, this.#image, el("figcaption", { title: file.name }, named(file.name)));
    this.element = el("article.card.result", { "aria-label": file.name, tabindex: -1 }, figure, this.#verdict, this.#actions);
  }

  async recognise() {
    const { file, box } = this;
    try {
      const [result, src] = await Promise.all([api.post("recognize", { file, box: boxField(box) }), previewOf(file, box)]);
      this.release();
      this.#image.src = this.src = src;
      this.#image.alt = "Your picture";
      this.#showResult(result);
    } catch (error) {
      const retry = error.status !== 422 && button("", "Try again", () => this.recognise());
      this.#show("failed", el("p.bad", {}, error.message), retry);
    }
  }

  release() {
    if (this.src) URL.revokeObjectURL(this.src);
  }

  #show(state, verdict, actions) {
    const hadFocus = this.element.contains(document.activeElement);
    this.state = state;
    fill(this.#verdict, verdict);
    fill(this.#actions, actions);
    if (hadFocus) this.element.focus({ preventScroll: true });
    this.onChange();
  }

  #showResult({ label, confidence, candidates, rough }) {
    this.isRough = rough;
    const isUnknown = label === null;
    const { words, tone } = sureness(confidence);
    const verdict = isUnknown
      ? [el("h2.unknown", {}, "Unknown"), el("p.soft", {}, "Not close enough to any example.")]
      : [
          el("h2", {}, named(label)),
          el("p.soft", {}, el(`span.badge.${tone}`, {}, words), ` ${chance(confidence)} chance`),
        ];
    const closest = el("div.candidates", {}, candidates.map((candidate) => this.#candidate(candidate)));
    this.#show(
      isUnknown ? "unknown" : "recognised",
      [...verdict, el("p.soft", {}, "Closest examples"), closest],
      [
        !isUnknown && button(".primary", "Confirm", () => this.#teach(label)),
        button(isUnknown ? ".primary" : "", isUnknown ? "Name it…" : "Other…", () => this.#name()),
        button(".quiet", "Why?", () => showWhy(this, candidates[0].example)),
        button(".quiet", "Crop…", () => this.#crop()),
      ],
    );
  }

  #candidate({ label, example }) {
    const described = (purpose) => ({ title: purpose, "aria-label": purpose });
    return el(
      "div",
      {},
      button(".tile", examplePicture(example), () => showWhy(this, example), described(`What it shares with ${label}`)),
      button(".name", named(label), () => this.#teach(label), described(`Teach it as ${label}`)),
    );
  }

  async #name() {
    const label = await askLabel("What is it?", "Teach it");
    if (label !== null) await this.#teach(label);
  }

  async #teach(label) {
    const [example] = (await api.post("examples", { label, file: this.file, box: boxField(this.box) })).examples;
    const undo = async () => {
      await api.remove(`examples/${example.id}`);
      await Promise.all([refreshLabels(), this.recognise()]);
    };
    const outcome = example ? "Taught. The next answer will use it." : "It already has this example.";
    const verdict = [el("h2", {}, named(example?.label ?? label)), el("p.taught", { role: "status" }, outcome)];
    this.#show("taught", verdict, example && button("", "Undo", undo));
    await refreshLabels();
  }

  async #crop() {
    const [draft, src] = [{ box: this.box }, await previewOf(this.file)];
    const isAccepted = await openDialog("Mark the part that matters", boxEditor(src, draft), { accept: "Recognise", wide: true });
    URL.revokeObjectURL(src);
    if (!isAccepted) return;
    this.box = draft.box;
    await this.recognise();
  }
}
