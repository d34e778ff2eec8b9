// A picture that zooms, with boxes on it, one of which can be drawn and adjusted by mouse, touch or keyboard.
// A box is [left, top, right, bottom] as shares of the picture. A finger scrolls, and draws only after a press.

import { button, draw, el, named, newestOnly } from "../core/dom.js";
import { previewOf, thumbnailOf } from "./pictures.js";

const DETAIL = 3072; // pixels a side
const MOST_ZOOM = 16;
const SMALLEST_PIXELS = 8; // on the screen; less is a slip of the hand
const STEP = 0.02;
const FEW_MARKS = 12;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const within = (value, low, high) => Math.min(high, Math.max(low, value));
const spanning = ([x0, y0], [x1, y1]) => [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];

function placed(element, [left, top, right, bottom]) {
  element.style.inset = [top, 1 - right, 1 - bottom, left].map((gap) => `${gap * 100}%`).join(" ");
  return element;
}

export class Viewer {
  #file = null;
  #draft = null;
  #zoom = 1;
  #isArmed = false;
  #image = el("img", { alt: "", draggable: "false" });
  #overlay = el("img.overlay", { alt: "Heat map", hidden: true });
  #marks = el("div.marks", { tabindex: -1, onkeydown: (event) => this.#stepThroughMarks(event) });
  #corners = [el("i.corner"), el("i.corner")];
  #frame = el(
    "div.draft",
    { tabindex: 0, role: "application", "aria-label": "The box. Arrow keys move it, and resize it with Shift. Enter goes on to its name." },
    this.#corners,
  );
  #canvas = el("div.canvas", {}, this.#image, this.#overlay, this.#marks, this.#frame);
  #viewport = el("div.viewport", { tabindex: 0, role: "group", "aria-label": "The picture" }, this.#canvas);
  #hint = el("span.soft");
  #toggle = button("", "", () => (this.#draft ? this.#change(null, true) : this.#begin()));
  #preview = newestOnly(previewOf);

  /** `onDraft(box, isDrawn)` hears of each box that the user leaves; `isDrawn` when it was just drawn anew. Enter on the box calls `onEnter`. */
  constructor({ purpose, onDraft, onEnter, removal = "Remove the box" }) {
    Object.assign(this, { purpose, onDraft, onEnter, removal });
    const zoom = (sign, name, factor) => button(".zoom", sign, () => this.#zoomBy(factor), { "aria-label": name });
    const tools = el("div.buttons", {}, zoom("−", "Zoom out", 1 / 2), zoom("+", "Zoom in", 2), this.#toggle);
    this.element = el("div.viewer.stack", {}, this.#viewport, el("div.heading", {}, this.#hint, tools));
    this.#image.onload = () => this.#canvas.style.setProperty("--shape", this.#image.naturalWidth / this.#image.naturalHeight);
    this.#frame.onkeydown = (event) => this.#nudge(event);
    this.#canvas.onpointerdown = (event) => this.#drag(event);
    this.#viewport.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.draft = null;
  }

  /** The browser's own thumbnail stands in until the server's reading arrives. */
  async show(file) {
    if (file === this.#file) return;
    this.#file = file;
    this.#zoomBy(1 / this.#zoom);
    this.#image.removeAttribute("src");
    this.#image.alt = "";
    thumbnailOf(file).then(
      (src) => file === this.#file && !this.#image.src && (this.#image.src = src),
      () => {},
    );
    try {
      Object.assign(this.#image, { src: await this.#preview(file, { side: DETAIL }), alt: file.name });
    } catch (error) {
      this.#image.removeAttribute("src");
      this.#image.alt = error.message;
    }
  }

  get draft() {
    return this.#draft;
  }

  set draft(box) {
    this.#draft = box;
    this.#isArmed &&= Boolean(box);
    this.#canvas.classList.toggle("armed", this.#isArmed);
    this.#frame.hidden = !box;
    this.#toggle.textContent = box ? this.removal : "Add a box";
    this.#hint.textContent = this.#isArmed
      ? "Drag across the picture, or use arrows and Shift+arrows."
      : box
        ? "Drag a corner to adjust it, or use arrows and Shift+arrows."
        : this.purpose;
    if (box) placed(this.#frame, box);
  }

  set overlay(src) {
    this.#overlay.hidden = !src;
    if (src) this.#overlay.src = src;
  }

  /** Each has a `box`, a `name`, a `hue` and perhaps a `note`. Arrow keys step through them, and so does Tab unless they are many. */
  setMarks(marks, onPick) {
    const mark = ({ box, name, hue, note }, index) => {
      const pick = () => this.onPick(index);
      const title = note ? `${name}, ${note}` : name;
      const element = button(".mark", el("span", {}, named(name)), pick, {
        title,
        "aria-label": `Box ${index + 1}: ${title}`,
        tabindex: index && marks.length > FEW_MARKS ? -1 : 0,
      });
      element.classList.toggle("high", box[1] < 0.05); // its name would be cut off above it
      element.style.setProperty("--hue", hue);
      element.style.zIndex = Math.round(100 * (1 - (box[2] - box[0]) * (box[3] - box[1]))); // so that a small one can be pressed
      return placed(element, box);
    };
    this.onPick = onPick;
    this.#marks.classList.toggle("crowded", marks.length > FEW_MARKS);
    draw(this.#marks, marks, () => marks.map(mark));
  }

  focus() {
    (this.#draft ? this.#frame : this.#viewport).focus({ preventScroll: true });
  }

  #change(box, isDrawn) {
    this.draft = box;
    this.onDraft?.(box, isDrawn);
  }

  /** Puts a box in the middle of what is on show, and lets the next touch draw another. */
  #begin() {
    const { left, top, right, bottom } = this.#viewport.getBoundingClientRect();
    const [x0, y0, x1, y1] = spanning(this.#pointAt({ clientX: left, clientY: top }), this.#pointAt({ clientX: right, clientY: bottom }));
    this.#isArmed = true;
    this.#change([(3 * x0 + x1) / 4, (3 * y0 + y1) / 4, (x0 + 3 * x1) / 4, (y0 + 3 * y1) / 4], true);
    this.focus();
  }

  #pointAt({ clientX, clientY }) {
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    return [within((clientX - left) / width, 0, 1), within((clientY - top) / height, 0, 1)];
  }

  #drag(down) {
    const corner = this.#corners.indexOf(down.target);
    if (down.button || !down.isPrimary || (corner < 0 && down.pointerType !== "mouse" && !this.#isArmed)) return;
    const anchor = corner < 0 ? this.#pointAt(down) : this.#draft.slice(corner ? 0 : 2, corner ? 2 : 4);
    const [before, listening] = [this.#draft, new AbortController()];
    const on = (kind, listener) => addEventListener(kind, (event) => event.pointerId === down.pointerId && listener(event), listening);
    on("pointermove", (event) => {
      const [box, { width, height }] = [spanning(anchor, this.#pointAt(event)), this.#canvas.getBoundingClientRect()];
      if (Math.min((box[2] - box[0]) * width, (box[3] - box[1]) * height) < SMALLEST_PIXELS) return;
      this.#canvas.setPointerCapture(event.pointerId); // only now, so that a plain press still reaches a box
      this.draft = box;
    });
    on("pointerup", () => {
      listening.abort();
      if (this.#draft === before) return;
      this.#isArmed = false;
      this.#change(this.#draft, corner < 0);
    });
    on("pointercancel", () => {
      listening.abort();
      this.draft = before;
    });
  }

  #nudge(event) {
    if (event.key === "Enter" && this.onEnter) {
      event.preventDefault(); // or the field that takes the focus would be submitted
      this.onEnter();
    }
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const step = STEP / this.#zoom;
    const [[left, top, right, bottom], [x, y]] = [this.#draft, ARROWS[event.key].map((sign) => sign * step)];
    const [across, down] = [within(x, -left, 1 - right), within(y, -top, 1 - bottom)];
    const resized = [left, top, within(right + x, left + step, 1), within(bottom + y, top + step, 1)];
    this.#change(event.shiftKey ? resized : [left + across, top + down, right + across, bottom + down], false);
    this.#frame.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #stepThroughMarks(event) {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    event.target[Math.min(...ARROWS[event.key]) < 0 ? "previousSibling" : "nextSibling"]?.focus();
  }

  /** A touchpad's pinch arrives as Ctrl and the wheel. */
  #wheel(event) {
    if (!event.ctrlKey) return;
    event.preventDefault();
    this.#zoomBy(2 ** within(-event.deltaY / 100, -0.5, 0.5), event);
  }

  /** Keeps still the point under the pointer. With no pointer, it brings the box, or the middle, to the middle. */
  #zoomBy(factor, pointer) {
    const view = this.#viewport.getBoundingClientRect();
    const { clientX, clientY } = pointer ?? { clientX: view.left + view.width / 2, clientY: view.top + view.height / 2 };
    const box = !pointer && this.#draft;
    const [x, y] = box ? [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2] : this.#pointAt({ clientX, clientY });
    this.#zoom = within(this.#zoom * factor, 1, MOST_ZOOM);
    this.#canvas.style.setProperty("--zoom", this.#zoom);
    const { left, top, width, height } = this.#canvas.getBoundingClientRect();
    this.#viewport.scrollBy(left + x * width - clientX, top + y * height - clientY);
  }
}
