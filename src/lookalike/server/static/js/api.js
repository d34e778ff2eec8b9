// Calls to the server. Addresses are relative, so that the page also works under a proxy's path prefix.

import { openDialog } from "./dialogs.js";
import { el } from "./dom.js";

const MOST_UPLOADS = 4; // at a time, so that a dropped folder cannot fill the server's queue
const MOST_RETRIES = 20;

export const get = async (path, query) => (await send("GET", path, { query })).json();
export const getPicture = async (path, query) => (await send("GET", path, { query })).blob();
export const post = async (path, fields) => (await upload(path, fields)).json();
export const postForPicture = async (path, fields) => (await upload(path, fields)).blob();
export const remove = (path, query) => send("DELETE", path, { query });
export const patch = (path, changes, query) =>
  send("PATCH", path, { query, body: JSON.stringify(changes), headers: { "Content-Type": "application/json" } });

const waiting = [];
let uploading = 0;

async function upload(path, fields) {
  const body = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value != null) body.append(name, value);
  }
  if (uploading < MOST_UPLOADS) uploading++;
  else await new Promise((takeTurn) => waiting.push(takeTurn));
  try {
    return await send("POST", path, { body });
  } finally {
    if (waiting.length) waiting.shift()();
    else uploading--;
  }
}

async function send(method, path, { query, body, headers }) {
  const address = `v1/${path}${query ? `?${new URLSearchParams(query)}` : ""}`;
  for (let retries = 0; ; retries++) {
    const token = sessionStorage.getItem("lookalike-token");
    const options = { method, body, headers: { ...headers, ...(token && { Authorization: `Bearer ${token}` }) } };
    const response = await fetch(address, options).catch(() => {
      throw new Error("The server cannot be reached. Check that lookalike serve is running, and try again.");
    });
    if (response.ok) return response;
    if (response.status === 401) await askToken(Boolean(token));
    else if (response.status === 429 && retries < MOST_RETRIES) await new Promise((wake) => setTimeout(wake, 1000));
    else throw await failure(response);
  }
}

async function failure(response) {
  const { error } = await response.json().catch(() => ({})); // a proxy's own error page is not JSON
  const message = error ?? `The server answered ${response.status} ${response.statusText}.`;
  return Object.assign(new Error(message), { status: response.status });
}

let tokenQuestion = null; // shared by the requests that are refused together

function askToken(wasWrong) {
  return (tokenQuestion ??= (async () => {
    const input = el("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "current-password" });
    const advice = wasWrong ? el("p.bad", {}, "That token is wrong.") : el("p", {}, "Ask whoever started the server.");
    const isGiven = await openDialog("This gallery needs a token", [advice, el("label", {}, "Token", input)], { accept: "Open" });
    tokenQuestion = null;
    if (!isGiven) throw new Error("The gallery cannot be opened without its token. Reload the page to enter it.");
    sessionStorage.setItem("lookalike-token", input.value.trim());
  })());
}
