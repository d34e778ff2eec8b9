// The Compare view: two pictures, whether they are of one kind, and what they share.

import * as api from "./api.js";
import { byId, el, fill, named, newestOnly } from "./dom.js";
import { picker } from "./picker.js";
import { picture, previewOf } from "./pictures.js";
import { heatMaps } from "./why.js";
import { chance } from "./words.js";

const sides = ["first", "second"].map((which) => {
  const side = { shown: el("div", { hidden: true }), preview: newestOnly(previewOf) };
  side.chooser = picker(`Drop or paste the ${which} picture`, ([file]) => place(side, file), { several: false });
  side.element = el("div.stack", { role: "group", "aria-label": `The ${which} picture` }, side.shown, side.chooser);
  return side;
});

export async function take(files, target) {
  if (files.length > 2) throw new Error(`Compare takes two pictures, not ${files.length}.`);
  if (files.length === 2) return Promise.all(sides.map((side, index) => place(side, files[index])));
  const aimedAt = sides.find((side) => side.element.contains(target));
  return place(aimedAt ?? sides.find((side) => !side.file) ?? sides[1], files[0]);
}

const ask = newestOnly((fields) =>
  // Some models have no heat maps, and the verdict stands without one.
  Promise.all([api.post("verify", fields), api.post("explain", fields).catch(() => null)]),
);

async function place(side, file) {
  const src = await side.preview(file);
  if (side.src) URL.revokeObjectURL(side.src);
  Object.assign(side, { file, src });
  side.chooser.classList.add("slim");
  fill(side.shown, el("figure", {}, picture(src, ""), el("figcaption", {}, named(file.name)))).hidden = false;
  if (!sides.every((each) => each.file)) return;
  fill(byId("compare-answer"));
  const [verification, maps] = await ask({ file: sides[0].file, other: sides[1].file });
  const pictures = sides.map(({ src, file }) => ({ image: picture(src, ""), caption: named(file.name) }));
  fill(byId("compare-answer"), el("div.card.stack", {}, ...verdict(verification), maps && heatMaps(pictures, maps)));
  byId("compare-answer").firstChild.scrollIntoView({ block: "nearest" });
}

function verdict({ same, confidence, rough }) {
  const caveat = rough ? " This is a rough judgement: teaching it more labels of this sort of picture makes it firmer." : "";
  return [
    el("h2", {}, same ? "The same kind of thing" : "Not alike enough to be called the same"),
    el("p", {}, `The chance that they are of one kind is about ${chance(confidence)}.`, el("span.soft", {}, caveat)),
  ];
}

fill(byId("compare-sides"), sides.map((side) => side.element));
