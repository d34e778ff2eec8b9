// Marking the part of a picture that matters, with a pointer or the keyboard.

import { button, el } from "./dom.js";

const SMALLEST = 0.01;
const STEP = 0.02;
const TALLEST_VH = 42;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const within = (value, low, high) => Math.min(high, Math.max(low, value));

/** Edits `item.box`: [left, top, right, bottom] as shares of the picture at `src`, or null for all of it. */
export function boxEditor(src, item) {
  const frame = el("div.box");
  const image = el("img", { src, alt: "", draggable: "false" });
  const purpose = "The picture. Arrow keys move the box, and resize it with Shift.";
  const canvas = el("div.canvas", { tabindex: 0, role: "application", "aria-label": purpose }, image, frame);
  const hint = el("span.soft");
  const toggle = button(".quiet", "", () => {
    show(item.box ? null : [0.25, 0.25, 0.75, 0.75]);
    if (item.box) canvas.focus();
  });

  function show(box) {
    item.box = box;
    frame.hidden = !box;
    toggle.textContent = box ? "Remove the box" : "Add a box";
    hint.textContent = box ? "Drag again, or use arrows and Shift+arrows." : "Optional: drag a box round what matters.";
    if (box) frame.style.inset = [box[1], 1 - box[2], 1 - box[3], box[0]].map((gap) => `${gap * 100}%`).join(" ");
  }

  function pointAt({ clientX, clientY }) {
    const { left, top, width, height } = canvas.getBoundingClientRect();
    return [within((clientX - left) / width, 0, 1), within((clientY - top) / height, 0, 1)];
  }

  let start;
  canvas.addEventListener("pointerdown", (event) => {
    start = pointAt(event);
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    const [[x0, y0], [x1, y1]] = [start, pointAt(event)];
    if (Math.min(Math.abs(x1 - x0), Math.abs(y1 - y0)) < SMALLEST) return;
    show([Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)]);
  });
  canvas.addEventListener("keydown", (event) => {
    if (!item.box || !ARROWS[event.key]) return;
    event.preventDefault();
    show((event.shiftKey ? resized : moved)(item.box, ...ARROWS[event.key].map((sign) => sign * STEP)));
  });
  // The canvas hugs the picture, so that shares of one are shares of the other.
  image.onload = () => (canvas.style.width = `${(TALLEST_VH * image.naturalWidth) / image.naturalHeight}vh`);
  show(item.box ?? null);
  return el("div.editor.stack", {}, canvas, el("div.heading", {}, hint, toggle));
}

function moved([left, top, right, bottom], x, y) {
  const [across, down] = [within(x, -left, 1 - right), within(y, -top, 1 - bottom)];
  return [left + across, top + down, right + across, bottom + down];
}

const resized = ([left, top, right, bottom], x, y) =>
  [left, top, within(right + x, left + SMALLEST, 1), within(bottom + y, top + SMALLEST, 1)];
