// The Review view: one doubtful answer at a time, in the order that teaches most. Every step has a key.

import * as api from "../core/api.js";
import { button, byId, draw, el, named, newestOnly, whileBusy } from "../core/dom.js";
import { undo } from "../core/edits.js";
import { gallery, onReading } from "../core/state.js";
import { chance, counted, moment } from "../core/words.js";
import { askLabel } from "../parts/naming.js";
import { answerPicture, examplePicture, LARGE } from "../parts/pictures.js";
import { confirmLabel, correct } from "../parts/teaching.js";

const work = byId("review-work");
const ask = newestOnly(() => api.get("review"));
/** For each step taken here, the function that takes it back. */
const undos = [];
let [queue, status] = [null, null];

export async function onShow() {
  if (byId("review-view").hidden || !gallery.labels.length) return;
  queue = await ask();
  const [[doubt], { skipped }] = [queue.next, queue];
  const none = status.most_answers ? "No answer is in doubt. Doubtful ones from Recognise will wait here." : "No answers are kept, so none can be reviewed.";
  const unskip = button(".quiet", `Offer the ${skipped.length} skipped again`, () => step(skip(skipped, false)));
  draw(work, [queue, undos.length], () => [
    doubt ? card(doubt) : el("p.card", { role: "status" }, none),
    el("div.buttons", {}, undos.length > 0 && keyed("U", "", "Undo the last step", back), skipped.length > 0 && unskip),
  ]);
}

/** The whole card is busy until the next picture is on show, so that no key lands on a picture that was not seen. */
const step = (act) =>
  whileBusy(work, async () => {
    try {
      await act();
    } finally {
      await onShow();
    }
  });

const keyed = (key, selector, content, act) =>
  button(selector, [el("kbd", { "aria-hidden": "true" }, key), content].flat(), () => step(act), { "aria-keyshortcuts": key });

function card({ kept, now }) {
  const { label, perhaps, confidence, candidates } = now;
  const teach = async (store, name) => {
    const file = new File([await api.getFile(`recent/${kept.id}/picture`)], kept.path ?? "reviewed");
    const { edit } = await store(gallery, { file, label: name });
    if (edit) undos.push(() => undo(gallery, edit));
  };
  const candidate = ({ label: name, example }, index) =>
    keyed(`${index + 1}`, ".candidate", [examplePicture(gallery, example), named(name)], () => teach(confirmLabel, name));
  const other = () => askLabel(gallery, "What is it?", "Teach it", (name) => teach(correct, name));
  const verdict =
    label !== null
      ? ["It says ", named(label), `, with a ${chance(confidence)} chance.`]
      : ["It says unknown", perhaps !== null && [", perhaps ", named(perhaps)], "."];
  return el(
    "article.card.review",
    { "aria-label": kept.path },
    el("figure", {}, answerPicture(gallery, kept, LARGE), el("figcaption", {}, named(kept.path), `, ${moment(kept.time)}`)),
    el(
      "div.stack",
      {},
      el("div", { role: "status" }, el("h2", {}, "What is it?"), el("p.soft", {}, verdict, ` ${counted(queue.waiting, "answer")} in doubt.`)),
      candidates.map(candidate),
      el("div.buttons", {}, keyed("N", "", "Another name…", other), keyed("S", "", "Skip", skip([kept.id], true))),
    ),
  );
}

const skip = (answers, skipped) => async () => {
  const set = (to) => api.write("PATCH", "review", { json: { answers, skipped: to } });
  await set(skipped);
  undos.push(() => set(!skipped));
};

async function back() {
  const last = undos.pop();
  if ((await last()) === false) undos.push(last); // it asked first, and was declined
}

addEventListener("keydown", (event) => {
  if (byId("review-view").hidden || document.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  const control = [...work.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.ariaKeyShortcuts === event.key.toUpperCase());
  if (!control) return;
  event.preventDefault(); // or the letter would be typed into the field that it opens
  control.click();
});
onReading((state) => {
  const hasChanged = JSON.stringify(status) !== JSON.stringify(state.gallery);
  status = state.gallery;
  if (hasChanged && !queue?.next.length) onShow(); // a picture on show is never swapped under the user's fingers
});
