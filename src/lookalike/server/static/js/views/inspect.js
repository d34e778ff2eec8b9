// The Inspect view: each part passes or fails, with its defects boxed. One press calls it fine, or names a defect.

import * as api from "../core/api.js";
import { openDialog } from "../core/dialogs.js";
import { downloadCsv } from "../core/downloads.js";
import { button, byId, draw, el, focusForTyping, named, newestOnly, onSubmit } from "../core/dom.js";
import { edit } from "../core/edits.js";
import { inspector } from "../core/state.js";
import { counted, percent, tallyOf } from "../core/words.js";
import { labelList } from "../parts/label-list.js";
import { askLabel, labelField } from "../parts/naming.js";
import { Photos } from "../parts/photos.js";
import { picker } from "../parts/picker.js";
import { asShares, filePicture } from "../parts/pictures.js";
import { correct, Teaching } from "../parts/teaching.js";

const GOOD = "good"; // the label that an inspector lists its good parts under
const USUAL_RATES = [0.01, 0.02, 0.05, 0.1, 0.2];
const MOST_OFFERED = 4; // names of defects
const MOST_SHOWN = 12; // pictures in a question
const RED = 4;

const chooser = picker("parts to inspect", inspect);
const goodChooser = picker("good parts", teachGood);
const teaching = new Teaching(inspector);
const verdict = el("div.verdict.stack", { tabindex: -1 });
const field = labelField(inspector, "What is this defect?");
const editor = onSubmit(el("form.stack", {}, field.element, el("div.buttons", {}, el("button.primary", {}, "Teach it"))), () =>
  teachDefect(photos.viewer.draft, field.get()),
);
const rate = el("select", { onchange: () => configure({ false_alarm_rate: Number(rate.value) }) });
const anyAngle = el(
  "select",
  { onchange: () => configure({ any_angle: anyAngle.value === "true", auto_angle: anyAngle.value === "auto" }) },
  Object.entries({ auto: "Let the good parts decide", true: "Yes", false: "No" }).map(([value, words]) => el("option", { value }, words)),
);
const askSettings = newestOnly(() => api.get("inspector/settings"));
const settings = el(
  "div.card.stack",
  {},
  el("label", {}, "How many good parts may fail?", rate),
  el("p.soft", {}, "Allow more, and it misses fewer defects. This holds for everyone who inspects here."),
  el("label", {}, "May parts lie at any angle?", anyAngle),
);
const heat = el("input", { type: "checkbox", onchange: render });
const outcomeOf = ({ answer }) => (answer.passed ? "passed" : "failed");
const photos = new Photos({
  collection: inspector,
  doing: "Inspecting",
  canAsk: () => goodParts() > 0,
  question: () => ({ overlay: true }),
  route: "inspect",
  tally: (answered) => tallyOf(answered.map(outcomeOf), ["passed", "failed"]),
  caption: ({ answer }) => (answer.passed ? { text: "Pass", tone: "good" } : { text: "Fail", tone: "bad" }),
  controls: button(".when-idle", "Download CSV", downloadResults),
  viewer: { purpose: "It missed a defect? Put a box round it.", removal: "Cancel", onDraft, onEnter: () => field.input.focus() },
  panel: el("div.stack", {}, editor, verdict, el("label.check", {}, heat, "Show the heat map")),
  onChange: render,
  onClear: () => chooser.querySelector("button").focus(),
});

const goodParts = () => inspector.find(GOOD)?.examples ?? 0;

export const hasWork = () => photos.items.length > 0 || teaching.isRunning;
export const onShow = () => photos.askAgain();

/** A drop or a paste does not say what it is for, and a defect that is kept as good hides all its like. */
export async function take(pictures, target) {
  if (goodParts() && !byId("good-work").contains(target ?? null)) return inspect(pictures);
  const content = [
    el(
      "div.thumbnails",
      {},
      pictures.slice(0, MOST_SHOWN).map(({ file }) => filePicture(file)),
    ),
    el("p", {}, "New parts are compared with the good ones, so none of these may show a defect."),
  ];
  const others = goodParts() ? ["Inspect instead"] : [];
  const choice = await openDialog(`Keep ${counted(pictures.length, "picture")} as good?`, content, { accept: "Keep as good", others });
  if (choice) await (choice === true ? teachGood : inspect)(pictures);
}

function inspect(pictures) {
  return photos.add(pictures);
}

function teachGood(pictures) {
  teaching.dismiss("done");
  return teaching.add(pictures.map((picture) => ({ ...picture, label: GOOD })));
}

function render() {
  const { chosen, viewer } = photos;
  byId("inspect-work").hidden = !goodParts() && !photos.items.length;
  settings.hidden = !goodParts();
  byId("inspect-labels").hidden = !inspector.labels.length;
  chooser.classList.toggle("slim", photos.items.length > 0);
  goodChooser.classList.toggle("slim", goodParts() > 0);
  editor.hidden = !viewer.draft;
  if (!chosen) return;
  const { answer } = chosen;
  const defects = (answer?.defects ?? []).map((defect) => ({ ...defect, box: asShares(defect.box, answer.area.slice(2)) }));
  const known = inspector.labels.map(({ label }) => label).filter((label) => label !== GOOD);
  viewer.overlay = heat.checked && answer?.overlay;
  viewer.setMarks(
    defects.map(({ box, label }, index) => ({ box, name: label ?? `Defect ${index + 1}`, hue: RED })),
    (index) => nameDefect(defects[index]),
  );
  const waiting = goodParts() ? (photos.batch.faultOf(chosen) ?? "Inspecting…") : "It has no good part to compare with.";
  draw(verdict, [chosen.path, answer ? [answer.passed, defects, known] : waiting], () => [
    el("p.soft", {}, named(chosen.path)),
    answer ? verdictOn(answer, defects, known) : el("p", { role: "status" }, waiting),
  ]);
}

function verdictOn({ passed }, defects, known) {
  const row = (defect, index) => {
    const offered = defect.label === null ? [...new Set([defect.perhaps ?? [], known].flat())].slice(0, MOST_OFFERED) : [];
    const offer = (label) => button("", named(label), () => teachDefect(defect.box, label), { "aria-label": `Defect ${index + 1} is ${label}` });
    const title = el("b", {}, defect.label === null ? `Defect ${index + 1}` : named(defect.label));
    const other = button(".quiet", defect.label === null ? "Name it…" : "Other…", () => nameDefect(defect), { "aria-label": `Name defect ${index + 1}` });
    const guess = defect.perhaps !== null && el("span.soft", {}, "New, perhaps ", named(defect.perhaps));
    return el("li", {}, title, guess, offered.map(offer), other);
  };
  return [
    el(`h2.${passed ? "good" : "bad"}`, { "aria-live": "polite" }, passed ? "Pass" : "Fail"),
    passed ? el("p", {}, "Nothing differs from the good parts by more than is usual.") : el("ul.defects", {}, defects.map(row)),
    !passed && el("div.buttons", {}, button("", "This is fine", callFine)),
  ];
}

function onDraft(box, isDrawn) {
  render();
  if (box && isDrawn) focusForTyping(field.input);
}

async function nameDefect({ box, label, perhaps }) {
  if (await askLabel(inspector, "What is this defect?", "Teach it", (name) => teachDefect(box, name), { value: label ?? perhaps ?? "" }))
    verdict.focus({ preventScroll: true });
}

/** As a good part, the inside of a box would stand for the whole part. */
const teachDefect = (box, label) => (label.toLowerCase() === GOOD ? callFine() : teach({ box, label }));

const callFine = () => teach({ label: GOOD });

async function teach(lesson) {
  await correct(inspector, { file: photos.chosen.file, ...lesson });
  photos.viewer.draft = null;
  render();
  verdict.focus({ preventScroll: true });
}

async function showSettings() {
  const { false_alarm_rate: current, any_angle: isAnyAngle, auto_angle: isAuto } = await askSettings();
  const rates = [...new Set([...USUAL_RATES, current])].sort((a, b) => a - b);
  draw(rate, rates, () => rates.map((value) => el("option", { value }, percent(value))));
  rate.value = current;
  anyAngle.value = isAuto ? "auto" : isAnyAngle;
}

const configure = (json) => edit(inspector, "PATCH", "settings", { json }).finally(showSettings);

function downloadResults() {
  const row = (photo) => {
    const { passed, score, defects } = photo.answer ?? {};
    return [photo.path, passed, score, defects?.map(({ label }) => label ?? "unnamed").join("; "), photos.batch.faultOf(photo)];
  };
  downloadCsv("inspected.csv", [["path", "passed", "score", "defects", "error"], ...photos.items.map(row)]);
}

byId("inspect-work").append(chooser, photos.element);
byId("good-work").append(teaching.element, goodChooser, settings);
inspector.onChange(showSettings);
byId("inspect-labels").append(labelList(inspector, { isFixed: (label) => label === GOOD }));
render();
