// The Find view: every thing that it knows, boxed and counted. Each correction is also taught.

import * as api from "../core/api.js";
import { download, downloadCsv } from "../core/downloads.js";
import { button, byId, draw, el, focusForTyping, named, newestOnly, onSubmit } from "../core/dom.js";
import { gallery, refresh } from "../core/state.js";
import { chance, counted, countsOf, percent } from "../core/words.js";
import { tell } from "../parts/messages.js";
import { labelField } from "../parts/naming.js";
import { Photos } from "../parts/photos.js";
import { picker } from "../parts/picker.js";
import { asPixels, asShares } from "../parts/pictures.js";
import { teachOne } from "../parts/teaching.js";

const SAME_THING = 0.5; // the overlap at which a found box gives way to one that the user has settled
const LEVELS = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]; // of confidence
const USUAL_LEVEL = 0.3; // as the library's DEFAULT_MIN_CONFIDENCE
const slider = el("input", { type: "range", min: 0, max: LEVELS.length - 1, value: LEVELS.indexOf(USUAL_LEVEL), oninput: () => photos.render() });
const strictness = el("div.stack", {}, el("label", {}, "How sure must it be?", slider), el("div.scale.soft", {}, el("span", {}, "More boxes"), el("span", {}, "Fewer")));
const chooser = picker("Drop or paste photos of several things", take);
const counts = el("div.stack", { tabindex: -1 });
const passedOver = el("div.heading.soft", { tabindex: -1 });
const askCounterexamples = newestOnly(() => api.get("counterexamples"));
const field = labelField(gallery, "What is in the box?");
const removals = [button("", "Remove the box", () => reject(false)), button("", "Not this", () => reject(true))];
const removalHint = el("p.soft", {}, "“Not this” also teaches it to pass over such things.");
const editor = onSubmit(el("form.stack", {}, field.element, el("div.buttons", {}, el("button.primary", {}, "Teach it"), removals), removalHint), save);
const photos = new Photos({
  collection: gallery,
  doing: "Searching",
  canAsk: () => gallery.labels.length > 0,
  route: "find",
  question: () => ({ min_confidence: LEVELS[0] }),
  tally: (answered) => [answered.length && `${counted(answered.flatMap(thingsIn).length, "thing")} in ${counted(answered.length, "photo")}`],
  caption: (photo) => ({ text: counted(thingsIn(photo).length, "thing"), tone: "good" }),
  controls: [
    button(".when-idle", "Download CSV", downloadCounts),
    button(".when-idle", "COCO", () => downloadAnnotations("coco", "annotations.json"), { "aria-label": "Download COCO annotations" }),
    button(".when-idle", "YOLO", () => downloadAnnotations("yolo", "annotations.zip"), { "aria-label": "Download YOLO annotations" }),
  ],
  viewer: { purpose: "Press a box to correct it, or add one.", removal: "Cancel", onDraft },
  panel: el("div.stack", {}, editor, counts, strictness, passedOver),
  onChange: render,
  onClear: () => chooser.querySelector("button").focus(),
});
/** The thing whose box is being corrected, if the viewer's draft is not a new one. */
let picked = null;

export const hasWork = () => photos.items.length > 0;
export const onShow = () => photos.askAgain();

/** `settled` holds the user's own boxes, and with no label, the places where they removed one. */
export function take(pictures) {
  return Promise.all([photos.add(pictures.map((picture) => ({ ...picture, settled: [] }))), showCounterexamples()]);
}

function thingsIn({ answer, settled }) {
  const standing = settled.filter(({ label }) => label === null || gallery.find(label));
  const found = (answer?.things ?? []).filter(({ confidence }) => confidence >= LEVELS[slider.value]).map((thing) => ({ ...thing, box: asShares(thing.box, [answer.width, answer.height]) }));
  const kept = found.filter(({ box }) => !standing.some((own) => overlap(own.box, box) > SAME_THING));
  return [...standing.filter(({ label }) => label !== null), ...kept].sort((a, b) => a.box[1] - b.box[1]);
}

function overlap(a, b) {
  const area = ([left, top, right, bottom]) => Math.max(0, right - left) * Math.max(0, bottom - top);
  const shared = area(a.map((edge, index) => (index < 2 ? Math.max : Math.min)(edge, b[index])));
  return shared / (area(a) + area(b) - shared);
}

/** Steps of the golden angle keep neighbouring labels' colours apart. */
const hueOf = (label) => Math.round(215 + gallery.labels.findIndex((row) => row.label === label) * 137.5) % 360;

const markOf = ({ box, label, confidence }) => ({ box, name: label, hue: hueOf(label), note: confidence < 1 && chance(confidence) });

function render() {
  const { chosen, viewer } = photos;
  chooser.classList.toggle("slim", photos.items.length > 0);
  if (!viewer.draft) picked = null;
  editor.hidden = !viewer.draft;
  for (const part of [...removals, removalHint]) part.hidden = !picked;
  strictness.hidden = !chosen?.answer;
  slider.ariaValueText = percent(LEVELS[slider.value]);
  if (!chosen) return;
  const things = thingsIn(chosen);
  const shown = things.filter(({ box }) => String(box) !== String(picked?.box));
  viewer.setMarks(shown.map(markOf), (index) => pick(shown[index]));
  const totals = [...countsOf(things.map(({ label }) => label))].sort((a, b) => b[1] - a[1]);
  const waiting = gallery.labels.length ? (photos.batch.faultOf(chosen) ?? "Searching…") : "Put a box round one thing, and name it. It then finds the others.";
  const note = !chosen.answer ? waiting : !things.length && "Nothing that it knows is here. Put a box round one thing, and name it.";
  draw(counts, [totals, note, totals.map(([label]) => hueOf(label))], () => [
    things.length > 0 && [el("h2", {}, counted(things.length, "thing")), el("table.counts", { "aria-label": "Counts" }, totals.map(countRow))],
    note && el("p", { role: "status" }, note),
  ]);
}

function countRow([label, count]) {
  const swatch = el("i.swatch");
  swatch.style.setProperty("--hue", hueOf(label));
  return el("tr", {}, el("th", { scope: "row" }, swatch, named(label)), el("td", {}, String(count)));
}

function pick(thing) {
  picked = thing;
  photos.viewer.draft = thing.box;
  field.set(thing.label);
  render();
  photos.viewer.focus();
  editor.scrollIntoView({ block: "nearest" });
}

function onDraft(box, isDrawn) {
  if (isDrawn) picked = null;
  render();
  if (box && isDrawn) focusForTyping(field.input);
}

/** Puts the user's `boxes` in place of the `old` thing. */
function settle(photo, old, ...boxes) {
  photo.settled = [...photo.settled.filter((own) => own !== old), ...boxes];
  if (photo === photos.chosen) photos.viewer.draft = null;
  photos.render();
  photos.viewer.focus();
}

/** Forgets the example that an earlier correction of this box taught, unless someone has done so already. */
const forget = (old) => old?.undo?.().catch((error) => error.code === "not_found" || Promise.reject(error));

async function save() {
  const [photo, old, box, label] = [photos.chosen, picked, photos.viewer.draft, field.input.value.trim().normalize("NFC")];
  await forget(old);
  const stored = await teachOne(gallery, { file: photo.file, box, label });
  if (stored) settle(photo, old, { box, label, confidence: 1, undo: stored.undo }, ...(old ? [{ box: old.box, label: null }] : []));
}

async function reject(isTaught) {
  const [photo, old] = [photos.chosen, picked];
  const gap = { box: old.box, label: null };
  await forget(old);
  const taught = isTaught && (await teachOne(gallery, { file: photo.file, box: old.box, route: "counterexamples" }));
  settle(photo, old, gap);
  const undo = async () => {
    await forget(taught);
    settle(photo, gap);
    await refresh();
  };
  tell(isTaught ? "It will pass over such things." : "Removed the box.", { undo: old.undo ? null : undo });
  await refresh();
}

async function showCounterexamples() {
  if (!photos.items.length) return;
  const held = await askCounterexamples();
  const forgetAll = async () => {
    for (const { id } of held) await api.remove(`counterexamples/${id}`);
    await refresh();
  };
  draw(passedOver, held, () => held.length > 0 && [`It passes over ${counted(held.length, "thing")} marked “Not this”.`, button(".quiet", "Forget", forgetAll)]);
}

function downloadCounts() {
  const labels = [...new Set(photos.items.flatMap(thingsIn).map(({ label }) => label))].sort();
  const row = (photo) => {
    const totals = countsOf(thingsIn(photo).map(({ label }) => label));
    return [photo.path, ...labels.map((label) => (photo.answer ? (totals.get(label) ?? 0) : null)), photos.batch.faultOf(photo)];
  };
  downloadCsv("counts.csv", [["path", ...labels, "error"], ...photos.items.map(row)]);
}

async function downloadAnnotations(format, name) {
  const scene = (photo) => {
    const { width, height } = photo.answer;
    const things = thingsIn(photo).map(({ box, label, confidence }) => ({ box: asPixels(box, [width, height]), label, confidence }));
    return { path: photo.path, width, height, things };
  };
  const scenes = photos.items.filter((photo) => photo.answer).map(scene);
  download(name, await (await api.sendJson("POST", "annotations", { format, scenes })).blob());
}

gallery.onChange(showCounterexamples);
byId("find-work").prepend(chooser, photos.element);
