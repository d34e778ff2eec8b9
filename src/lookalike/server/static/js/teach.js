// The Teach view: pictures wait here, each with its optional box, until they are named.

import * as api from "./api.js";
import { boxEditor } from "./box-editor.js";
import { button, byId, fill, named, onSubmit } from "./dom.js";
import { refreshLabels } from "./labels.js";
import { complain, tell } from "./messages.js";
import { picker } from "./picker.js";
import { boxField, picture, previewOf } from "./pictures.js";
import { counted } from "./words.js";

const chooser = picker("Drop or paste pictures of one kind of thing", take);
const name = byId("teach-label");
let staged = [];

export async function take(files) {
  await Promise.all(
    files.map(async (file) => {
      try {
        const item = { file, src: await previewOf(file), box: null };
        item.tile = button(".tile", picture(item.src, file.name), () => edit(item));
        staged.push(item);
        render();
      } catch (error) {
        complain(error);
      }
    }),
  );
  if (staged.length && matchMedia("(pointer: fine)").matches) name.focus(); // a phone's keyboard would hide the picture
}

function edit(chosen) {
  for (const item of staged) item.tile.setAttribute("aria-pressed", item === chosen);
  fill(byId("teach-editor"), boxEditor(chosen.src, chosen));
}

function render() {
  chooser.classList.toggle("slim", staged.length > 0);
  byId("teach-form").hidden = !staged.length;
  fill(byId("teach-strip"), staged.map((item) => item.tile)).hidden = staged.length < 2;
  byId("teach-submit").textContent = staged.length > 1 ? `Teach these ${staged.length}` : "Teach it";
  if (staged.length && !staged.some((item) => item.tile.getAttribute("aria-pressed") === "true")) edit(staged[0]);
}

function unstage(items) {
  for (const item of items) URL.revokeObjectURL(item.src);
  staged = staged.filter((item) => !items.includes(item));
  render();
  if (staged.length) return;
  name.value = "";
  chooser.querySelector("button").focus();
}

/** A picture that is refused stays, so that it can be given another name or discarded. */
async function teach() {
  const [items, label] = [[...staged], name.value];
  const add = ({ file, box }) => api.post("examples", { label, file, box: boxField(box) });
  const outcomes = await Promise.allSettled(items.map(add));
  const stored = items.filter((_, index) => outcomes[index].value);
  const added = outcomes.filter(({ value }) => value?.added).length;
  unstage(stored);
  if (added) tell(`Taught ${counted(added, "example")} of `, named(label), ".");
  else if (stored.length) tell("It already has that example.");
  for (const { reason } of outcomes) if (reason) complain(reason);
  await refreshLabels();
}

byId("teach-picker").append(chooser);
byId("teach-discard").onclick = () => unstage(staged);
onSubmit(byId("teach-form"), teach);
