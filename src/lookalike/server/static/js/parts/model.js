// Choosing what an empty gallery is for, and showing the download of any model.

import * as api from "../core/api.js";
import { openDialog } from "../core/dialogs.js";
import { byId, el, whileBusy } from "../core/dom.js";
import { tell } from "../core/messages.js";
import { onReading, refresh } from "../core/state.js";

const CAUTION = [
  "Teach it only people who have agreed to it.",
  "It cannot tell a live face from a photo of one, and it errs more for some groups of people than for others.",
  "Removing a person erases them for good.",
];
const [choices, banner] = [byId("subject"), byId("download")];
let preparing = 0;

async function choose(subject) {
  const caution = el(
    "ul",
    {},
    CAUTION.map((sentence) => el("li", {}, sentence)),
  );
  if (subject === "people" && !(await openDialog("Use this gallery for people?", caution, { accept: "Use the face model" }))) return;
  preparing++;
  showDownload([]);
  try {
    await api.write("PUT", "model", { json: { subject } });
    tell("The model is ready.");
  } finally {
    preparing--;
    await refresh();
  }
}

export function showDownload([download]) {
  const megabytes = (bytes) => Math.round(bytes / 1e6).toLocaleString("en");
  const [words, bar] = banner.children;
  banner.hidden = !download && !preparing;
  words.textContent = download
    ? `Downloading ${download.repository}, once: ${megabytes(download.done)} of ${megabytes(download.total)} MB`
    : "Getting the model ready…";
  if (download) bar.value = download.done / download.total;
  else bar.removeAttribute("value");
}

onReading(({ subject, downloads }) => {
  document.body.classList.toggle("choosing", subject !== null);
  for (const choice of choices.querySelectorAll("button")) choice.ariaPressed = choice.value === subject;
  showDownload(downloads);
});
for (const choice of choices.querySelectorAll("button")) choice.onclick = () => whileBusy(choice, () => choose(choice.value));
