// The Recent view: the answers that the server has kept, as they were given. The filters hold for the chart, the CSV and erasing.

import * as api from "../core/api.js";
import { confirmLoss, openDialog } from "../core/dialogs.js";
import { downloadCsv } from "../core/downloads.js";
import { button, byId, draw, el, named, newestOnly } from "../core/dom.js";
import { gallery, inspector, onReading } from "../core/state.js";
import { chance, counted, moment, wordsOf } from "../core/words.js";
import { answerPicture, LARGE } from "../parts/pictures.js";
import { trend } from "../parts/trend.js";

const ROWS_A_PAGE = 60;
const TONES = { recognised: "good", passed: "good", found: "good", failed: "bad" };
const filters = byId("recent-filters");
const ask = newestOnly((collections) =>
  Promise.all(collections.map(async (collection) => (await api.get(`${collection.prefix}recent`)).map((answer) => ({ ...answer, collection })))),
);
let [answers, shown, state, loadedAt] = [[], ROWS_A_PAGE, null, null];
let tiles = new Map();

export async function onShow() {
  const now = state && JSON.stringify([state.gallery, state.inspector]);
  if (byId("recent-view").hidden || now === loadedAt) return;
  loadedAt = now;
  try {
    answers = (await ask(state.inspector ? [gallery, inspector] : [gallery])).flat().sort((a, b) => b.id - a.id);
  } catch (error) {
    loadedAt = null;
    throw error;
  }
  render();
}

const summaryOf = ({ job, labels }) =>
  Object.entries(labels)
    .map(([label, count]) => (job === "recognize" ? label : `${label} × ${count}`))
    .join("; ");

/** Without `byOutcome`, all outcomes count, as a share needs. */
function chosen({ byOutcome = true } = {}) {
  const { outcome, hours, words } = Object.fromEntries(new FormData(filters));
  const [since, wanted] = [hours ? Date.now() - hours * 3_600_000 : 0, wordsOf(words)];
  const hasWords = ({ labels, perhaps, taught, path }) => {
    const text = wanted.length && wordsOf([...Object.keys(labels), perhaps, taught, path].join(" ")).join("");
    return wanted.every((word) => text.includes(word));
  };
  return answers.filter((answer) => (!byOutcome || !outcome || answer.outcome === outcome) && Date.parse(answer.time) >= since && hasWords(answer));
}

function render() {
  const [listed, charted] = [chosen(), chosen({ byOutcome: false })];
  const { most_answers: most, biometric } = state.gallery;
  const none = biometric ? "Answers about people are not kept, unless the server is started with --keep-faces." : "This server keeps no answers.";
  byId("recent-limit").textContent = most
    ? `The last ${counted(most, "answer")} of Recognise and Find, and as many of Inspect, are kept for 30 days with a small picture.`
    : none;
  byId("recent-work").hidden = !answers.length;
  byId("recent-none").hidden = answers.length > 0 || !most;
  byId("recent-count").textContent =
    listed.length < answers.length ? `${listed.length.toLocaleString("en")} of ${counted(answers.length, "answer")}` : counted(answers.length, "answer");
  byId("recent-more").hidden = listed.length <= shown;
  byId("recent-erase").disabled = byId("recent-csv").disabled = !listed.length;
  const ofJob = (job) => charted.filter((answer) => answer.job === job);
  draw(
    byId("recent-trends"),
    charted.map(({ id }) => id),
    () => [trend("Unknown", ofJob("recognize"), "unknown"), trend("Failed", ofJob("inspect"), "failed")],
  );
  const keyOf = ({ id, collection, taught }) => JSON.stringify([collection.name, id, taught]);
  tiles = new Map(listed.slice(0, shown).map((answer) => [keyOf(answer), tiles.get(keyOf(answer)) ?? tile(answer)]));
  draw(byId("recent-list"), [...tiles.keys()], () => [...tiles.values()]);
}

function tile(answer) {
  const { collection, job, outcome, path, perhaps, score, taught, time } = answer;
  const enlarge = () => openDialog(named(path ?? "The picture"), answerPicture(collection, answer, LARGE));
  const verdict = outcome === "recognised" ? ` ${chance(score)} chance` : perhaps !== null && [" Perhaps ", named(perhaps)];
  return el(
    "li.card",
    {},
    button(".tile", answerPicture(collection, answer), enlarge, { "aria-label": `Enlarge ${path}` }),
    el(
      "div",
      {},
      el("h3", {}, named(summaryOf(answer))),
      el("p.soft", {}, el(`span.badge.${TONES[outcome] ?? "warn"}`, {}, outcome === "nothing" ? "nothing found" : outcome), job === "recognize" && verdict),
      taught !== null && el("p.taught", {}, "Taught as ", named(taught)),
      el("p.soft", {}, named(path), el("br"), moment(time)),
    ),
  );
}

byId("recent-csv").onclick = () => {
  const row = (answer) => [answer.time, answer.job, answer.path, answer.outcome, summaryOf(answer), answer.perhaps, answer.score, answer.taught];
  downloadCsv("recent.csv", [["time", "job", "path", "outcome", "label", "perhaps", "score", "taught"], ...chosen().map(row)]);
};
byId("recent-erase").onclick = async () => {
  const listed = chosen();
  const save = async () => {
    for (const [{ prefix }, some] of Map.groupBy(listed, ({ collection }) => collection)) {
      await api.write("POST", `${prefix}recent/erasures`, { json: { answers: some.map(({ id }) => id) } });
    }
  };
  const consequence = "Their pictures are deleted too. What was taught from them stays. This cannot be undone.";
  if (!(await confirmLoss(`Erase ${counted(listed.length, "answer")} for good?`, consequence, "Erase for good", { save }))) return;
  loadedAt = null;
  await onShow();
  byId("recent-title").focus();
};
byId("recent-more").onclick = () => {
  shown += ROWS_A_PAGE;
  render();
};
filters.oninput = render;
filters.onsubmit = (event) => event.preventDefault();
onReading((reading) => {
  state = reading;
  return onShow();
});
