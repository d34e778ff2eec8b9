// The Compare view: whether a picture is of the same kind as another, or of the label that it claims.

import * as api from "../core/api.js";
import { byId, el, fill, named, newestOnly, onSubmit } from "../core/dom.js";
import { gallery } from "../core/state.js";
import { chance } from "../core/words.js";
import { detailsOf } from "../parts/details.js";
import { labelField } from "../parts/naming.js";
import { picker } from "../parts/picker.js";
import { filePicture, thumbnailOf } from "../parts/pictures.js";
import { heatMaps } from "../parts/why.js";

const answer = byId("compare-answer");
const sides = ["first", "second"].map((which) => {
  const side = { shown: el("div", { hidden: true }) };
  side.chooser = picker(`the ${which} picture`, ([{ file }]) => place(side, file).then(compare), { several: false });
  side.element = el("div.stack", { role: "group", "aria-label": `The ${which} picture` }, side.shown, side.chooser);
  return side;
});
const field = labelField(gallery, "Or check the first picture against a label");
/** The label that stands in for the second picture. */
let claim = null;

export async function take(pictures, target) {
  if (pictures.length > 2) throw new Error(`Compare takes two pictures, not ${pictures.length}.`);
  const aimedAt = sides.find((side) => side.element.contains(target)) ?? sides.find((side) => !side.file) ?? sides[1];
  await Promise.all(pictures.map(({ file }, index) => place(pictures.length === 2 ? sides[index] : aimedAt, file)));
  await compare();
}

async function place(side, file) {
  if (file) await thumbnailOf(file); // fails for what is not a picture
  if (file && side === sides[1]) claim = null;
  side.file = file;
  side.chooser.classList.toggle("slim", Boolean(file));
  fill(side.shown, file && el("figure", {}, filePicture(file), el("figcaption", {}, named(file.name)))).hidden = !file;
}

const ask = newestOnly(({ wasAnswered, ...fields }) =>
  // Some models have no heat maps, and the verdict stands without one.
  Promise.all([api.ask("verify", [{ wasAnswered }], fields), fields.other && api.post("explain", fields).catch(() => null)]),
);

async function compare({ isAgain = false } = {}) {
  if (claim !== null && !gallery.find(claim)) claim = null;
  const [[{ file }, { file: other }], label] = [sides, claim];
  if (!file || (!other && label === null)) return void fill(answer);
  if (!isAgain) fill(answer, el("p.card", {}, "Comparing…"));
  const [verification, maps] = await ask({ file, other, label, wasAnswered: isAgain }).catch((error) => {
    fill(answer);
    throw error;
  });
  const pictures = maps && [file, other].map((each) => ({ image: filePicture(each), caption: named(each.name) }));
  fill(answer, el("div.card.stack", {}, verdict(verification, label), maps && heatMaps(pictures, maps)));
  if (!isAgain) answer.scrollIntoView({ block: "nearest" });
}

function verdict({ same, confidence, undecided }, label) {
  if (undecided) {
    const reason = "Two people's faces are more alike than two views of one shoe, so it must know the sort of picture. ";
    return [el("h2", {}, "It cannot tell"), el("p", {}, reason, el("a", { href: "#teach" }, "Teach it"), " a few different things of this sort first.")];
  }
  const titles =
    label === null
      ? ["The same kind of thing", "Not alike enough to be called the same"]
      : [
          ["It is ", named(label)],
          ["It does not pass as ", named(label)],
        ];
  return [
    el("h2", {}, titles[same ? 0 : 1]),
    el("p", {}, `The chance of a match is about ${chance(confidence)}.`),
    label !== null && same && detailsOf(gallery.find(label)?.details),
  ];
}

const claimForm = onSubmit(el("form.card.stack.unless-empty", {}, field.element, el("div.buttons", {}, el("button", {}, "Check"))), async () => {
  const label = field.get();
  if (!gallery.find(label)) throw new Error(`It has no label “${label}”. Choose one from the list.`);
  if (!sides[0].file) throw new Error("Give the first picture, then check it.");
  await place(sides[1], null);
  claim = label;
  await compare();
});
fill(
  byId("compare-sides"),
  sides.map((side) => side.element),
).after(claimForm);
gallery.onChange(() => compare({ isAgain: true }));
