// What a check-up found, as cards. Each picture opens its example, to be moved or removed.

import { button, el, named } from "./dom.js";
import { showExample } from "./gallery.js";
import { examplePicture } from "./pictures.js";
import { counted } from "./words.js";

export function findings({ verdict, notes, confusable, suspects, needs }) {
  const pairs = confusable.map(({ first, second, mistakes }) => {
    const evidence = mistakes ? `${counted(mistakes, "example")} taken for the other label.` : "Their examples look alike.";
    return finding([first, second], [named(first.label), " and ", named(second.label)], evidence);
  });
  const doubts = suspects.map(({ example, looks_like, reason }) => finding([example, looks_like], named(example.label), reason));
  const wishes = needs.map(({ label, reason }) => summary(named(label), reason));
  return [
    card("How well it does", [el("p", {}, verdict), ...notes.map((note) => el("p.soft", {}, note))]),
    card("Labels that it confuses", pairs.length ? pairs : [el("p.soft", {}, "None found.")]),
    card("Examples to look at again", doubts),
    card("Labels that another picture would help", wishes),
  ];
}

const card = (title, rows) => rows.length > 0 && el("section.card.stack", {}, el("h2", {}, title), rows);

const summary = (title, reason) => el("div", {}, el("h3", {}, title), el("p.soft", {}, reason));

function finding(examples, title, reason) {
  const tile = (example) =>
    button(".tile", examplePicture(example), () => showExample(example), { "aria-label": `Example ${example.id} of ${example.label}` });
  return el("div.finding", {}, examples.map((example) => (example ? tile(example) : el("span"))), summary(title, reason));
}
