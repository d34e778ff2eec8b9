// The Sort view: a pile, filed under the labels that it knows, with the rest in groups that wait for a name.

import { button, byId, draw, el, fill, keepingFocus, named } from "../core/dom.js";
import { gallery } from "../core/state.js";
import { counted, countsOf } from "../core/words.js";
import { detailsOf } from "../parts/editing.js";
import { askLabel } from "../parts/naming.js";
import { picker } from "../parts/picker.js";
import { filePicture } from "../parts/pictures.js";
import { Pile } from "../parts/pile.js";
import { teachingBatch, teachOne } from "../parts/teaching.js";

const chooser = picker("Drop a pile of pictures, or a folder of them", take, { camera: false });
const pile = new Pile({
  route: "sort",
  csvName: "sorted.csv",
  extraColumns: { group: ({ group }) => group },
  tally,
  onChange: render,
  onClear: () => chooser.querySelector("button").focus(),
});
const teaching = teachingBatch(gallery);
const list = byId("sort-groups");
let sections = new Map();
let numbered = 0;

export const hasWork = () => pile.items.length > 0;

export function take(pictures) {
  return pile.add(pictures.map((picture) => ({ ...picture, number: numbered++ })));
}

function tally(items) {
  const [known, unknown] = [items.filter(({ answer }) => answer.label !== null), items.filter(({ answer }) => answer.label === null)];
  const kinds = (some, key, noun) => counted(new Set(some.map(({ answer }) => answer[key])).size, noun);
  return [known.length && `${known.length} under ${kinds(known, "label", "label")}`, unknown.length && `${unknown.length} unknown in ${kinds(unknown, "group", "group")}`];
}

function render() {
  const answered = pile.items.filter((item) => item.answer);
  const groups = [...Map.groupBy(answered.filter(({ answer }) => answer.label === null), ({ answer }) => answer.group)].sort(([a], [b]) => a - b);
  const labelled = Map.groupBy(answered, ({ answer }) => answer.label);
  const loners = groups.filter(([, items]) => items.length === 1).flatMap(([, items]) => items);
  const wanted = [
    ...groups.filter(([, items]) => items.length > 1).map(([group, items]) => [`Group ${group}`, items, groupSection]),
    ...(loners.length ? [["Like no other", loners, plainSection]] : []),
    ...gallery.labels.filter(({ label }) => labelled.has(label)).map(({ label }) => [label, labelled.get(label), labelSection]),
  ];
  const before = sections;
  sections = new Map();
  keepingFocus(list, () => {
    for (const [title, items, build] of wanted) {
      const key = `${build.name} ${title}`;
      const section = before.get(key) ?? el("section.card.stack", { "aria-label": title, tabindex: -1 });
      draw(section, [items.map(({ number, answer }) => [number, answer.perhaps]), gallery.find(title)?.details], () => build(title, items));
      sections.set(key, section);
    }
    fill(list, [...sections.values()]).classList.toggle("stale", answered.some((item) => item.isStale));
  });
  byId("sort-learning").hidden = !pile.isLearning || !gallery.labels.length || !answered.length;
  chooser.classList.toggle("slim", pile.items.length > 0);
}

const heading = (title, items, action) =>
  el("div.heading", {}, el("h2", {}, named(title), " ", el("span.soft", {}, counted(items.length, "picture"))), action);

const tile = (item, action, attributes) => button(".tile", (item.picture ??= filePicture(item.file)), action, { "aria-label": item.path, title: item.path, ...attributes });

const tilesToName = (items) => el("div.thumbnails", {}, items.map((item) => tile(item, () => nameOne(item))));

const plainSection = (title, items) => [heading(title, items), tilesToName(items), el("p.soft", {}, "Press a picture to name it.")];

const labelSection = (label, items) => [heading(label, items), detailsOf(gallery.find(label).details), tilesToName(items)];

function groupSection(title, items) {
  const leftOut = new Set();
  const toggle = (item, index) => (tiles[index].ariaPressed = leftOut.delete(item) || !leftOut.add(item));
  const tiles = items.map((item, index) => tile(item, () => toggle(item, index), { "aria-pressed": "true" }));
  const [perhaps, votes] = [...countsOf(items.map(({ answer }) => answer.perhaps))].sort((a, b) => b[1] - a[1])[0];
  const guess = votes * 2 >= items.length ? perhaps : null;
  const name = async () => {
    const kept = items.filter((item) => !leftOut.has(item));
    if (!kept.length) throw new Error("Every picture of this group is left out. Press one to take it in again.");
    const label = await askLabel(gallery, `What ${kept.length > 1 ? `are these ${kept.length}` : "is it"}?`, "Teach it", { value: guess ?? "" });
    if (label === null) return;
    teaching.forget(teaching.withState("done"));
    await teaching.add(kept.map(({ file, path }) => ({ file, path, label })));
  };
  return [
    heading(title, items, button(".primary", "Name this group…", name, { "aria-label": `Name ${title.toLowerCase()}` })),
    el("div.thumbnails.choices", {}, tiles),
    el("p.soft", {}, guess != null && ["Perhaps ", el("b", {}, named(guess)), ". "], "Press a picture that does not belong, to leave it out."),
  ];
}

async function nameOne({ file, path, answer }) {
  const above = el("figure", {}, filePicture(file), el("figcaption", {}, named(path)));
  const label = await askLabel(gallery, "What is it?", "Teach it", { value: answer.label ?? answer.perhaps ?? "", above });
  if (label !== null) await teachOne(gallery, { file, label });
}

byId("sort-work").prepend(chooser, pile.batch.element, teaching.element);
render();
