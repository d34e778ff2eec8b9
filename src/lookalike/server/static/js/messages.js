// Short messages at the foot of the page. A failure stays until it is dismissed, or something succeeds.

import { button, byId, el, fill } from "./dom.js";

const MOST_SHOWN = 3;

export function tell(...content) {
  const message = el("p", {}, el("span", {}, ...content));
  fill(byId("messages"), message);
  setTimeout(() => message.remove(), 4000);
}

export function complain(error) {
  const message = el("p", { role: "alert" }, error.message, button("", "OK", () => message.remove()));
  const others = [...byId("messages").children].filter((other) => other.textContent !== message.textContent);
  fill(byId("messages"), others.slice(1 - MOST_SHOWN), message);
}
