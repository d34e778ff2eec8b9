// The Recognise view: a card for each picture, the newest or the most doubtful first.

import { button, byId, el, fill } from "../core/dom.js";
import { gallery } from "../core/state.js";
import { tallyOf } from "../core/words.js";
import { Answers } from "../parts/answers.js";
import { picker } from "../parts/picker.js";
import { offerFind } from "./find.js";
import { ResultCard, taughtAs } from "./result-card.js";

const CARDS_A_PAGE = 100;
const chooser = picker("pictures, or a folder of them", take);
const doubtfulFirst = el("input", { type: "checkbox", onchange: render });
const outcomeOf = (item) => (taughtAs(item) ? "taught" : item.answer.label === null ? "unknown" : "recognised");
const answers = new Answers({
  tally: (items) => tallyOf(items.map(outcomeOf), ["recognised", "unknown", "taught"]),
  columnsOf: (item) => ({
    label: taughtAs(item) ?? item.answer?.label,
    perhaps: taughtAs(item) ? null : item.answer?.perhaps,
    confidence: item.answer?.confidence,
  }),
  remedy: offerFind,
  controls: [el("label.check", {}, doubtfulFirst, "Doubtful first")],
  onChange: render,
  onClear: () => chooser.querySelector("button").focus(),
});
let shown = CARDS_A_PAGE;
const more = button("", "Show more pictures", () => {
  shown += CARDS_A_PAGE;
  render();
});

export const hasWork = () => answers.items.length > 0;

export function take(pictures) {
  if (!gallery.labels.length) throw new Error("It knows nothing yet. Teach it a first picture.");
  return answers.add(pictures);
}

/** Unknown pictures rank below all that were named. A card keeps its first rank, so that none moves under the pointer. */
function rankOf(item) {
  if (!doubtfulFirst.checked) item.rank = null;
  else if (item.answer) item.rank ??= item.answer.confidence + (item.answer.label === null ? 0 : 1);
  return item.rank ?? 2;
}

function render() {
  const items = answers.items.filter((item) => !answers.batch.faultOf(item)); // the summary names the others
  items.sort((a, b) => rankOf(a) - rankOf(b));
  const cards = items.slice(0, shown).map((item) => (item.card ??= new ResultCard(item, answers)));
  for (const card of cards) card.render();
  fill(
    byId("results"),
    cards.map((card) => card.element),
  );
  more.hidden = items.length <= shown;
  chooser.classList.toggle("slim", answers.items.length > 0);
}

byId("recognise-work").prepend(chooser, answers.batch.element, answers.notice);
byId("recognise-work").append(more);
render();
