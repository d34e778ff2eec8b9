// Asking for the server's token. It is kept until the tab closes.

import { openDialog } from "./dialogs.js";
import { el } from "./dom.js";

const KEY = "lookalike-token";
let question = null; // shared by the requests that are refused together
let wasTyped = false;

export function authorization() {
  const token = sessionStorage.getItem(KEY);
  return token ? { Authorization: `Bearer ${token}` } : {};
}

/** `refused` is the `authorization()` that the server has just turned down. */
export async function askToken(refused) {
  if (refused.Authorization !== authorization().Authorization) return; // another has been typed since
  sessionStorage.removeItem(KEY);
  await (question ??= ask().finally(() => (question = null)));
}

async function ask() {
  for (;;) {
    const input = el("input", { type: "password", required: true, autocomplete: "current-password", autofocus: true });
    const advice = wasTyped ? el("p.bad", {}, "That token is wrong. Check it, and type it again.") : el("p", {}, "Ask whoever started the server.");
    const content = [advice, el("label", {}, "Token", input)];
    if (!(await openDialog("This gallery needs a token", content, { accept: "Open", cancel: null }))) continue;
    wasTyped = true;
    const token = input.value.trim();
    if (/^[!-~]+$/.test(token)) return sessionStorage.setItem(KEY, token); // no other fits in a header, or can be right
  }
}
