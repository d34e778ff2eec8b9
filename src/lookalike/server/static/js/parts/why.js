// Heat maps of the parts that two pictures share.

import * as api from "../core/api.js";
import { openDialog } from "../core/dialogs.js";
import { button, el, named } from "../core/dom.js";
import { gallery } from "../core/state.js";
import { boxField, examplePicture, filePicture, LARGE } from "./pictures.js";

/** `sides` holds each picture's element and caption, and `maps` the server's answer. */
export function heatMaps(sides, maps) {
  const overlays = [maps.overlay, maps.other_overlay];
  const figures = sides.map(({ image, caption }, side) => {
    const overlay = el("img.picture.overlay", { src: overlays[side], alt: "Heat map" });
    return el("figure", {}, el("div.heat", {}, image, overlay), el("figcaption", {}, caption));
  });
  const toggle = button(".quiet", "Hide the heat map", () => {
    toggle.textContent = `${whole.classList.toggle("plain") ? "Show" : "Hide"} the heat map`;
  });
  const legend = el("span.legend.soft", {}, "No match", el("i"), "Close match");
  const caveat = el("p.soft", {}, "Bright parts have a counterpart in the other picture. The background counts for less.");
  const whole = el("div.why.stack", {}, el("div.pair", {}, figures), el("div.heading", {}, legend, toggle), caveat);
  return whole;
}

export async function showWhy({ file, box }, example) {
  const maps = await api.post("explain", { file, box: boxField(box), example: example.id });
  const sides = [
    { image: filePicture(file, box), caption: "Your picture" },
    { image: examplePicture(gallery, example, LARGE), caption: ["Example of ", named(example.label)] },
  ];
  openDialog(["What it shares with ", named(example.label)], heatMaps(sides, maps), { wide: true });
}
