// Browsing the labels and examples of a gallery or an inspector. Only what is on the screen is fetched.

import * as api from "../core/api.js";
import { button, draw, el, fill, keepingFocus, named, newestOnly } from "../core/dom.js";
import { counted, wordsOf } from "../core/words.js";
import { detailsOf, editDetails } from "./details.js";
import { removeLabel, rename, showExample } from "./editing.js";
import { examplePicture } from "./pictures.js";

const LABELS_A_PAGE = 40;
const FIRST_EXAMPLES = 13;
const MORE_EXAMPLES = 98;

/** `isFixed(label)` says that a label cannot be renamed or described. */
export function labelList(collection, { isFixed = () => false } = {}) {
  const filter = el("input.filter", { type: "search", placeholder: "Find a label", "aria-label": "Find a label", oninput: render });
  const list = el("div.label-list", { tabindex: -1 });
  const more = button("", "Show more labels", () => {
    shown += LABELS_A_PAGE;
    render();
  });
  let [shown, rows] = [LABELS_A_PAGE, new Map()];

  function render() {
    const wanted = wordsOf(filter.value);
    const found = collection.labels.filter(({ label, details }) => {
      const text = wanted.length && wordsOf([label, ...Object.values(details)].join(" ")).join("");
      return wanted.every((word) => text.includes(word));
    });
    const before = rows;
    rows = new Map(found.slice(0, shown).map(({ label }) => [label, before.get(label) ?? new Row(collection, label, isFixed(label))]));
    for (const [label, row] of before) if (!rows.has(label)) row.observer.disconnect();
    more.hidden = found.length <= shown;
    keepingFocus(list, () => {
      for (const row of rows.values()) row.update();
      fill(list, rows.size ? [...rows.values()].map((row) => row.element) : el("p.soft", {}, "No label matches that."));
    });
  }

  collection.onChange(render);
  return el("div", {}, el("div.heading", {}, el("h2", {}, "What it knows"), filter), list, more);
}

class Row {
  #heading = el("div.stack", { tabindex: -1 });
  #tiles = el("div.thumbnails", { tabindex: -1 });
  #limit = FIRST_EXAMPLES;
  #isVisible = false;
  #loaded = null;
  #fetch = newestOnly((query) => api.get(`${this.collection.prefix}examples`, query));

  constructor(collection, label, isFixed) {
    Object.assign(this, { collection, label, isFixed });
    this.element = el("article.card.stack", { "aria-label": label }, this.#heading, this.#tiles);
    const onSight = (entries) => (this.#isVisible = entries.at(-1).isIntersecting) && this.#load();
    this.observer = new IntersectionObserver(onSight, { rootMargin: "400px" });
    this.observer.observe(this.element);
  }

  update() {
    const { collection, label } = this;
    const { examples, details } = collection.find(label);
    const action = (verb, act) => button(".quiet", verb, () => act(collection, label), { "aria-label": `${verb} ${label}` });
    const title = el("h3", {}, named(label), " ", el("span.soft", {}, counted(examples, "example")));
    const actions = [!this.isFixed && [action("Describe", editDetails), action("Rename", rename)], action("Remove", removeLabel)];
    draw(this.#heading, [examples, details], () => [el("div.heading", {}, title, el("div", {}, actions)), detailsOf(details)]);
    if (this.#isVisible) this.#load();
  }

  async #load() {
    const { collection, label } = this;
    const wanted = [collection.epoch, collection.revision, this.#limit].join();
    if (wanted === this.#loaded) return;
    this.#loaded = wanted;
    const examples = await this.#fetch({ label, limit: this.#limit }).catch(() => null);
    if (!examples) return (this.#loaded = null); // the state will say what happened
    const tile = (example) =>
      button(".tile", examplePicture(collection, example), () => showExample(collection, example), { "aria-label": `Example ${example.id} of ${label}` });
    const showMore = async () => {
      this.#limit += MORE_EXAMPLES;
      await this.#load();
      this.#tiles.children[examples.length]?.focus();
    };
    const hidden = collection.find(label)?.examples - examples.length;
    draw(this.#tiles, [collection.epoch, examples, hidden], () => [examples.map(tile), hidden > 0 && button(".tile", `${hidden} more`, showMore)]);
  }
}
