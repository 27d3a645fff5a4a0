// Line and band charts of a share or a count against a count, drawn at the size they are shown.

import { h, number, percent, put, svg } from "./dom.js";

const MARGIN = { left: 46, right: 12, top: 10, bottom: 24 };
/** How an axis is labelled, and its least step. */
const SHARES = { label: (tick) => percent(tick), least: 0.01 };
const COUNTS = { label: number, least: 1 };

/** A round step that cuts `span` into at most `parts`. */
function roundStep(span, parts) {
  const unit = 10 ** Math.floor(Math.log10(span / parts));
  return [1, 2, 5, 10].map((k) => k * unit).find((step) => span / step <= parts + 1e-9);
}

function ticks(low, high, step) {
  const first = Math.ceil(low / step - 1e-9);
  const length = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, i) => (first + i) * step);
}

/** Call `draw(width, height)` whenever the node's size changes. */
export function onResize(node, draw) {
  new ResizeObserver(() => node.clientWidth && draw(node.clientWidth, node.clientHeight)).observe(node);
}

/** Axes and a grid round `content(x, y)`, whose arguments turn values into pixels. `unit` names the level axis. */
export function chart(description, unit, [xMin, xMax, yMin, yMax], content, upright = SHARES, level = COUNTS) {
  const node = h("div.chart", { role: "img", "aria-label": description });
  onResize(node, (width, height) => {
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    const x = (value) => MARGIN.left + ((value - xMin) / (xMax - xMin)) * (right - MARGIN.left);
    const y = (value) => bottom - ((value - yMin) / (yMax - yMin)) * (bottom - MARGIN.top);
    const yStep = Math.max(upright.least, roundStep(yMax - yMin, height > 160 ? 5 : 4));
    const xStep = Math.max(level.least, roundStep(xMax - xMin, width / 70));
    put(node, svg("svg", { width, height },
      ticks(yMin, yMax, yStep).map((tick) => [
        svg("path", { class: "grid", d: `M${MARGIN.left} ${y(tick)}H${right}` }),
        svg("text", { x: MARGIN.left - 7, y: y(tick) + 4, "text-anchor": "end" }, upright.label(tick)),
      ]),
      ticks(xMin, xMax, xStep).map((tick) =>
        svg("text", { x: x(tick), y: height - 5, "text-anchor": "middle" }, level.label(tick))),
      svg("text", { x: MARGIN.left - 14, y: height - 5, "text-anchor": "end" }, unit),
      content(x, y)));
  });
  return node;
}

const trail = (points, x, y) => points.map(([a, b]) => `${x(a)} ${y(b)}`).join("L");

/** `points` are `[count, share]`. */
export function lineChart(points, description) {
  const top = Math.max(0.05, ...points.map(([, share]) => share));
  const step = roundStep(top, 4);
  const [first, last] = [points[0][0], points.at(-1)[0]];
  return chart(description, "labels", [first, last, 0, Math.ceil(top / step) * step], (x, y) => [
    svg("path", { class: "area", d: `M${trail([[first, 0], ...points, [last, 0]], x, y)}z` }),
    svg("path", { class: "trace", d: `M${trail(points, x, y)}` }),
    points.map(([at, share]) => svg("circle", { cx: x(at), cy: y(share), r: 3 },
      svg("title", {}, `${percent(share, 1)} at ${at} labels`))),
  ]);
}

/** `trace` is `[answers, low, high]`; `expected` leaves room for the answers to come. */
export function intervalChart(trace, target, expected, description) {
  const lows = trace.map(([at, low]) => [at, low]);
  const highs = trace.map(([at, , high]) => [at, high]);
  const [answers, low] = lows.at(-1);
  // The scale closes in as the interval does, in a few steps.
  const floor = [0.8, 0.6, 0.4, 0].find((edge) => edge <= Math.min(low, target) - 0.1) ?? 0;
  const width = expected ? 20 * Math.ceil((answers + Math.min(expected, answers + 40)) / 20) : answers;
  return chart(description, "rows", [0, Math.max(width, 1), floor, 1], (x, y) => [
    // An inner picture cuts off the early, wide part of the band at the axis.
    svg("svg", { height: y(floor) },
      svg("path", { class: "area", d: `M${trail([...highs, ...lows.toReversed()], x, y)}z` }),
      svg("path", { class: "trace", d: `M${trail(highs, x, y)}M${trail(lows, x, y)}` })),
    svg("path", { class: "target", d: `M${x(0)} ${y(target)}H${x(Math.max(width, 1))}` }),
    svg("text", { class: "target-name", x: x(Math.max(width, 1)), y: y(target) + 15 },
      `target ${+(100 * target).toFixed(2)}%`),
    [lows, highs].map((edge) => svg("circle", { cx: x(answers), cy: y(edge.at(-1)[1]), r: 3.5 })),
  ]);
}

/** `points` are `[read, found]`. In random order, `total` would be found evenly over all the `rows`. */
export function foundChart(points, rows, total, description) {
  const [read, found] = points.at(-1);
  // A large pool would squeeze the curve against the axis.
  const width = Math.min(rows, Math.max(100, 3 * read));
  const step = Math.max(1, roundStep(1.1 * found, 5));
  const steps = points.flatMap(([at, n], i) => [[at, points[i - 1]?.[1] ?? 0], [at, n]]);
  const top = Math.ceil((1.1 * found) / step) * step;
  const end = Math.min(width, (top * rows) / total);
  return chart(description, "read", [0, width, 0, top], (x, y) => [
    svg("path", { class: "area", d: `M${trail([[0, 0], ...steps, [read, 0]], x, y)}z` }),
    svg("path", { class: "trace", d: `M${trail([[0, 0], ...steps], x, y)}` }),
    svg("path", { class: "target", d: `M${trail([[0, 0], [end, (total * end) / rows]], x, y)}` }),
    svg("text", { class: "target-name", x: x(end), y: y((0.65 * total * end) / rows) + 14 }, "random order"),
    svg("circle", { cx: x(read), cy: y(found), r: 3.5 }),
  ], COUNTS);
}
