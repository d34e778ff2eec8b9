// Every way of giving pictures: choosing, photographing, dropping and pasting.

import { hasWebcam, photograph } from "./camera.js";
import { button, el } from "./dom.js";

const CLUTTER = /^(\.|thumbs\.db$|desktop\.ini$|__MACOSX$)/i;

export function picker(prompt, take, { several = true, camera = true } = {}) {
  const input = (attributes) => {
    const onchange = ({ target }) => {
      const files = [...target.files];
      target.value = ""; // or the same file could not be chosen twice
      if (files.length) take(files);
    };
    return el("input", { type: "file", hidden: true, onchange, ...attributes });
  };
  const chooser = input({ multiple: several });
  const phoneCamera = input({ accept: "image/*", capture: "environment" });
  const useCamera = async () => {
    const photo = hasWebcam ? await photograph() : phoneCamera.click();
    if (photo) take([photo]);
  };
  const buttons = el(
    "div.buttons",
    {},
    button("", several ? "Choose pictures" : "Choose a picture", () => chooser.click()),
    camera && button("", "Camera", useCamera),
  );
  return el("div.picker", {}, el("p.for-mouse", {}, prompt), buttons, chooser, phoneCamera);
}

/** Anywhere on the page: a drop that just missed a target would otherwise make the browser leave it. */
export function onDropOrPaste(take) {
  const hint = (isShown) => document.body.classList.toggle("dragging", isShown);
  const give = (files, target) => files.length && !document.querySelector("dialog[open]") && take(files, target);
  addEventListener("dragover", (event) => {
    event.preventDefault();
    hint(true);
  });
  addEventListener("dragleave", () => hint(false));
  addEventListener("drop", async (event) => {
    event.preventDefault();
    hint(false);
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesIn(entry) : [item.getAsFile()];
    });
    give((await Promise.all(found)).flat(), event.target);
  });
  addEventListener("paste", (event) => {
    if (event.clipboardData.files.length) event.preventDefault();
    give([...event.clipboardData.files], event.target);
  });
}

async function filesIn(entry) {
  if (entry.isFile) return [await new Promise((resolve, reject) => entry.file(resolve, reject))];
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return files;
    for (const child of batch) if (!CLUTTER.test(child.name)) files.push(...(await filesIn(child)));
  }
}
