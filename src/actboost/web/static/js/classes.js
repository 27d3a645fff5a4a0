// How labels are shown. Each class has a colour and a shape.
// The shape carries the meaning where the colour cannot.

import { h, svg } from "./dom.js";
import { unsaved } from "./outbox.js";
import { store } from "./store.js";

const COLOURS = 10;
/** Outlines in a box from -6 to 6. Seven shapes and ten colours tell seventy classes apart. */
const SHAPES = [
  "M-4.6 0a4.6 4.6 0 1 0 9.2 0a4.6 4.6 0 1 0-9.2 0z",
  "M-4.2-4.2h8.4v8.4h-8.4z",
  "M0-5.2L5.4 4.4H-5.4z",
  "M0-5.6L5.6 0 0 5.6-5.6 0z",
  "M-1.9-5.2h3.8v3.3h3.3v3.8H1.9v3.3h-3.8V1.9h-3.3v-3.8h3.3z",
  "M0 5.2L5.4-4.4H-5.4z",
  "M0-5.8l1.7 3.7 4 .4-3 2.8.9 4L0 3.1l-3.6 2 .9-4-3-2.8 4-.4z",
];

export const colour = (index) => (index < 0 ? "var(--muted)" : `var(--class-${index % COLOURS})`);
export const shape = (index) => SHAPES[Math.max(0, index) % SHAPES.length];

/** A name as it is compared, whatever its case and spacing. */
export const fold = (text) => text.normalize("NFC").trim().replace(/\s+/g, " ").toLowerCase();

/** The same without accents, for searching: "ete" finds "Été". */
export const unaccented = (text) => fold(text).normalize("NFD").replace(/[\u0300-\u036f]/g, "").normalize("NFC");

/** What this project calls one of its classes, and several. */
export const nouns = () => store.project.input.nouns;
export const isTags = () => store.project?.input.choose === "many";
export const isNumber = () => Boolean(store.project?.input.numeric);

/** The classes that a label names. Several stand between separators, and there is a word for none. */
export function namesIn(label) {
  const { choose, separator, empty } = store.project.input;
  if (label == null || !choose) return [];
  return choose === "one" ? [label] : label === empty ? [] : label.split(separator);
}

/**
 * The classes in order, with any whose first answer is still unsaved. Those have no id or key yet.
 * `index` picks the colour and shape, and follows the id, which a class keeps for good.
 */
export function classList() {
  const list = store.tally.classes.map((c) => ({ ...c, index: c.id - 1 }));
  for (const { body } of unsaved.filter((item) => item.body.class_id == null)) {
    for (const name of namesIn(body.label)) {
      if (!list.some((c) => fold(c.name) === fold(name))) list.push({ name, count: 0, index: -1 });
    }
  }
  return list;
}

export const mark = (index) =>
  svg("svg", { class: "mark", viewBox: "-6 -6 12 12", "aria-hidden": "true" },
    svg("path", { d: shape(index), style: { fill: colour(index) } }));

/** A class's name behind its mark. */
export const chip = (name) =>
  h("span.chip", {}, mark(classList().find((c) => c.name === name)?.index ?? -1),
    h("span.name", { dir: "auto" }, name));

/** A number with its thousands grouped, to at most `digits` significant digits. */
export const figureText = (value, digits = 15) =>
  Number.isFinite(+value) ? (+value).toLocaleString("en", { maximumSignificantDigits: digits }) : String(value);

/** A label of any task. */
export function labelChip(label) {
  const { choose, numeric } = store.project.input;
  if (!choose) return h("span.chip.amount", { dir: "auto" }, numeric ? figureText(label) : label);
  if (choose === "one") return chip(label);
  const names = namesIn(label);
  return names.length ? h("span.chip.tag-list", {}, names.map(chip)) : h("span.chip.plain", {}, `No ${nouns()[1]}`);
}

/** How a row stands: its label, "Skipped", or the given words for neither. */
export const answerChip = ({ label, skipped }, neither = "No label") =>
  label != null ? labelChip(label) : h("span.chip.plain", {}, skipped ? "Skipped" : neither);
