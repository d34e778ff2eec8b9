// Every way of giving pictures: choosing, photographing, dropping and pasting.
// Each picture is handed over as `{ file, path }`, where the path starts at the folder that was given, if any.
// Two folders may have one name, so each folder's pictures also share a number, `source`.

import { button, el } from "../core/dom.js";
import { hasWebcam, photograph } from "./camera.js";

const CLUTTER = /(^|\/)(\.|(thumbs\.db|desktop\.ini|__MACOSX)(\/|$))/i;

let folders = 0;

export const given = (file) => ({ file, path: file.webkitRelativePath || file.name });

function ofOneSource(pictures) {
  const source = ++folders;
  return pictures.map((picture) => ({ ...picture, source }));
}

/** `what` names the pictures that it wants, such as "good parts". */
export function picker(what, take, { several = true, camera = true } = {}) {
  const input = (attributes) => {
    const onchange = async ({ target }) => {
      const pictures = [...target.files].filter((file) => !CLUTTER.test(file.webkitRelativePath)).map(given);
      target.value = ""; // or the same file could not be chosen twice
      if (pictures.length) await take(target === folder ? ofOneSource(pictures) : pictures);
    };
    return el("input", { type: "file", hidden: true, onchange, ...attributes });
  };
  const [files, folder] = [input({ multiple: several }), input({ webkitdirectory: true })];
  const phoneCamera = input({ accept: "image/*", capture: "environment" });
  const useCamera = async () => {
    const photo = hasWebcam ? await photograph() : phoneCamera.click();
    if (photo) take([given(photo)]);
  };
  const buttons = el(
    "div.buttons",
    {},
    button("", several ? "Choose pictures" : "Choose a picture", () => files.click()),
    several && "webkitdirectory" in folder && button("", "Choose a folder", () => folder.click()),
    camera && button("", "Camera", useCamera),
  );
  const prompt = el("p", {}, el("span.for-mouse", {}, "Drop or paste "), el("span.for-touch", {}, "Add "), what);
  return el("div.picker", { role: "group", "aria-label": `Add ${what}` }, prompt, buttons, files, folder, phoneCamera);
}

/** Anywhere on the page: a drop that just missed a target would otherwise make the browser leave it. */
export function onDropOrPaste(take) {
  const hint = (isShown) => document.body.classList.toggle("dragging", isShown);
  const give = (pictures, target) => pictures.length && !document.querySelector("dialog[open]") && take(pictures, target);
  // On entering too, or a drop is lost when what lies under the pointer has just been redrawn.
  for (const kind of ["dragenter", "dragover"]) {
    addEventListener(kind, (event) => {
      event.preventDefault();
      hint(true);
    });
  }
  addEventListener("dragleave", () => hint(false));
  addEventListener("drop", async (event) => {
    event.preventDefault();
    hint(false);
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? picturesIn(entry).then(ofOneSource) : [given(item.getAsFile())];
    });
    await give((await Promise.all(found)).flat(), event.target);
  });
  addEventListener("paste", (event) => {
    if (event.clipboardData.files.length) event.preventDefault();
    give([...event.clipboardData.files].map(given), event.target);
  });
}

async function picturesIn(entry) {
  if (entry.isFile) return [{ file: await new Promise((...settle) => entry.file(...settle)), path: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const pictures = [];
  for (;;) {
    const children = await new Promise((...settle) => reader.readEntries(...settle));
    if (!children.length) return pictures.sort((a, b) => a.path.localeCompare(b.path, "en", { numeric: true }));
    for (const child of children) if (!CLUTTER.test(child.name)) pictures.push(...(await picturesIn(child)));
  }
}
