// The Find view: every thing that it knows, boxed and counted. Each correction is also taught.

import * as api from "../core/api.js";
import { confirmLoss } from "../core/dialogs.js";
import { download, downloadCsv } from "../core/downloads.js";
import { button, byId, draw, el, focusForTyping, named, onSubmit } from "../core/dom.js";
import { announce, asOneEdit, change } from "../core/edits.js";
import { tell } from "../core/messages.js";
import { gallery, refresh } from "../core/state.js";
import { chance, counted, countsOf, percent } from "../core/words.js";
import { removeExamples } from "../parts/editing.js";
import { labelField } from "../parts/naming.js";
import { Photos } from "../parts/photos.js";
import { picker } from "../parts/picker.js";
import { asPixels, asShares } from "../parts/pictures.js";
import { correct } from "../parts/teaching.js";

const SAME_THING = 0.5; // the overlap at which a found box gives way to one that the user has settled
const STRANGER = "Unknown"; // a face whose label is null
const LEVELS = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]; // of confidence
const USUAL_LEVEL = 0.3; // as the library's DEFAULT_MIN_CONFIDENCE
const slider = el("input", { type: "range", min: 0, max: LEVELS.length - 1, value: LEVELS.indexOf(USUAL_LEVEL), oninput: onSlide });
const strictness = el(
  "div.stack",
  {},
  el("label", {}, "How sure must it be?", slider),
  el("div.scale.soft", {}, el("span", {}, "More boxes"), el("span", {}, "Fewer")),
);
const chooser = picker("photos of several things or people", take);
const counts = el("div.stack", { tabindex: -1 });
const passedOver = el("div.stack.soft", { tabindex: -1 });
const field = labelField(gallery, "What is in the box?");
const [remover, excluder] = [button("", "Remove the box", removeBox), button("", "Not this", () => teach(null))];
const unteach = button("", "Remove its example", removeExample);
const removalHint = el("p.soft", {}, "“Remove the box” changes only this photo's count. “Not this” teaches it to pass over such things.");
const actions = el("div.buttons", {}, el("button.primary", {}, "Teach it"), remover, excluder, unteach);
const editor = onSubmit(el("form.stack", {}, field.element, actions, removalHint), () => teach(field.get()));
const photos = new Photos({
  collection: gallery,
  doing: "Searching",
  canAsk: () => gallery.labels.length > 0,
  route: "find",
  question: () => ({ min_confidence: leastAsked }),
  tally: (answered) => [answered.length && `${counted(answered.flatMap(thingsIn).length, noun())} in ${counted(answered.length, "photo")}`],
  caption: (photo) => ({ text: counted(thingsIn(photo).length, noun()), tone: "good" }),
  controls: [
    button(".when-idle", "Download CSV", downloadCounts),
    button(".when-idle", "COCO", () => downloadAnnotations("coco", "annotations.json"), { "aria-label": "Download COCO annotations" }),
    button(".when-idle", "YOLO", () => downloadAnnotations("yolo", "annotations.zip"), { "aria-label": "Download YOLO annotations" }),
  ],
  viewer: { purpose: "Press a box to correct it, or add one.", removal: "Cancel", onDraft, onEnter: () => field.input.focus() },
  panel: el("div.stack", {}, editor, counts, strictness, passedOver),
  onChange: render,
  onClear: () => chooser.querySelector("button").focus(),
});
/** The thing whose box is being corrected, if the viewer's draft is not a new one. */
let picked = null;
let counterexamples = [];
/** The server's own level, until the slider goes below it. */
let leastAsked = null;

export const hasWork = () => photos.items.length > 0;
export const onShow = () => photos.askAgain();

/**
 * A photo's `corrections` are `{ id, box, old }`: an example or a counterexample, and the box that it took the place of.
 * Each counts while the gallery holds it, under the label that it has there. `removed` holds boxes that were only taken off.
 */
export function take(pictures) {
  return Promise.all([photos.add(pictures.map((picture) => ({ ...picture, corrections: [], removed: [] }))), readCounterexamples()]);
}

/** A remedy for the other views, which take one face at a time. */
export function offerFind({ file, path }, { code }) {
  const find = () => Promise.all([(location.hash = "#find"), take([{ file, path }])]);
  return code === "several_faces" && button("", "Open it in Find", find);
}

const noun = () => (gallery.biometric ? "face" : "thing");

function onSlide() {
  if (LEVELS[slider.value] < USUAL_LEVEL) leastAsked = LEVELS[0];
  photos.askAgain();
}

function thingsIn({ answer, corrections, removed }) {
  if (!answer) return [];
  const standing = corrections.filter(({ id }) => gallery.example(id) || counterexamples.some((each) => each.id === id));
  const own = standing.filter(({ id, box }) => gallery.example(id) && !removed.includes(box));
  const settled = [...removed, ...standing.flatMap(({ box, old }) => [box, old ?? box])];
  const sure = answer.things.filter(({ confidence }) => gallery.biometric || confidence >= LEVELS[slider.value]);
  const found = sure.map((thing) => ({ ...thing, box: asShares(thing.box, [answer.width, answer.height]) }));
  const kept = found.filter((thing) => !settled.some((box) => overlap(box, thing.box) > SAME_THING));
  return [...own.map(({ id, box }) => ({ id, box, label: gallery.example(id).label, confidence: 1 })), ...kept].sort((a, b) => a.box[1] - b.box[1]);
}

function overlap(a, b) {
  const area = ([left, top, right, bottom]) => Math.max(0, right - left) * Math.max(0, bottom - top);
  const shared = area(a.map((edge, index) => (index < 2 ? Math.max : Math.min)(edge, b[index])));
  return shared / (area(a) + area(b) - shared);
}

/** Steps of the golden angle keep neighbouring labels' colours apart. */
const hueOf = (label) => Math.round(215 + gallery.labels.findIndex((row) => row.label === label) * 137.5) % 360;

const markOf = ({ box, label, confidence }) => ({
  box,
  name: label ?? STRANGER,
  hue: hueOf(label),
  note: label !== null && confidence < 1 && chance(confidence),
});

function render() {
  const { chosen, viewer } = photos;
  chooser.classList.toggle("slim", photos.items.length > 0);
  if (!viewer.draft) picked = null;
  editor.hidden = !viewer.draft;
  remover.hidden = !picked;
  excluder.hidden = removalHint.hidden = !picked || gallery.biometric;
  unteach.hidden = !picked?.id;
  strictness.hidden = !chosen?.answer || gallery.biometric;
  slider.ariaValueText = percent(LEVELS[slider.value]);
  if (!chosen) return;
  const things = thingsIn(chosen);
  const shown = things.filter(({ box }) => String(box) !== String(picked?.box));
  viewer.setMarks(shown.map(markOf), (index) => pick(shown[index]));
  const totals = [...countsOf(things.map(({ label }) => label))].sort((a, b) => b[1] - a[1]);
  const waiting = gallery.labels.length ? (photos.batch.faultOf(chosen) ?? "Searching…") : "Put a box round one thing, and name it. It then finds the others.";
  const note = !chosen.answer ? waiting : !things.length && "Nothing that it knows is here. Put a box round one thing, and name it.";
  draw(counts, [totals, note, totals.map(([label]) => hueOf(label))], () => [
    things.length > 0 && [el("h2", {}, counted(things.length, noun())), el("table.counts", { "aria-label": "Counts" }, totals.map(countRow))],
    note && el("p", { role: "status" }, note),
  ]);
  const row = (text, name, action) => el("div.heading", {}, text, button(".quiet", name, action));
  draw(passedOver, [chosen.removed.length, counterexamples.length], () => [
    chosen.removed.length > 0 && row(`Removed from this photo: ${chosen.removed.length}.`, "Put back", () => settle(photos.chosen, { removed: [] })),
    counterexamples.length > 0 && row(`It passes over ${counted(counterexamples.length, "thing")} marked “Not this”.`, "Forget…", forgetCounterexamples),
  ]);
}

function countRow([label, count]) {
  const swatch = el("i.swatch");
  swatch.style.setProperty("--hue", hueOf(label));
  return el("tr", {}, el("th", { scope: "row" }, swatch, label === null ? el("i", {}, STRANGER) : named(label)), el("td", {}, String(count)));
}

function pick(thing) {
  picked = thing;
  photos.viewer.draft = thing.box;
  field.set(thing.label ?? "");
  render();
  photos.viewer.focus();
  editor.scrollIntoView({ block: "nearest" });
}

function onDraft(box, isDrawn) {
  if (isDrawn) picked = null;
  render();
  if (box && isDrawn) focusForTyping(field.input);
}

function settle(photo, changes) {
  Object.assign(photo, changes);
  if (photo === photos.chosen) photos.viewer.draft = null;
  photos.render();
  photos.viewer.focus();
}

/** With no label, the box is a counterexample. */
async function teach(label) {
  const [photo, old, box] = [photos.chosen, picked, [...photos.viewer.draft]];
  const { id } = await correct(gallery, { file: photo.file, box, label, replaces: old?.id });
  await readCounterexamples();
  settle(photo, { corrections: [...photo.corrections.filter((each) => each.id !== id), { id, box, old: old?.box }] });
}

function removeBox() {
  settle(photos.chosen, { removed: [...photos.chosen.removed, picked.box] });
}

async function removeExample() {
  await removeExamples(gallery, picked.label, [picked]);
  settle(photos.chosen, {});
}

async function readCounterexamples() {
  if (!photos.items.length) return;
  counterexamples = await api.get("counterexamples");
  photos.render();
}

async function forgetCounterexamples() {
  const headers = asOneEdit();
  const save = async () => {
    let last;
    for (const { id } of counterexamples) last = await change(gallery, "DELETE", `counterexamples/${id}`, { headers });
    await refresh();
    await announce(gallery, last?.edit);
  };
  await confirmLoss(`Forget ${counted(counterexamples.length, "thing")} marked “Not this”?`, "It may find such things again.", "Forget", { save });
}

function downloadCounts() {
  const labels = [...new Set(photos.items.flatMap(thingsIn).map(({ label }) => label))].sort();
  const row = (photo) => {
    const totals = countsOf(thingsIn(photo).map(({ label }) => label));
    return [photo.path, ...labels.map((label) => (photo.answer ? (totals.get(label) ?? 0) : null)), photos.batch.faultOf(photo)];
  };
  downloadCsv("counts.csv", [["path", ...labels.map((label) => label ?? STRANGER), "error"], ...photos.items.map(row)]);
}

async function downloadAnnotations(format, name) {
  const scene = (photo) => {
    const { width, height } = photo.answer;
    const things = thingsIn(photo).map(({ box, label, confidence }) => ({ box: asPixels(box, [width, height]), label, confidence }));
    return { path: photo.path, width, height, things };
  };
  const scenes = photos.items.filter((photo) => photo.answer).map(scene);
  download(name, await (await api.write("POST", "annotations", { json: { format, scenes } })).blob());
  if (scenes.length < photos.items.length)
    tell(`The download leaves out ${counted(photos.items.length - scenes.length, "photo")} with no answer.`, { actions: [] });
}

gallery.onChange(readCounterexamples);
byId("find-work").prepend(chooser, photos.element);
