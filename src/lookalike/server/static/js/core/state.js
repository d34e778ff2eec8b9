// The one copy of what the server holds. It polls for changes, whoever makes them, and views draw from it.

import * as api from "./api.js";
import { byId } from "./dom.js";

const POLL_MS = 2000;
const PATIENCE_MS = 20_000;
const IDS_AT_ONCE = 200; // in one address
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** A gallery or an inspector. Its routes start with `prefix`. */
class Followed {
  labels = [];
  /** Changes whenever an example's id may have come to mean another picture. */
  epoch = null;
  revision = null;
  #listeners = [];
  #watched = new Map();

  constructor(name, prefix) {
    Object.assign(this, { name, prefix });
  }

  onChange(listener) {
    this.#listeners.push(listener);
  }

  find(label) {
    return this.labels.find((row) => row.label === label);
  }

  /** Views keep the id that this returns, and never a copy of the example, which anyone may move or remove. */
  watch(example) {
    this.#watched.set(example.id, example);
    return example.id;
  }

  /** A watched example as it is now, if it is still held. */
  example(id) {
    return this.#watched.get(id);
  }

  async follow(status) {
    if (status.revision === this.revision && status.epoch === this.epoch) return;
    const read = (path, query) => api.get(this.prefix + path, query, { waits: false });
    if (status.identity !== this.identity) this.#watched.clear();
    const [labels, ids] = [await read("labels"), [...this.#watched.keys()]];
    while (ids.length) {
      const some = ids.splice(0, IDS_AT_ONCE);
      const held = await read(
        "examples",
        some.map((id) => ["id", id]),
      );
      for (const id of some)
        this.#watched.set(
          id,
          held.find((example) => example.id === id),
        );
    }
    Object.assign(this, status, { labels: labels.map((row) => ({ details: {}, ...row })).sort((a, b) => byName(a.label, b.label)) });
    for (const listener of this.#listeners) listener();
  }
}

export const gallery = new Followed("gallery", "");
export const inspector = new Followed("inspector", "inspector/");

const [awaitingReturn, readers] = [[], []];
let [running, next] = [Promise.resolve(), null];

/** `reader(state)` is given every answer of the route "state", changed or not. */
export const onReading = (reader) => readers.push(reader);

/** Resolves once a reading that began after this call is in. It never fails: trouble shows in a banner. */
export function refresh() {
  return (next ??= running.then(() => {
    next = null;
    return (running = read());
  }));
}

async function read() {
  try {
    const state = await api.get("state", null, { waits: false, timeout: PATIENCE_MS });
    await gallery.follow(state.gallery);
    if (state.inspector) await inspector.follow(state.inspector);
    document.body.classList.toggle("no-inspector", !state.inspector);
    byId("outage").hidden = true;
    for (const reader of readers) reader(state);
    for (const resume of awaitingReturn.splice(0)) resume();
  } catch (error) {
    const isAway = error.code === "unreachable";
    byId("outage").textContent = isAway ? "The server cannot be reached. Your work waits, and goes on when it is back." : error.message;
    byId("outage").hidden = false;
    gallery.epoch = inspector.epoch = null; // it may come back with anything
  }
}

api.connection.whenBack = async () => {
  const { identity } = gallery;
  await new Promise((resume) => awaitingReturn.push(resume));
  return gallery.identity === identity;
};

export async function startFollowing() {
  await refresh();
  setInterval(() => (!document.hidden || awaitingReturn.length) && refresh(), POLL_MS);
  document.addEventListener("visibilitychange", refresh);
  addEventListener("online", refresh);
}
