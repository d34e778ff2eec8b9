// Modal questions. The browser's <dialog> keeps the focus inside, closes on Escape, and gives the focus back.

import { el, onSubmit } from "./dom.js";

/**
 * Resolves to true if it was accepted, to the name of one of the `others` if that button was pressed, or to false.
 * With no `accept`, the dialog only shows something. It stays open until `save()` succeeds, so that nothing typed is lost.
 * The focus starts on the control with `autofocus`, or else on the accepting button, unless that is a dangerous one.
 */
export function openDialog(title, content, { accept, save, others = [], cancel = "Cancel", style = "primary", wide = false } = {}) {
  const closer = (selector, name, value) => el(selector, { type: "button", onclick: () => dialog.close(value) }, name);
  const buttons = el(
    "div.buttons",
    {},
    others.map((name) => closer("button.quiet", name, name)),
    cancel && closer("button", accept ? cancel : "Close", ""),
    accept && el(`button.${style}`, { autofocus: style === "primary" }, accept),
  );
  const fault = el("p.bad", { role: "alert" });
  const form = onSubmit(el("form.stack", {}, el("h2", {}, title), content, fault, buttons), async () => {
    try {
      await save?.();
      dialog.close("accepted");
    } catch (error) {
      if (!dialog.open) throw error; // it was closed meanwhile
      fault.textContent = error.message;
    }
  });
  const dialog = el(wide ? "dialog.wide" : "dialog", { "aria-label": form.firstChild.textContent }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "accepted" || dialog.returnValue || false);
    });
  });
}

export const confirmLoss = (title, consequence, accept, options) => openDialog(title, el("p", {}, consequence), { accept, style: "danger", ...options });
