// Calls to the server. Addresses are relative, so that the page also works under a proxy's path prefix.
// Reads and uploads are safe to repeat, so they wait out a server that is away. Edits fail instead.

import { Failure } from "./failures.js";
import { authorization, askToken } from "./token.js";

const MOST_UPLOADS = 4; // at a time, so that a dropped folder cannot fill the server's queue
const MOST_OUTAGES = 4; // in one request, which may itself be their cause

/** `state.js` sets `whenBack`, which resolves once the server answers again, and a demo sets `headers`. */
export const connection = { whenBack: null, headers: {} };

export const get = async (path, query, options) => (await send("GET", path, { query, waits: true, ...options })).json();
export const getFile = async (path, query) => (await send("GET", path, { query, waits: true })).blob();
export const post = async (path, fields, options) => (await upload(path, fields, options)).json();
export const postForFile = async (path, fields, options) => (await upload(path, fields, options)).blob();

/** Asks about `pictures`, of which those that were answered before come first. The server records only first answers. */
export async function ask(path, pictures, fields, signal) {
  const repeats = pictures.filter((picture) => picture.wasAnswered).length;
  const answer = await post(path, fields, { signal, headers: { "Lookalike-Keep": true, "Lookalike-Repeats": repeats } });
  for (const picture of pictures) picture.wasAnswered = true;
  return answer;
}

/** The body is the fields of a `form`, or `json`, or nothing. Resolves to the response. */
export function write(method, path, { form, json, ...options } = {}) {
  if (form) return upload(path, form, { writes: true, ...options });
  return send(method, path, { ...options, body: json && JSON.stringify(json), headers: { "Content-Type": "application/json", ...options.headers } });
}

const waiting = [];
let uploading = 0;

async function upload(path, fields, options) {
  const body = new FormData();
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat()) if (value != null) body.append(name, value);
  }
  if (uploading < MOST_UPLOADS) uploading++;
  else await new Promise((takeTurn) => waiting.push(takeTurn));
  try {
    return await send("POST", path, { body, waits: true, ...options });
  } finally {
    if (waiting.length) waiting.shift()();
    else uploading--;
  }
}

/**
 * `signal` ends the waiting, but never a request under way, whose outcome would then be unknown.
 * One that `writes` is not repeated on a server that came back with another gallery.
 */
async function send(method, path, { query, body, headers, waits, writes, signal, timeout }) {
  const address = `v1/${path}${query ? `?${new URLSearchParams(query)}` : ""}`;
  for (let outages = 0; ;) {
    signal?.throwIfAborted();
    const token = authorization();
    const options = { method, body, headers: { ...connection.headers, ...headers, ...token } };
    const response = await fetch(address, { ...options, signal: timeout && AbortSignal.timeout(timeout) }).catch(() => null);
    if (response?.ok) return response;
    if (response?.status === 401) {
      await askToken(token);
    } else if (response?.status === 429) {
      await new Promise((wake) => setTimeout(wake, 1000));
    } else {
      const failure = await Failure.of(response);
      if (!waits || !failure.isOutage || ++outages > MOST_OUTAGES) throw failure;
      const isSameGallery = await Promise.race([connection.whenBack(), aborted(signal)]);
      if (writes && !isSameGallery) throw new Failure({ code: "other_gallery" });
    }
  }
}

const aborted = (signal) =>
  new Promise((_, reject) => {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => reject(signal.reason));
  });
