// The Sort view: pictures, filed under the labels that it knows, with the rest in groups that wait for a name.

import { button, byId, draw, el, fill, keepingFocus, named } from "../core/dom.js";
import { gallery } from "../core/state.js";
import { counted, countsOf } from "../core/words.js";
import { Answers } from "../parts/answers.js";
import { detailsOf } from "../parts/details.js";
import { askLabel } from "../parts/naming.js";
import { picker } from "../parts/picker.js";
import { filePicture } from "../parts/pictures.js";
import { correct, Teaching } from "../parts/teaching.js";
import { offerFind } from "./find.js";

const chooser = picker("mixed pictures, or a folder of them", take, { camera: false });
const answers = new Answers({
  isSorting: true,
  columnsOf: (item) => ({
    label: labelOf(item),
    perhaps: item.answer?.perhaps,
    confidence: item.answer?.confidence,
    group: isLeftOut(item) ? null : item.answer?.group,
  }),
  tally,
  remedy: offerFind,
  onChange: render,
  onClear: () => chooser.querySelector("button").focus(),
});
const teaching = new Teaching(gallery, { onStored });
const list = byId("sort-groups");
let sections = new Map();
let numbered = 0;

export const hasWork = () => answers.items.length > 0;

export function take(pictures) {
  return answers.add(pictures.map((picture) => ({ ...picture, number: numbered++ })));
}

/** One of a named group's examples stands for its label, which may be renamed. */
function onStored({ outcome, group }) {
  const example = outcome.answer.example ?? outcome.answer.examples[0];
  if (example) group.example ??= gallery.watch(example);
}

/** A picture that was left out of a group looks like it, yet must not go under its label. It waits until it is named. */
function isLeftOut({ leftOutOf, taught, answer }) {
  const label = gallery.example(leftOutOf?.example)?.label;
  return label !== undefined && !gallery.example(taught?.id) && [label, null].includes(answer?.label);
}

const labelOf = (item) => (isLeftOut(item) ? null : item.answer?.label);

function tally(all) {
  const items = all.filter((item) => !isLeftOut(item));
  const [known, unknown] = [items.filter(({ answer }) => answer.label !== null), items.filter(({ answer }) => answer.label === null)];
  const kinds = (some, key, noun) => counted(new Set(some.map(({ answer }) => answer[key])).size, noun);
  return [
    known.length && `${known.length} under ${kinds(known, "label", "label")}`,
    unknown.length && `${unknown.length} unknown in ${kinds(unknown, "group", "group")}`,
    all.length > items.length && `${all.length - items.length} still to sort`,
  ];
}

function render() {
  const [answered, leftOut] = [answers.items.filter((item) => item.answer && !isLeftOut(item)), answers.items.filter(isLeftOut)];
  const groups = [
    ...Map.groupBy(
      answered.filter(({ answer }) => answer.label === null),
      ({ answer }) => answer.group,
    ),
  ].sort(([a], [b]) => a - b);
  const labelled = Map.groupBy(answered, ({ answer }) => answer.label);
  const loners = groups.filter(([, items]) => items.length === 1).flatMap(([, items]) => items);
  const wanted = [
    ...groups.filter(([, items]) => items.length > 1).map(([group, items]) => [`Group ${group}`, items, groupSection]),
    ...(leftOut.length ? [["Left out of a group", leftOut, plainSection]] : []),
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
    fill(list, [...sections.values()]).classList.toggle(
      "stale",
      answered.some((item) => answers.isStale(item)),
    );
  });
  chooser.classList.toggle("slim", answers.items.length > 0);
}

const heading = (title, items, action) => el("div.heading", {}, el("h2", {}, named(title), " ", el("span.soft", {}, counted(items.length, "picture"))), action);

const tile = (item, action, attributes) =>
  button(".tile", (item.picture ??= filePicture(item.file)), action, { "aria-label": item.path, title: item.path, ...attributes });

const tilesToName = (items) =>
  el(
    "div.thumbnails",
    {},
    items.map((item) => tile(item, () => nameOne(item))),
  );

const plainSection = (title, items) => [heading(title, items), tilesToName(items), el("p.soft", {}, "Press a picture to name it.")];

const labelSection = (label, items) => [heading(label, items), detailsOf(gallery.find(label).details), tilesToName(items)];

function groupSection(title, items) {
  const toggle = (item, index) => {
    item.isUnticked = !item.isUnticked;
    tiles[index].ariaPressed = !item.isUnticked;
  };
  const tiles = items.map((item, index) => tile(item, () => toggle(item, index), { "aria-pressed": String(!item.isUnticked) }));
  const [perhaps, votes] = [...countsOf(items.map(({ answer }) => answer.perhaps))].sort((a, b) => b[1] - a[1])[0];
  const guess = votes * 2 >= items.length ? perhaps : null;
  const name = () => {
    const [kept, group] = [items.filter((item) => !item.isUnticked), {}];
    if (!kept.length) throw new Error("Every picture of this group is left out. Press one to take it in again.");
    const teach = (label) => {
      for (const item of items) if (item.isUnticked) Object.assign(item, { leftOutOf: group, isUnticked: false });
      teaching.dismiss("done");
      teaching.add(kept.map(({ file, path }) => ({ file, path, label, group })));
    };
    return askLabel(gallery, `What ${kept.length > 1 ? `are these ${kept.length}` : "is it"}?`, "Teach it", teach, { value: guess ?? "" });
  };
  return [
    heading(title, items, button(".primary", "Name this group…", name, { "aria-label": `Name ${title.toLowerCase()}` })),
    el("div.thumbnails.choices", {}, tiles),
    el("p.soft", {}, guess != null && ["Perhaps ", el("b", {}, named(guess)), ". "], "Press a picture that does not belong, to leave it out."),
  ];
}

function nameOne(item) {
  const { file, path, answer } = item;
  const above = el("figure", {}, filePicture(file), el("figcaption", {}, named(path)));
  const teach = async (label) => {
    item.taught = await correct(gallery, { file, label });
    answers.batch.render();
    render();
  };
  return askLabel(gallery, "What is it?", "Teach it", teach, { value: isLeftOut(item) ? "" : (answer?.label ?? answer?.perhaps ?? ""), above });
}

byId("sort-work").prepend(chooser, answers.batch.element, answers.notice, teaching.element);
render();
