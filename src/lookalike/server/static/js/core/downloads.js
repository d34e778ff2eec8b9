// Handing results to the user as files.

import { el } from "./dom.js";

export function download(name, blob) {
  const link = el("a", { href: URL.createObjectURL(blob), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** The byte-order mark makes Excel read it as UTF-8. */
export function downloadCsv(name, rows) {
  const lines = rows.map((row) => `${row.map(cell).join(",")}\r\n`);
  download(name, new Blob(["\ufeff", ...lines], { type: "text/csv" }));
}

/** Text is quoted, and kept from being run as a formula. */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${/^\s*[=+\-@]/.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}
