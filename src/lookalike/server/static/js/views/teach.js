// The Teach view: pictures wait here, a group for each label, until they are named.

import { confirmLoss } from "../core/dialogs.js";
import { button, byId, el, fill, focusForTyping, keepingFocus, named, onSubmit } from "../core/dom.js";
import { gallery } from "../core/state.js";
import { counted } from "../core/words.js";
import { labelList } from "../parts/label-list.js";
import { labelField } from "../parts/naming.js";
import { picker } from "../parts/picker.js";
import { filePicture } from "../parts/pictures.js";
import { Teaching } from "../parts/teaching.js";
import { Viewer } from "../parts/viewer.js";

const form = byId("teach-form");
const chooser = picker("pictures of one kind of thing, or a folder for each kind", take);
const viewer = new Viewer({
  purpose: "Optional: a box round what matters.",
  onDraft: (box) => (chosen.box = box),
  onEnter: () => chosen.group.field.input.focus(),
});
const batch = new Teaching(gallery, { onStored: (picture) => unstage([picture]), onChange, resume: () => form.requestSubmit() });
/** By the folder that they came in. Each has a label `field`, and the `pictures` that wait. */
const groups = new Map();
let chosen = null;

const waiting = () => [...groups.values()].flatMap((group) => group.pictures);
export const hasWork = () => groups.size > 0;

/** A picture's `label` is always what its group's field says. */
export function take(pictures) {
  const folderOf = ({ path }) => path.split("/").slice(0, -1);
  const isOneTree = new Set(pictures.map(({ source }) => source)).size === 1 && new Set(pictures.map(folderOf).map(String)).size > 1;
  for (const picture of pictures) {
    const key = JSON.stringify([picture.source, folderOf(picture)]);
    if (!groups.has(key)) groups.set(key, newGroup(folderOf(picture), isOneTree));
    const group = (picture.group = groups.get(key));
    Object.defineProperty(picture, "label", { get: group.field.get });
    picture.tile = button(".tile", filePicture(picture.file), () => choose(picture), { "aria-label": picture.path });
    group.pictures.push(picture);
  }
  suggestLabels();
  render();
  focusForTyping(pictures[0].group.field.input);
}

/** As on the command line, one folder of folders gives a label for each path below it. */
function newGroup(folder, isOneTree) {
  const [field, strip] = [labelField(gallery, "What is it?", { placeholder: "A new or existing label" }), el("div.strip")];
  const [path, name] = [folder.join("/"), folder.slice(isOneTree && folder.length > 1 ? 1 : 0).join("/")];
  const element = el("div.stack", { role: "group", "aria-label": path || "Pictures to teach" }, strip, field.element);
  return { path, name, field, strip, element, suggested: "", pictures: [] };
}

/** Folders of one name are told apart by their whole path, or else by a number. What the user has typed stays. */
function suggestLabels() {
  for (const namesakes of Map.groupBy(groups.values(), ({ name }) => name).values()) {
    namesakes.forEach((group, index) => {
      const isRepeated = namesakes.findIndex(({ path }) => path === group.path) < index;
      const label = namesakes.length === 1 ? group.name : isRepeated ? `${group.path} (${index + 1})` : group.path;
      if (group.field.input.value === group.suggested) group.field.set((group.suggested = label));
    });
  }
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
    for (const group of groups.values())
      fill(
        group.strip,
        group.pictures.map((picture) => picture.tile),
      ).hidden = pictures.length < 2;
    fill(
      byId("teach-groups"),
      [...groups.values()].map((group) => group.element),
    );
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
  for (const [key, group] of groups) {
    group.pictures = group.pictures.filter((picture) => !gone.has(picture));
    if (!group.pictures.length) groups.delete(key);
  }
  render();
}

/** A file that cannot be read is named in the summary. Others that failed stay, for another name or another try. */
function onChange() {
  unstage(batch.withState("failed").filter((picture) => ["picture", "no_face"].includes(batch.errorOf(picture).code)));
}

/** What leaves the form leaves the batch too, so that it is never stored later. */
function leaveOut(pictures) {
  batch.forget(pictures);
  unstage(pictures);
}

onSubmit(form, () => {
  if (batch.isRunning) return;
  if (!waiting().some((picture) => batch.stateOf(picture))) batch.dismiss(); // else this goes on with an unfinished edit
  byId("teach-submit").focus({ preventScroll: true }); // the field is about to be frozen
  batch.add(waiting());
});
byId("teach-discard").onclick = async () => {
  await batch.stop();
  const hasBoxes = waiting().some(({ box }) => box);
  if (!hasBoxes || (await confirmLoss("Discard these pictures?", "The boxes that you drew on them are lost.", "Discard"))) leaveOut(waiting());
};
byId("teach-leave-out").onclick = () => {
  const pictures = waiting();
  const [gone, next] = [chosen, pictures[pictures.indexOf(chosen) + 1] ?? pictures.at(-2)];
  choose(next);
  leaveOut([gone]);
  (next.tile.closest("[hidden]") ? byId("teach-submit") : next.tile).focus();
};
byId("teach-viewer").append(viewer.element);
byId("teach-work").prepend(batch.element);
byId("teach-work").append(chooser);
byId("teach-labels").append(labelList(gallery));
