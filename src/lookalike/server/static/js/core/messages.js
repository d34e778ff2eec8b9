// One short message at the foot of the page. A failure, or one with `actions`, stays until it is dismissed or replaced.

import { button, byId, el, fill } from "./dom.js";

export function tell(content, { actions, isFault = false } = {}) {
  const message = el("p", { role: isFault && "alert" }, el("span", {}, content), actions);
  if (actions || isFault) message.append(button("", "OK", () => message.remove()));
  else setTimeout(() => message.remove(), 10_000);
  fill(byId("messages"), message);
}
