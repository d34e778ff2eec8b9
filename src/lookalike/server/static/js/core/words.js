// Numbers and names in plain words.

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => `${Number((share * 100).toPrecision(3))}%`;

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Rounding must not promise certainty. */
export const chance = (confidence) => `${Math.min(99, Math.max(1, Math.round(confidence * 100)))}%`;

/** A measured share, which must not promise certainty either. */
export const outOf100 = (share) => Math.min(99, Math.round(share * 100));

export function sureness(confidence) {
  if (confidence >= 0.9) return { words: "Very likely", tone: "good" };
  if (confidence >= 0.7) return { words: "Likely", tone: "good" };
  return { words: confidence >= 0.4 ? "Possibly" : "Doubtful", tone: "warn" };
}

/** `tallyOf(["passed", "failed", "passed"])` gives ["2 passed", "1 failed"]. */
export function tallyOf(words, order = words) {
  const counts = countsOf(words);
  return [...new Set(order)].filter((word) => counts.has(word)).map((word) => `${counts.get(word).toLocaleString("en")} ${word}`);
}

export const countsOf = (words) => words.reduce((counts, word) => counts.set(word, (counts.get(word) ?? 0) + 1), new Map());

/** The words of a name, whatever their case, accents and separators. */
export const wordsOf = (name) =>
  name
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toLowerCase()
    .split(/[\s_\-.,/]+/)
    .filter(Boolean);
