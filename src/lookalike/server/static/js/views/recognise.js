// The Recognise view: a card for each picture, the newest first.

import { button, byId, fill } from "../core/dom.js";
import { gallery } from "../core/state.js";
import { tallyOf } from "../core/words.js";
import { picker } from "../parts/picker.js";
import { Pile } from "../parts/pile.js";
import { ResultCard } from "./result-card.js";

const CARDS_A_PAGE = 100;
const chooser = picker("Drop or paste pictures, or a folder of them", take);
const outcomeOf = ({ taught, answer }) => (taught ? "taught" : answer.label === null ? "unknown" : "recognised");
const pile = new Pile({
  route: "recognize-many",
  asItGoes: true,
  needsLabels: true,
  csvName: "recognised.csv",
  tally: (items) => tallyOf(items.map(outcomeOf), ["recognised", "unknown", "taught"]),
  onChange: render,
  onClear: () => chooser.querySelector("button").focus(),
});
let shown = CARDS_A_PAGE;
const more = button("", "Show more pictures", () => {
  shown += CARDS_A_PAGE;
  render();
});

export const hasWork = () => pile.items.length > 0;

export function take(pictures) {
  if (!gallery.labels.length) throw new Error("It knows nothing yet. Teach it a first picture.");
  return pile.add(pictures);
}

function render() {
  const items = pile.items.filter((item) => item.answer || !pile.batch.faultOf(item)); // the summary names the others
  const cards = items.slice(0, shown).map((item) => (item.card ??= new ResultCard(item, pile)));
  for (const card of cards) card.render();
  fill(byId("results"), cards.map((card) => card.element));
  more.hidden = items.length <= shown;
  byId("results-rough").hidden = !items.some((item) => item.answer?.rough);
  byId("results-learning").hidden = !pile.isLearning;
  chooser.classList.toggle("slim", pile.items.length > 0);
}

byId("recognise-work").prepend(chooser, pile.batch.element);
byId("recognise-work").append(more);
render();
