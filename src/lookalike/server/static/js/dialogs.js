// Modal questions. The browser's <dialog> keeps the focus inside, closes on Escape, and gives the focus back.

import { el } from "./dom.js";

/** Resolves to whether it was accepted. With no `accept`, the dialog only shows something. */
export function openDialog(title, content, { accept, cancel = "Cancel", style = "primary", wide = false } = {}) {
  const buttons = el(
    "div.buttons",
    {},
    el("button", { type: "button", onclick: () => dialog.close() }, accept ? cancel : "Close"),
    accept && el(`button.${style}`, { value: "accepted" }, accept),
  );
  const form = el("form.stack", { method: "dialog" }, el("h2", {}, title), content, buttons);
  const dialog = el(wide ? "dialog.wide" : "dialog", { "aria-label": form.firstChild.textContent }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "accepted");
    });
  });
}

export const confirmLoss = (title, consequence, accept) =>
  openDialog(title, el("p", {}, consequence), { accept, style: "danger" });

/** Resolves to the label that was typed, or null. */
export async function askLabel(title, accept, { value = "", above = null } = {}) {
  const input = el("input", { value, list: "labels", required: true, maxlength: 500, autocomplete: "off", autofocus: true });
  const answer = openDialog(title, [above, el("label", {}, "Label", input)], { accept });
  input.select();
  return (await answer) ? input.value : null;
}
