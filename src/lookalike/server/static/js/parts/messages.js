// Short messages at the foot of the page. One with a failure or an action stays until it is dismissed or replaced.

import { button, byId, el, fill } from "../core/dom.js";

export function tell(content, { undo } = {}) {
  const message = el("p", {}, el("span", {}, content));
  const undoIt = async () => {
    await undo();
    message.remove();
  };
  if (undo) message.append(button("", "Undo", undoIt), button("", "OK", () => message.remove()));
  else setTimeout(() => message.remove(), 4000);
  fill(byId("messages"), message);
}

export function complain(error) {
  const message = el("p", { role: "alert" }, el("span", {}, error.message), button("", "OK", () => message.remove()));
  fill(byId("messages"), message);
}
