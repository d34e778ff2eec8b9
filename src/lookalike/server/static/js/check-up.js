// The Check-up view: the false-accept rate, how firm its threshold is, and the gallery's weak spots.

import * as api from "./api.js";
import { openDialog } from "./dialogs.js";
import { byId, el, fill, newestOnly, onSubmit, whileBusy } from "./dom.js";
import { findings } from "./findings.js";
import { changes, labels } from "./labels.js";
import { tell } from "./messages.js";
import { picker } from "./picker.js";
import { counted, percent } from "./words.js";

const USUAL_RATES = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5];
const EVIDENCE = {
  model: "the model's default alone, since one label has nothing to be compared with",
  gallery: "how the labels score against each other",
  tuned: "the examples that the model was tuned on, and blends of them",
  unlabelled: "guesses about unlabelled pictures",
  calibration: "real pictures of unknown things",
};
const slider = byId("rate");
const chooser = picker("Pictures of things that it has not been taught", take, { camera: false });
const askThreshold = newestOnly((query) => api.get("threshold", query));
const askCheckUp = newestOnly(() => api.get("check-up"));
let rates = USUAL_RATES;

/** Asks first, since a stray drop would otherwise replace the calibration. */
export async function take(files) {
  const warning = el("p", {}, "None of them may show anything that it has been taught. They replace any given before.");
  if (!(await openDialog(`Calibrate on ${counted(files.length, "picture")}?`, warning, { accept: "Calibrate" }))) return;
  await whileBusy(chooser, async () => {
    showSaved(await api.post("calibrate", { unknown: files }));
    tell(`Calibrated on ${counted(files.length, "picture")}.`);
  });
}

async function refresh() {
  if (byId("check-up-view").hidden || !labels.length) return;
  if (!byId("findings").firstChild) fill(byId("findings"), el("p.soft", {}, "Checking…"));
  showSaved(await askThreshold());
  fill(byId("findings"), findings(await askCheckUp()));
}

function showSaved(threshold) {
  const rate = threshold.false_accept_rate;
  rates = [...new Set([...USUAL_RATES, rate])].sort((a, b) => a - b);
  slider.max = rates.length - 1;
  slider.value = rates.indexOf(rate);
  showRate(rate);
  showFirmness(threshold);
}

function showRate(rate) {
  byId("rate-shown").value = slider.ariaValueText = percent(rate);
  const [wrong, total] = rate < 0.01 ? [rate * 1000, "1,000"] : [rate * 100, "100"];
  byId("rate-meaning").textContent =
    `Of ${total} pictures of things that it has never been taught, about ${Number(wrong.toPrecision(2))} would wrongly get a label.`;
}

function showFirmness({ rough, source, evidence, false_accept_rate: rate }) {
  fill(byId("firmness"), rough ? "Rough" : "Firm").className = `badge ${rough ? "warn" : "good"}`;
  const worth = evidence ? `, worth about ${counted(evidence, "observation")}` : "";
  const needed = counted(Math.max(10, Math.ceil(2 / rate)), "picture");
  const advice = rough ? ` The true rate may be several times ${percent(rate)}. To make it firm, give it at least ${needed} of other things.` : "";
  byId("firmness-meaning").textContent = `It rests on ${EVIDENCE[source] ?? source}${worth}.${advice}`;
}

chooser.classList.add("slim");
byId("calibration-picker").append(chooser);
changes.addEventListener("change", refresh);
slider.oninput = async () => {
  showRate(rates[slider.value]);
  showFirmness(await askThreshold({ false_accept_rate: rates[slider.value] }));
};
onSubmit(byId("rate-form"), async () => {
  showSaved(await api.post("calibrate", { false_accept_rate: rates[slider.value] }));
  tell(`The false-accept rate is now ${byId("rate-shown").value}, for everyone who uses this gallery.`);
});
