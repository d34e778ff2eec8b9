// Modal questions. The browser's <dialog> keeps the focus inside, closes on Escape, and gives the focus back.

import { el } from "./dom.js";

/**
 * Resolves to whether it was accepted. With no `accept`, the dialog only shows something.
 * The focus starts on the control with `autofocus`, or else on the accepting button, unless that is a dangerous one.
 */
export function openDialog(title, content, { accept, cancel = "Cancel", style = "primary", wide = false } = {}) {
  const buttons = el(
    "div.buttons",
    {},
    cancel && el("button", { type: "button", onclick: () => dialog.close() }, accept ? cancel : "Close"),
    accept && el(`button.${style}`, { value: "accepted", autofocus: style === "primary" }, accept),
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
