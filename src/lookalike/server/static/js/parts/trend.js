// A bar chart of the share of answers that had some outcome, over time.

import { el } from "../core/dom.js";
import { moment, percent } from "../core/words.js";

const MOST_BARS = 31;
const STEPS = { minute: 1, "10 minutes": 10, hour: 60, "6 hours": 360, day: 1440 };

/** `answers` are newest first. A period with no answer has no bar, and one with a share of 0 has a line. */
export function trend(title, answers, outcome) {
  if (!answers.length) return null;
  const offset = new Date().getTimezoneOffset(); // so that a day starts at the user's midnight
  const minuteOf = ({ time }) => Date.parse(time) / 60_000 - offset;
  const span = minuteOf(answers[0]) - minuteOf(answers.at(-1));
  const [period, step] = Object.entries(STEPS).find(([, minutes]) => span < (MOST_BARS - 1) * minutes) ?? ["day", STEPS.day];
  const periods = Map.groupBy(answers, (answer) => Math.floor(minuteOf(answer) / step));
  const [first, last] = [Math.min(...periods.keys()), Math.max(...periods.keys())];
  const startOf = (index) => moment((index * step + offset) * 60_000);
  const countIn = (some) => some.filter((answer) => answer.outcome === outcome).length;
  const bar = (_, place) => {
    const some = periods.get(first + place);
    if (!some) return el("li", { "aria-hidden": "true" });
    const words = `${startOf(first + place)}: ${countIn(some)} of ${some.length} ${outcome}`;
    const element = el("li.filled", { title: words, "aria-label": words });
    element.style.height = `${(100 * countIn(some)) / some.length}%`;
    return element;
  };
  return el(
    `figure.card.trend.${outcome}`,
    {},
    el(
      "h2",
      {},
      `${title}: ${percent(countIn(answers) / answers.length)} `,
      el("span.soft", {}, `${countIn(answers)} of ${answers.length.toLocaleString("en")}`),
    ),
    el("div.axis.soft", { "aria-hidden": "true" }, el("span", {}, "100%"), el("span", {}, "0")),
    el("ol", { "aria-label": `${title}, by the ${period}` }, Array.from({ length: last - first + 1 }, bar)),
    el("figcaption", {}, `One bar for each ${period}, from ${startOf(first)}`),
  );
}
