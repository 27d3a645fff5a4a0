// Charts of the predictions: each number against its answer, and how many classes the latest labels changed.

import { chart, lineChart } from "../charts.js";
import { figureText, isNumber } from "../classes.js";
import { h, note, panel, percent, svg, waiting } from "../dom.js";
import { follow } from "../follow.js";
import { register } from "../registry.js";
import { openRow } from "../row-dialog.js";
import { isAllLabelled, store } from "../store.js";

/** The axes reach this share of the points' span beyond them. */
const PADDING = 0.06;

const isOutside = ({ answer, low, high }) => answer < low || answer > high;
const short = (value) =>
  value.toLocaleString("en", { notation: Math.abs(value) >= 1e4 ? "compact" : "standard", maximumSignificantDigits: 6 });

function scatter({ points }) {
  if (!points.length) return note("This needs two different answers.");
  const values = points.flatMap(({ answer, predicted }) => [answer, predicted]);
  const padding = PADDING * (Math.max(...values) - Math.min(...values));
  const [least, most] = [Math.min(...values) - padding, Math.max(...values) + padding];
  const description = `${points.length} answers against their predictions. ${points.filter(isOutside).length} lie outside their interval.`;
  const scale = { label: short, least: 0 };
  return chart(description, "answer", [least, most, least, most], (x, y) => [
    svg("text", { class: "axis-name", x: x(least), y: y(most) + 4 }, "predicted"),
    svg("path", { class: "target", d: `M${x(least)} ${y(least)}L${x(most)} ${y(most)}` }),
    points.map(({ answer, low, high }) =>
      svg("path", { class: "whisker", d: `M${x(answer)} ${y(Math.max(least, low))}V${y(Math.min(most, high))}` })),
    points.map((point) => svg("circle", {
      class: isOutside(point) && "outside", cx: x(point.answer), cy: y(point.predicted), r: 4.5, onclick: () => openRow(point.row),
    }, svg("title", {}, `Row ${point.id}: ${figureText(point.answer)}, predicted ${figureText(point.predicted, 4)}`))),
  ], scale, scale);
}

function settling({ points }) {
  const known = points.filter(([, share]) => share != null);
  if (known.length < 2) return h("div.empty.small", {}, h("p", {}, "This needs a few more labels."));
  const [labels, share] = known.at(-1);
  return lineChart(known, `Share of predictions that changed, by number of labels; lately ${percent(share, 1)} at ${labels}.`);
}

register("progress-wide", {
  name: "map", when: isNumber,
  create: (signal) => panel("Predictions against answers",
    "Each answer is predicted from the others, with a line for its 90% interval. Red ones lie outside it; click a point to " +
    "check it. The model chose these rows, so they are no measure of accuracy.",
    follow(h("div.scatter", {}, waiting("Predicting…")), "held-out", scatter, signal, { slow: true })),
});
register("progress-narrow", {
  name: "settling", order: 20, when: () => store.project.input.choose === "one" && !isAllLabelled(),
  create: (signal) => panel("How the predictions settle", "The share of predictions that changed since the point before.",
    follow(h("div", {}, waiting("Replaying your labels…")), "settling", settling, signal, { slow: true })),
});
