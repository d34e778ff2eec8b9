// The Check-up view: the false-accept rate, how firm its threshold is, and the gallery's weak spots.

import * as api from "../core/api.js";
import { Batch } from "../core/batch.js";
import { openDialog } from "../core/dialogs.js";
import { button, byId, draw, el, newestOnly, onSubmit } from "../core/dom.js";
import { edit } from "../core/edits.js";
import { gallery } from "../core/state.js";
import { counted, percent } from "../core/words.js";
import { picker } from "../parts/picker.js";
import { LARGE } from "../parts/pictures.js";
import { findings } from "./findings.js";

const USUAL_RATES = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5];
const MOST_PICTURES = 1000; // as the server's MAX_FILES
const EVIDENCE = {
  model: "what is usual for one label, since it has nothing to be compared with",
  gallery: "how close each label's rivals come",
  tuned: "the examples that the model was tuned on, and blends of them",
  unlabelled: "what is usual in the unlabelled pictures",
  calibration: "real pictures of unknown things",
};
const slider = byId("rate");
const chooser = picker("pictures of things that it has not been taught", take, { camera: false });
const askThreshold = newestOnly((query) => api.get("threshold", query));
const askCheckUp = newestOnly(() => api.get("check-up"));
const batch = new Batch({
  doing: "Reading",
  work: read,
  tally: (done) => [done.length && `${counted(done.length, "picture")} ${done.every(({ isUsed }) => isUsed) ? "used" : "read, but not yet used"}`],
  controls: button(".quiet.when-idle", "Dismiss", () => batch.forget()),
  onChange: calibrate,
});
let rates = USUAL_RATES;
/** The rate that the user has slid to, until it is saved. */
let wanted = null;

export const hasWork = () => batch.isRunning;

/** Asks first, since a stray drop would otherwise change every answer. */
export async function take(pictures) {
  if (!gallery.labels.length) throw new Error("It knows nothing yet. Teach it a first picture.");
  if (pictures.length > MOST_PICTURES) throw new Error(`Give at most ${counted(MOST_PICTURES, "picture")} at a time.`);
  const warning = el("p", {}, "None of them may show anything that it has been taught. They join any given before.");
  if (!(await openDialog(`Calibrate on ${counted(pictures.length, "picture")}?`, warning, { accept: "Calibrate" }))) return;
  if (!batch.isRunning) batch.forget();
  await batch.add(pictures);
}

/** They are judged together, so each is first made small, and the server is given time to learn its vector. */
async function read(picture, signal) {
  picture.copy = new File([await api.postForFile("preview", { file: picture.file, side: LARGE }, { signal })], picture.file.name);
  await api.postForFile("embed", { file: picture.copy }, { signal });
}

async function calibrate() {
  const pictures = batch.withState("done").filter(({ isUsed }) => !isUsed);
  if (!pictures.length || batch.isRunning || batch.withState("stopped").length) return;
  await save({ unknown: pictures.map(({ copy }) => copy), add: true });
  for (const picture of pictures) picture.isUsed = true;
  batch.render();
}

const save = (form) => edit(gallery, "POST", "calibrate", { form });

export async function onShow() {
  if (byId("check-up-view").hidden || !gallery.labels.length) return;
  if (!byId("findings").firstChild) draw(byId("findings"), null, () => el("p.soft", {}, "Checking…"));
  try {
    const [checkUp] = await Promise.all([askCheckUp(), void showThreshold()]);
    draw(byId("findings"), [checkUp, gallery.epoch], () => findings(checkUp));
  } catch (error) {
    draw(byId("findings"), error.message, () => el("div.card.heading", {}, el("p", {}, error.message), button("", "Try again", onShow)));
  }
}

async function showThreshold() {
  const threshold = await askThreshold(wanted && { false_accept_rate: wanted });
  const rate = wanted ?? threshold.false_accept_rate;
  rates = [...new Set([...rates, rate])].sort((a, b) => a - b);
  slider.max = rates.length - 1;
  slider.value = rates.indexOf(rate);
  byId("labels-are").value = threshold.labels_are ?? "";
  showRate(rate);
  showFirmness(threshold);
}

function showRate(rate) {
  byId("rate-shown").value = slider.ariaValueText = percent(rate);
  const [wrong, total] = rate < 0.01 ? [rate * 1000, "1,000"] : [rate * 100, "100"];
  byId("rate-meaning").textContent =
    `Of ${total} pictures of things that it has never been taught, about ${Number(wrong.toPrecision(2))} would wrongly get a label.`;
  byId("rate-unsaved").hidden = wanted === null;
}

function showFirmness({ rough, source, false_accept_rate: rate, held, needed, advice, outdated }) {
  Object.assign(byId("firmness"), { textContent: rough ? "Rough" : "Firm", className: `badge ${rough ? "warn" : "good"}` });
  const remedy = rough
    ? ` The true rate may be several times ${percent(rate)}. To make it firm, give it ${counted(needed, held.unknown ? "more picture" : "picture")} of other things.`
    : "";
  byId("firmness-meaning").textContent = `It rests on ${EVIDENCE[source] ?? source}.${remedy}`;
  byId("threshold-advice").hidden = advice !== "check_unknown";
  const count = Object.values(held).reduce((sum, number) => sum + number, 0);
  const lapsed = outdated > 0 && ` It passes over ${outdated} of them, for looking like a label that was taught since.`;
  const offer = () => [el("span", {}, `It is calibrated on ${counted(count, "picture")}.`, lapsed), button("", "Remove the calibration", forget)];
  draw(byId("calibration-held"), [count, outdated], () => (count ? offer() : []));
}

async function forget() {
  await save({ reset: true, keep_settings: true });
  batch.forget();
  chooser.querySelector("button").focus();
}

chooser.classList.add("slim");
byId("calibration").append(batch.element, chooser);
gallery.onChange(onShow);
slider.oninput = () => {
  showRate((wanted = rates[slider.value]));
  return showThreshold();
};
byId("labels-are").onchange = ({ target }) => save({ labels_are: target.value }).finally(showThreshold);
onSubmit(byId("rate-form"), async () => {
  await save({ false_accept_rate: rates[slider.value] });
  wanted = null;
  await showThreshold();
});
