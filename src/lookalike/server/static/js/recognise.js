// The Recognise view: a card for each picture, the newest first.

import { byId } from "./dom.js";
import { labels } from "./labels.js";
import { picker } from "./picker.js";
import { ResultCard } from "./result-card.js";

const AT_ONCE = 2; // leaves room for a confirmation to overtake a long batch
const chooser = picker("Drop or paste pictures, or a folder of them", take);
const cards = [];

export async function take(files) {
  if (!labels.length) throw new Error("It knows nothing yet. Teach it a first picture.");
  const added = files.map((file) => new ResultCard(file, tally));
  cards.push(...added);
  byId("results").prepend(...added.map((card) => card.element));
  tally();
  const turns = added.values();
  const work = async () => {
    for (const card of turns) if (card.element.isConnected) await card.recognise();
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
}

function tally() {
  const counts = { recognised: 0, unknown: 0, taught: 0, failed: 0, waiting: 0 };
  for (const card of cards) counts[card.state]++;
  const present = Object.entries(counts).filter(([, count]) => count);
  byId("results-tally").textContent = present.map(([state, count]) => `${count} ${state}`).join(", ") + ".";
  byId("results-rough").hidden = !cards.some((card) => card.isRough);
  byId("results-heading").hidden = !cards.length;
  chooser.classList.toggle("slim", cards.length > 0);
}

byId("recognise-picker").append(chooser);
byId("results-clear").onclick = () => {
  for (const card of cards.splice(0)) card.release();
  byId("results").replaceChildren();
  tally();
  chooser.querySelector("button").focus();
};
