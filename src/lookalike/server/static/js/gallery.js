// Browsing, renaming and removing labels and examples. Only what is on the screen is fetched.

import * as api from "./api.js";
import { askLabel, confirmLoss } from "./dialogs.js";
import { button, byId, el, fill, named, whenVisible } from "./dom.js";
import { changes, labels, refreshLabels } from "./labels.js";
import { tell } from "./messages.js";
import { examplePicture, LARGE } from "./pictures.js";
import { counted } from "./words.js";

const LABELS_A_PAGE = 40;
const FIRST_EXAMPLES = 13;
const MORE_EXAMPLES = 98;
let shown = LABELS_A_PAGE;
let rendered;

const folded = (text) => text.normalize("NFC").toLowerCase();

function render() {
  const wanted = folded(byId("gallery-filter").value.trim());
  const found = labels.filter(({ label }) => folded(label).includes(wanted));
  const page = found.slice(0, shown);
  byId("gallery-more").hidden = found.length <= shown;
  if (rendered === JSON.stringify(page)) return; // keeps the keyboard's place, and the rows that were opened
  rendered = JSON.stringify(page);
  fill(byId("gallery"), page.length ? page.map(row) : el("p.soft", {}, "No label has that in its name."));
}

function row({ label, examples: count }) {
  const tiles = el("div.thumbnails");
  const more = button(".tile", "", async () => (await load(MORE_EXAMPLES))[0]?.focus());
  let loaded = 0;

  async function load(limit) {
    const examples = await api.get("examples", { label, offset: loaded, limit }).catch((error) => {
      if (error.status !== 404) throw error;
      return []; // the label has gone meanwhile
    });
    const added = examples.map((example) =>
      button(".tile", examplePicture(example), () => showExample(example), { "aria-label": `Example ${example.id} of ${label}` }),
    );
    loaded += examples.length;
    more.textContent = `${count - loaded} more`;
    more.remove();
    tiles.append(...added, ...(loaded < count && added.length ? [more] : []));
    return added;
  }

  const heading = el(
    "div.heading",
    {},
    el("h3", {}, named(label), " ", el("span.soft", {}, counted(count, "example"))),
    button(".quiet", "Rename", () => rename(label), { "aria-label": `Rename ${label}` }),
    button(".quiet", "Remove", () => removeLabel(label, count), { "aria-label": `Remove ${label}` }),
  );
  return whenVisible(el("article.card.stack", {}, heading, tiles), () => load(FIRST_EXAMPLES));
}

async function rename(label) {
  const name = await askLabel(["Rename ", named(label)], "Rename", { value: label });
  if (name === null || name === label) return;
  try {
    await api.patch("labels", { label: name }, { label });
  } catch (error) {
    if (error.status !== 409) throw error;
    const warning = "That label already exists. Once their examples are joined, they cannot be told apart again.";
    if (!(await confirmLoss(["Merge it into ", named(name), "?"], warning, "Merge"))) return;
    await api.patch("labels", { label: name, merge: true }, { label });
  }
  await finish("Renamed it to ", named(name), ".");
}

async function removeLabel(label, count) {
  const warning = `Its ${counted(count, "example")} will be forgotten. Your own files are not touched.`;
  if (!(await confirmLoss(["Remove ", named(label), "?"], warning, "Remove"))) return;
  await api.remove("labels", { label });
  await finish("Removed ", named(label), ".");
}

/** Shows an example large, and offers to move or remove it. */
export async function showExample(example) {
  const removeIt = async () => {
    if (!(await confirmLoss("Remove this example?", "Your own file is not touched.", "Remove"))) return;
    above.closest("dialog").close();
    await api.remove(`examples/${example.id}`);
    await finish("Removed the example.");
  };
  const origin = el("span.soft", {}, named(example.path ?? ""));
  const above = el("div.stack", {}, examplePicture(example, LARGE), el("div.heading", {}, origin, button(".quiet", "Remove it", removeIt)));
  const label = await askLabel(`Example ${example.id}`, "Save", { value: example.label, above });
  if (label === null || label === example.label) return;
  await api.patch(`examples/${example.id}`, { label });
  await finish("Moved the example to ", named(label), ".");
}

async function finish(...message) {
  tell(...message);
  await refreshLabels();
  byId("gallery-title").focus({ preventScroll: true }); // the control that was pressed has gone
}

changes.addEventListener("change", render);
byId("gallery-filter").oninput = render;
byId("gallery-more").onclick = () => {
  shown += LABELS_A_PAGE;
  render();
};
