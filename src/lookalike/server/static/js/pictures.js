// Showing pictures. All come through the API: an <img> cannot send the token, and browsers read neither TIFF nor DICOM.

import * as api from "./api.js";
import { el, whenVisible } from "./dom.js";

const SMALL = 160;
export const LARGE = 512;
const thumbnails = new Map(); // ids are never reused, so these cannot go stale

/** A box is [left, top, right, bottom] as shares of the picture. This is its form in the API. */
export const boxField = (box) => box?.map((edge) => `${(edge * 100).toFixed(2)}%`).join(",");

/** A file as the server reads it, as an address for an <img>. */
export const previewOf = async (file, box) =>
  URL.createObjectURL(await api.postForPicture("preview", { file, box: boxField(box) }));

export const picture = (src, alt) => el("img.picture", { src, alt });

export function examplePicture(example, side = SMALL) {
  const image = picture(null, "");
  const key = `${example.id} ${side}`;
  return whenVisible(image, async () => {
    try {
      if (!thumbnails.has(key)) {
        thumbnails.set(key, URL.createObjectURL(await api.getPicture(`examples/${example.id}/thumbnail`, { side })));
      }
      image.src = thumbnails.get(key);
      image.alt = `Example of ${example.label}`;
    } catch {
      image.alt = "No picture";
    }
  });
}
