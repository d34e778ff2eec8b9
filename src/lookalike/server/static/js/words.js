// Numbers in plain words.

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => `${Number((share * 100).toPrecision(3))}%`;

/** Rounding must not promise certainty. */
export const chance = (confidence) => `${Math.min(99, Math.max(1, Math.round(confidence * 100)))}%`;

export function sureness(confidence) {
  if (confidence >= 0.9) return { words: "Very likely", tone: "good" };
  if (confidence >= 0.7) return { words: "Likely", tone: "good" };
  return { words: confidence >= 0.4 ? "Possibly" : "Doubtful", tone: "warn" };
}
