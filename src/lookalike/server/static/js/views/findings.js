// What a check-up found, as cards. Each picture opens its example, to be moved or removed.

import { button, el, named } from "../core/dom.js";
import { gallery } from "../core/state.js";
import { counted, outOf100 } from "../core/words.js";
import { merge, showExample } from "../parts/editing.js";
import { examplePicture } from "../parts/pictures.js";

const FEWEST_TO_MEASURE = 10;

export function findings(checkUp) {
  const { confusable, suspects, needs } = checkUp;
  const doubts = suspects.map(({ example, looks_like, reason }) =>
    finding([example, looks_like], summary(named(example.label), `${reason} Press it to move or remove it.`)),
  );
  return [
    card("How well it does", verdict(checkUp)),
    card("Labels that it confuses", confusable.length ? confusable.map(confusion) : [el("p.soft", {}, "None found.")]),
    card("Examples to look at again", doubts),
    card(
      "Labels that another picture would help",
      needs.map(({ label, reason }) => summary(named(label), reason)),
    ),
  ];
}

/** Only examples whose label has another can be tested, and a share of a handful means nothing. */
function verdict({ labels, examples, tested, accuracy, found, false_accepts: falseAccepts }) {
  if (labels < 2) return [el("p", {}, "With one label there is nothing to confuse. Teach it another.")];
  if (tested < FEWEST_TO_MEASURE) {
    return [el("p", {}, "Too few labels have a second picture to measure this. ", el("a", { href: "#teach" }, "Teach it"), " another picture of each.")];
  }
  const untested = tested < examples && ` It could test ${tested.toLocaleString("en")} of its ${counted(examples, "example")}.`;
  return [
    found != null && el("p", {}, `Of 100 new pictures of things that it knows, expect about ${outOf100(found)} to get the right label.`),
    falseAccepts != null && el("p", {}, `Of 100 pictures of similar things that it does not know, about ${outOf100(falseAccepts)} would get a label.`),
    el("p", {}, `Left out in turn, ${outOf100(accuracy)} in 100 examples were still closest to their own label.`),
    el("p.soft", {}, "Examples taken in one sitting flatter this. Try it on new pictures too.", untested),
  ];
}

function confusion({ first, second, mistakes }) {
  const evidence = mistakes ? `${counted(mistakes, "example")} taken for the other label.` : "Their examples look alike.";
  const [smaller, larger] = [second.label, first.label].sort((a, b) => gallery.find(a)?.examples - gallery.find(b)?.examples);
  const text = summary(
    [named(first.label), " and ", named(second.label)],
    `${evidence} If they differ, teach pictures that show how, with a box round that part.`,
  );
  const actions = [
    el("a.button", { href: "#teach" }, "Teach more"),
    button("", "They are the same…", () => merge(gallery, smaller, larger), { "aria-label": `They are the same: merge ${smaller} and ${larger}` }),
  ];
  return finding([first, second], text, el("div.buttons", {}, actions));
}

const card = (title, rows) => rows.length > 0 && el("section.card.stack", {}, el("h2", {}, title), rows);

const summary = (title, reason) => el("div", {}, el("h3", {}, title), el("p.soft", {}, reason));

function finding(examples, ...content) {
  const tile = (example) =>
    button(".tile", examplePicture(gallery, example), () => showExample(gallery, example), { "aria-label": `Example ${example.id} of ${example.label}` });
  return el(
    "div.finding",
    {},
    examples.map((example) => (example ? tile(example) : el("span"))),
    content,
  );
}
