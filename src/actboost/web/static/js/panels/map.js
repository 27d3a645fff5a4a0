// The map of the rows: a mark for each row, in its predicted class's colour and shape.

import { onResize } from "../charts.js";
import { chip, classList, colour, shape } from "../classes.js";
import { h, number, panel, percent, put, svg, waiting } from "../dom.js";
import { follow } from "../follow.js";
import { register } from "../registry.js";
import { openRow } from "../row-dialog.js";
import { store } from "../store.js";

/** In pixels: the margin round the marks, and how far from a mark the pointer still chooses it. */
const PADDING = 14;
const REACH = 14;
const LEGEND = 12;
/** The kinds of mark, from the bottom layer to the top one. */
const KINDS = { sure: "sure", doubtful: "in doubt", given: "labelled" };

const kindOf = (point) => (point.given ? "given" : point.doubtful ? "doubtful" : "sure");

/** `points` are `{row, id, x, y, label, confidence, doubtful, given}`, with x and y in [0, 1]. */
function map({ points }) {
  const indices = new Map(classList().map((c) => [c.name, c.index]));
  const marks = svg("svg", { "aria-hidden": "true" });
  const ring = h("span.ring", { hidden: true });
  const tip = h("div.tip", { hidden: true, "aria-live": "polite" });
  const leastSure = points.filter((p) => !p.given).sort((a, b) => a.confidence - b.confidence);
  let chosen = null;
  let place = () => [0, 0];

  const area = h("div.map", {
    tabindex: 0, role: "application",
    "aria-label": "Map of the rows. Arrow keys step through the rows, most doubtful first; Enter opens one.",
    onpointermove: (event) => choose(nearest(event)),
    onpointerleave: () => choose(null),
    onblur: () => choose(null),
    onclick: (event) => open(nearest(event)),
    onkeydown: (event) => {
      const by = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
      if (by) choose(leastSure[Math.max(0, leastSure.indexOf(chosen) + by)] ?? chosen);
      else if (event.key === "Enter") open(chosen);
      else return;
      event.preventDefault();
    },
  }, marks, ring, tip);

  const open = (point) => point && openRow(point.row);

  function nearest({ offsetX, offsetY }) {
    const distances = points.map(place).map(([x, y]) => Math.hypot(x - offsetX, y - offsetY));
    return points[distances.indexOf(Math.min(REACH, ...distances))];
  }

  function choose(point) {
    if (point === chosen) return;
    chosen = point;
    ring.hidden = tip.hidden = !point;
    if (!point) return;
    const [x, y] = place(point);
    for (const node of [ring, tip]) Object.assign(node.style, { left: `${x}px`, top: `${y}px` });
    tip.style.translate = `${-100 * point.x}% ${point.y > 0.8 ? "14px" : "calc(-100% - 14px)"}`;
    put(tip, h("b.row-id", {}, `Row ${point.id}`),
      point.label != null && [chip(point.label), h("span.note", {}, point.given ? "your label" : percent(point.confidence))]);
  }

  onResize(area, (width, height) => {
    place = ({ x, y }) => [PADDING + x * (width - 2 * PADDING), PADDING + (1 - y) * (height - 2 * PADDING)];
    const size = Math.min(0.9, Math.max(0.5, Math.sqrt((width * height) / points.length) / 32));
    put(marks, Object.keys(KINDS).map((kind) => svg("g", { class: kind }, points.filter((p) => kindOf(p) === kind).map((point) => {
      const index = indices.get(point.label) ?? -1;
      const transform = `translate(${place(point)}) scale(${point.given ? 1.35 * size : size})`;
      return svg("path", { d: shape(index), transform, style: { color: colour(index) } });
    }))));
  });

  const shown = classList().filter((c) => points.some((p) => p.label === c.name));
  const swatch = ([kind, text]) => h("span.chip.plain", {},
    svg("svg", { class: `mark ${kind}`, viewBox: "-6 -6 12 12" }, svg("path", { d: shape(0) })), text);
  return [area, h("div.legend", {},
    h("div.row", {}, shown.slice(0, LEGEND).map((c) => chip(c.name)),
      shown.length > LEGEND && h("span.note", {}, `and ${shown.length - LEGEND} more`)),
    h("div.row", {}, Object.entries(KINDS).map(swatch),
      points.length < store.tally.rows && h("span.note", {}, `a sample of ${number(points.length)}`)))];
}

register("progress-wide", {
  name: "map", order: 10, when: () => store.project.input.choose === "one",
  create: (signal) =>
    panel("Map of the rows", "Rows by predicted class, with similar ones close together. Open any row to label it.",
      follow(h("div.stack.tight.atlas", {}, waiting("Drawing the map…")), "map", map, signal, { slow: true })),
});
