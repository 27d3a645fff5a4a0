// The map of the rows: a mark for each row, in its predicted class's colour and shape.

import { onResize } from "../charts.js";
import { chip, classList, colourName, shape } from "../classes.js";
import { h, number, panel, percent, put, svg, waiting } from "../dom.js";
import { follow } from "../follow.js";
import { register } from "../registry.js";
import { openRow } from "../row-dialog.js";
import { store } from "../store.js";

const PADDING = 14;
const REACH = 14;
const LEGEND = 12;

const swatch = (kind, text) =>
  h("span.chip.plain", {}, svg("svg", { class: `mark ${kind}`, viewBox: "-6 -6 12 12" },
    svg("path", { d: shape(0) })), text);

/** `points` are `{row, id, x, y, label, confidence, doubtful, given}`, with x and y in [0, 1]. */
function poolMap(points, signal) {
  const indices = new Map(classList().map((c) => [c.name, c.index]));
  const canvas = h("canvas");
  const ring = h("span.ring", { hidden: true });
  const tip = h("div.tip", { hidden: true, "aria-live": "polite" });
  const leastSure = points.filter((p) => !p.given).sort((a, b) => a.confidence - b.confidence);
  const layer = (p) => (p.given ? 2 : p.doubtful ? 1 : 0);
  const layered = points.toSorted((a, b) => layer(a) - layer(b));
  let chosen = null;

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
  }, canvas, ring, tip);

  const open = (point) => point && openRow(point.row);
  const place = (point, width = area.clientWidth, height = area.clientHeight) =>
    [PADDING + point.x * (width - 2 * PADDING), PADDING + (1 - point.y) * (height - 2 * PADDING)];

  function nearest(event) {
    const box = area.getBoundingClientRect();
    let [best, shortest] = [null, REACH];
    for (const point of points) {
      const [x, y] = place(point, box.width, box.height);
      const distance = Math.hypot(x + box.x - event.clientX, y + box.y - event.clientY);
      if (distance < shortest) [best, shortest] = [point, distance];
    }
    return best;
  }

  function choose(point) {
    if (point === chosen) return;
    chosen = point;
    ring.hidden = tip.hidden = !point;
    if (!point) return;
    const [x, y] = place(point);
    for (const node of [ring, tip]) Object.assign(node.style, { left: `${x}px`, top: `${y}px` });
    tip.style.translate = `${-100 * point.x}% ${point.y > 0.8 ? "14px" : "calc(-100% - 14px)"}`;
    put(tip, h("b.row-id", {}, `Row ${point.id}`), point.label != null && chip(point.label),
      point.label != null && h("span.note", {}, point.given ? "your label" : percent(point.confidence)));
  }

  function draw() {
    const [width, height, scale] = [area.clientWidth, area.clientHeight, devicePixelRatio];
    Object.assign(canvas, { width: width * scale, height: height * scale });
    const pen = canvas.getContext("2d");
    // A canvas cannot read the theme's variables, so an element works each one out.
    const resolved = {};
    const paint = (name) => {
      if (!resolved[name]) canvas.style.color = `var(${name})`;
      return (resolved[name] ??= getComputedStyle(canvas).color);
    };
    const outlines = {};
    const size = Math.min(0.9, Math.max(0.5, Math.sqrt((width * height) / points.length) / 32));
    for (const point of layered) {
      const index = indices.get(point.label) ?? -1;
      const outline = (outlines[index] ??= new Path2D(shape(index)));
      const colour = paint(colourName(index));
      const zoom = scale * size * (point.given ? 1.35 : point.doubtful ? 1.05 : 0.9);
      const [x, y] = place(point, width, height);
      pen.setTransform(zoom, 0, 0, zoom, x * scale, y * scale);
      pen.globalAlpha = layer(point) ? 1 : 0.5;
      pen.fillStyle = point.doubtful ? paint("--surface") : colour;
      pen.fill(outline);
      if (!layer(point)) continue;
      pen.lineWidth = ((point.given ? 1.1 : 1.3) * scale) / zoom;
      pen.strokeStyle = point.given ? paint("--ink") : colour;
      pen.stroke(outline);
    }
  }

  onResize(area, draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw, { signal });
  const theme = new MutationObserver(draw);
  theme.observe(document.documentElement, { attributeFilter: ["data-theme"] });
  signal.addEventListener("abort", () => theme.disconnect());

  const shown = classList().filter((c) => points.some((p) => p.label === c.name));
  return [area, h("div.legend", {},
    h("div.row", {}, shown.slice(0, LEGEND).map((c) => chip(c.name)),
      shown.length > LEGEND && h("span.note", {}, `and ${shown.length - LEGEND} more`)),
    h("div.row", {}, swatch("sure", "sure"), swatch("doubtful", "in doubt"), swatch("given", "labelled"),
      points.length < store.tally.rows && h("span.note", {}, `a sample of ${number(points.length)}`)))];
}

register("progress-wide", {
  name: "map", order: 10,
  create: (signal) =>
    panel("Map of the rows", "Rows by predicted class, with similar ones close together. Open any row to label it.",
      follow(h("div.stack.tight.atlas", {}, waiting("Drawing the map…")), "map",
        ({ points }) => poolMap(points, signal), signal, { slow: true })),
});
