// A search for one class: found against read, and what may remain.

import { foundChart } from "../charts.js";
import { figure, h, notice, number, panel } from "../dom.js";
import { register } from "../registry.js";
import { store } from "../store.js";
import { estimated, withEstimates } from "./progress.js";

const finding = () => Boolean(store.tally.goal?.details.curve);
const counts = () => store.tally.goal.details;

function curve() {
  const { curve: points, distinct, found, read, most_missed: most } = counts();
  if (!found) return h("div.empty.small", {}, h("p", {}, "The curve starts with the first row found."));
  const { remaining, remaining_range: range } = estimated()?.details ?? {};
  const total = found + Math.min(remaining ?? 0, most);
  return [
    foundChart(points, distinct, total, `Found ${found} in ${read} rows read, of ${distinct}.`),
    h("dl.figures", {},
      figure(number(found), "Found", `in ${number(read)} rows read`),
      figure(number(most), "Missed, at most", store.tally.goal.proving ? "proved" : "every unread row, until some are sampled"),
      figure(remaining == null ? "–" : number(Math.round(remaining)), "Still to find",
        remaining == null ? "too early to estimate" : `an estimate; perhaps ${range.map(number).join(" to ")}`)),
  ];
}

const firstExample = () => notice(
  `Rows are ranked once one “${counts().wanted}” is found. If you know what one would say, `,
  h("a", { href: "#review/search" }, "search for it"), ".");

register("banner", {
  name: "first example", order: 30, create: firstExample,
  when: ({ place }) => place === "label" && finding() && !counts().found && !store.tally.guess_sources,
});
// The map and the settling of predictions are about a classifier, which a search does not use.
register("progress-wide", {
  name: "map", when: finding,
  create: (signal) => panel("Found against read", "Beside what reading in random order would find.",
    withEstimates(h("div.stack.recall"), () => finding() && curve(), signal)),
});
register("progress-narrow", { name: "settling", when: finding });
