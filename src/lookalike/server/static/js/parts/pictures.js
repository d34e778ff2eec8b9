// Showing pictures. An <img> cannot send the token, and browsers read neither TIFF nor DICOM, so none has a plain address.

import * as api from "../core/api.js";
import { el, whenVisible } from "../core/dom.js";

const SMALL = 160;
export const LARGE = 512;

/** A box is [left, top, right, bottom] as shares of the picture. This is its form in the API. */
export const boxField = (box) => box?.map((edge) => `${(edge * 100).toFixed(4)}%`).join(",");

export const asShares = (pixels, size) => pixels.map((edge, index) => edge / size[index % 2]);
export const asPixels = (box, size) => box.map((edge, index) => Math.round(edge * size[index % 2]));

export const bytesOf = (base64) => Uint8Array.from(atob(base64), (letter) => letter.charCodeAt());

/** Unlike an object URL, it is freed with the element that shows it. */
const asDataUrl = (blob) => new Promise((resolve) => Object.assign(new FileReader(), { onload: ({ target }) => resolve(target.result) }).readAsDataURL(blob));

/** A file as the server reads it, which is what boxes are measured on. */
export const previewOf = async (file, { box, side = LARGE } = {}) => asDataUrl(await api.postForFile("preview", { file, box: boxField(box), side }));

const thumbnails = new WeakMap();
let decoding = Promise.resolve(); // one at a time, since a photo takes far more memory than its file

/** Made in the browser where it can be, which spares an upload. */
export function thumbnailOf(file) {
  if (!thumbnails.has(file)) {
    const shrunk = decoding.then(() => shrink(file));
    decoding = shrunk.catch(() => {});
    thumbnails.set(
      file,
      shrunk.catch(() => previewOf(file)),
    );
  }
  return thumbnails.get(file);
}

async function shrink(file) {
  const bitmap = await createImageBitmap(file);
  const scale = Math.min(1, LARGE / Math.max(bitmap.width, bitmap.height));
  const canvas = el("canvas", { width: Math.ceil(bitmap.width * scale), height: Math.ceil(bitmap.height * scale) });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "white", imageSmoothingQuality: "high" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
  return canvas.toDataURL("image/jpeg", 0.85);
}

function lazyPicture(description, address) {
  const image = el("img.picture", { alt: "" });
  const show = (src) => Object.assign(image, { src, alt: description });
  return whenVisible(image, () => address().then(show, () => (image.alt = "No picture")));
}

export const filePicture = (file, box) => lazyPicture(file.name, () => (box ? previewOf(file, { box }) : thumbnailOf(file)));

export const answerPicture = (collection, { id, path }, side = SMALL) =>
  lazyPicture(path ?? "The picture", async () => asDataUrl(await api.getFile(`${collection.prefix}recent/${id}/picture`, { side })));

const remembered = new WeakMap();

/** `collection` is the gallery or the inspector. */
export function examplePicture(collection, { id, label }, side = SMALL) {
  return lazyPicture(`Example of ${label}`, async () => {
    if (remembered.get(collection)?.epoch !== collection.epoch) remembered.set(collection, { epoch: collection.epoch });
    const known = remembered.get(collection);
    return (known[`${id} ${side}`] ??= await asDataUrl(await api.getFile(`${collection.prefix}examples/${id}/thumbnail`, { side })));
  });
}
