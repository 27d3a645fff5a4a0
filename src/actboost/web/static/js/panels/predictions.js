// Charts of the predictions: each number against its answer, and how many classes the latest labels changed.

import { lineChart, onResize, roundStep, ticks } from "../charts.js";
import { h, panel, percent, put, svg, waiting } from "../dom.js";
import { follow } from "../follow.js";
import { figureText, isNumber } from "../classes.js";
import { register } from "../registry.js";
import { openRow } from "../row-dialog.js";

const MARGIN = { left: 78, right: 20, top: 10, bottom: 42 };
/** The axes reach this share of the points' span beyond them. */
const PADDING = 0.06;

const isOutside = ({ answer, low, high }) => answer < low || answer > high;
const short = (value) =>
  value.toLocaleString("en", { notation: Math.abs(value) >= 1e5 ? "compact" : "standard", maximumSignificantDigits: 6 });

function scatter(points) {
  const values = points.flatMap(({ answer, predicted }) => [answer, predicted]);
  const padding = PADDING * (Math.max(...values) - Math.min(...values));
  const [least, most] = [Math.min(...values) - padding, Math.max(...values) + padding];
  const node = h("div.chart.scatter", {
    role: "img", "aria-label": `${points.length} answers against their predictions. ` +
      `${points.filter(isOutside).length} lie outside their interval.`,
  });
  onResize(node, (width, height) => {
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    const share = (value) => Math.min(1, Math.max(0, (value - least) / (most - least)));
    const x = (value) => MARGIN.left + share(value) * (right - MARGIN.left);
    const y = (value) => bottom - share(value) * (bottom - MARGIN.top);
    const text = (props, words) => svg("text", { "text-anchor": "middle", ...props }, words);
    put(node, svg("svg", { width, height },
      ticks(least, most, roundStep(most - least, Math.min(8, width / 80))).map((tick) => [
        svg("path", { class: "grid", d: `M${MARGIN.left} ${y(tick)}H${right}` }),
        text({ x: MARGIN.left - 7, y: y(tick) + 4, "text-anchor": "end" }, short(tick)),
        text({ x: x(tick), y: bottom + 17 }, short(tick)),
      ]),
      text({ class: "axis-name", x: (MARGIN.left + right) / 2, y: height - 4 }, "Your answer"),
      text({ class: "axis-name", transform: `translate(10 ${bottom / 2}) rotate(-90)` }, "Predicted"),
      svg("path", { class: "target", d: `M${x(least)} ${y(least)}L${x(most)} ${y(most)}` }),
      points.map(({ answer, low, high }) => svg("path", { class: "whisker", d: `M${x(answer)} ${y(low)}V${y(high)}` })),
      points.map((point) => svg("circle", {
        class: isOutside(point) && "outside", cx: x(point.answer), cy: y(point.predicted), r: isOutside(point) ? 5.5 : 4.5,
        onclick: () => openRow(point.row),
      }, svg("title", {}, `Row ${point.id}: ${figureText(point.answer)}, predicted ${figureText(point.predicted, 4)}`)))));
  });
  return node;
}

const picture = ({ points }) =>
  (points.length ? scatter(points) : h("p.note", {}, "This needs two different answers."));

register("progress-wide", {
  name: "map", when: isNumber,
  create: (signal) => panel("Predictions against answers",
    "Each answer is predicted from the others, with a line for its 90% interval. Red ones lie outside it; click a point to " +
    "check it. The model chose these rows, so they are no measure of accuracy.",
    follow(h("div", {}, waiting("Predicting…")), "held-out", picture, signal, { slow: true })),
});

function settlingBody({ points }) {
  const known = points.filter(([, share]) => share != null);
  if (known.length < 2) return h("div.empty.small", {}, h("p", {}, "This needs a few more labels."));
  const [labels, share] = known.at(-1);
  return lineChart(known,
    `Share of predictions that changed, by number of labels; lately ${percent(share, 1)} at ${labels}.`);
}

register("progress-narrow", {
  name: "settling", order: 20,
  create: (signal) =>
    panel("How the predictions settle", "Share that changed since the point before, by number of labels.",
      follow(h("div", {}, waiting("Replaying your labels…")), "settling", settlingBody, signal, { slow: true })),
});
