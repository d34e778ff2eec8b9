// Taking a photograph with the webcam.

import { openDialog } from "../core/dialogs.js";
import { el } from "../core/dom.js";

/** Browsers offer the webcam only over HTTPS and on loopback. */
export const hasWebcam = Boolean(navigator.mediaDevices?.getUserMedia);

let taken = 0;

/** Resolves to a file, or null if cancelled. */
export async function photograph() {
  const wanted = { video: { facingMode: "environment", width: { ideal: 1920 } } };
  const stream = await navigator.mediaDevices.getUserMedia(wanted).catch(() => {
    throw new Error("The camera cannot be used. Connect or allow it, or choose a picture instead.");
  });
  try {
    const video = el("video", { playsinline: true, "aria-label": "What the camera sees" });
    Object.assign(video, { srcObject: stream, muted: true });
    await video.play();
    if (!(await openDialog("Camera", video, { accept: "Take the photo", wide: true }))) return null;
    const canvas = el("canvas", { width: video.videoWidth, height: video.videoHeight });
    canvas.getContext("2d").drawImage(video, 0, 0);
    const photo = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
    return new File([photo], `camera-${++taken}.jpg`, { type: photo.type });
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}
