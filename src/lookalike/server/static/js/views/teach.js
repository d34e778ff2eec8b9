// The Teach view: pictures wait here, a group for each label, until they are named.

import { button, byId, el, fill, focusForTyping, keepingFocus, named, onSubmit } from "../core/dom.js";
import { gallery } from "../core/state.js";
import { counted } from "../core/words.js";
import { labelList } from "../parts/label-list.js";
import { labelField } from "../parts/naming.js";
import { picker } from "../parts/picker.js";
import { filePicture } from "../parts/pictures.js";
import { teachingBatch } from "../parts/teaching.js";
import { Viewer } from "../parts/viewer.js";

const form = byId("teach-form");
const chooser = picker("Drop or paste pictures of one kind of thing, or a folder for each kind", take);
const viewer = new Viewer({ purpose: "Optional: a box round what matters.", onDraft: (box) => (chosen.box = box) });
const batch = teachingBatch(gallery, { onStored: (picture) => unstage([picture]), onEnd });
/** By the folder that they came in. Each has a label `field`, and the `pictures` that wait. */
const groups = new Map();
let chosen = null;

const waiting = () => [...groups.values()].flatMap((group) => group.pictures);
export const hasWork = () => groups.size > 0;

/** As on the command line, a label is the path below the folder that was given. Its own pictures take its name. */
function folderOf(path) {
  const [top = "", ...below] = path.split("/").slice(0, -1);
  return below.join("/") || top;
}

export function take(pictures) {
  for (const picture of pictures) {
    const folder = folderOf(picture.path);
    if (!groups.has(folder)) groups.set(folder, newGroup(folder));
    picture.tile = button(".tile", filePicture(picture.file), () => choose(picture), { "aria-label": picture.path });
    groups.get(folder).pictures.push(picture);
  }
  render();
  focusForTyping(groups.get(folderOf(pictures[0].path)).field.input);
}

function newGroup(folder) {
  const [field, strip] = [labelField(gallery, "What is it?", { value: folder, placeholder: "A new or existing label" }), el("div.strip")];
  return { field, strip, pictures: [], element: el("div.stack", { role: "group", "aria-label": folder || "Pictures to teach" }, strip, field.element) };
}

function choose(picture) {
  if (chosen) chosen.tile.ariaPressed = false;
  chosen = picture;
  if (!picture) return;
  picture.tile.ariaPressed = true;
  fill(byId("teach-name"), named(picture.file.name));
  viewer.draft = picture.box ?? null;
  viewer.show(picture.file);
}

function render() {
  const pictures = waiting();
  keepingFocus(form, () => {
    for (const group of groups.values()) fill(group.strip, group.pictures.map((picture) => picture.tile)).hidden = pictures.length < 2;
    fill(byId("teach-groups"), [...groups.values()].map((group) => group.element));
  });
  if (!batch.isRunning && !pictures.includes(chosen)) choose(pictures[0]);
  const isBusy = batch.isRunning;
  byId("teach-editor").hidden = isBusy;
  byId("teach-groups").inert = isBusy;
  byId("teach-leave-out").hidden = pictures.length < 2;
  const labels = groups.size > 1 ? ` as ${counted(groups.size, "label")}` : "";
  byId("teach-submit").textContent = pictures.length > 1 ? `Teach these ${pictures.length}${labels}` : "Teach it";
  chooser.classList.toggle("slim", pictures.length > 0);
  const hadFocus = form.contains(document.activeElement);
  form.hidden = !pictures.length;
  if (hadFocus && form.hidden) chooser.querySelector("button").focus();
}

function unstage(pictures) {
  const gone = new Set(pictures);
  for (const [folder, group] of groups) {
    group.pictures = group.pictures.filter((picture) => !gone.has(picture));
    if (!group.pictures.length) groups.delete(folder);
  }
  render();
}

/** A file that cannot be read is named in the summary. Others that failed stay, for another name or another try. */
function onEnd() {
  unstage(batch.withState("failed").filter((picture) => batch.errorOf(picture).code === "picture"));
}

onSubmit(form, async () => {
  for (const { field, pictures } of groups.values()) for (const picture of pictures) picture.label = field.input.value.trim();
  batch.forget();
  byId("teach-submit").focus({ preventScroll: true }); // the field is about to be frozen
  const done = batch.add(waiting());
  render();
  await done;
});
byId("teach-discard").onclick = () => {
  batch.stop();
  unstage(waiting());
};
byId("teach-leave-out").onclick = () => {
  const pictures = waiting();
  const [gone, next] = [chosen, pictures[pictures.indexOf(chosen) + 1] ?? pictures.at(-2)];
  choose(next);
  unstage([gone]);
  (next.tile.closest("[hidden]") ? byId("teach-submit") : next.tile).focus();
};
byId("teach-viewer").append(viewer.element);
byId("teach-work").prepend(batch.element);
byId("teach-work").append(chooser);
byId("teach-labels").append(labelList(gallery));
