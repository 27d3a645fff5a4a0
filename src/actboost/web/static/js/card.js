// One row, laid out for reading: pinned columns, prose, the columns that matter, then the rest.

import { breakable, dialog, h, icon, meter, note, percent, put, svg } from "./dom.js";
import { isReferences, reference } from "./reference.js";
import { emit, local, store } from "./store.js";

const TILES = 12;
/** A cell longer than this is set as prose, whatever its column's type. */
const PROSE = 60;
/** Prose longer than this is set in smaller type. */
const ESSAY = 500;
/** In a list, ids longer than this lose what they have in common. */
const LONG_ID = 20;

/** Positions of the pinned columns, then of those that the model reads, the most telling first. */
export function columnOrder() {
  const { columns } = store.project;
  const used = columns.map((_, i) => i).filter((i) => columns[i].role === "feature");
  const ranked = (store.ranking ?? []).filter((i) => columns[i]?.role === "feature");
  return [...new Set([...pinned(), ...ranked, ...used])];
}

const value = (cell) =>
  cell?.trim() ? h("span.value", { dir: "auto" }, cell) : h("span.value.blank", {}, "blank");

const frequency = (share) => `in ${share < 0.01 ? "under 1%" : percent(share)} of rows`;

function standing({ below, above }, type) {
  const [top, bottom] = type === "date" ? ["latest", "earliest"] : ["top", "bottom"];
  const beyond = Math.max(below, above);
  if (1 - below - above > 0.3) return frequency(1 - below - above);
  if (beyond < 0.6) return "near the median";
  return `${below > above ? top : bottom} ${Math.max(1, Math.ceil(100 - 100 * beyond))}%`;
}

function histogram(bins, at) {
  const own = Math.min(bins.length - 1, Math.floor(at * bins.length));
  const bar = (height, i) => `M${i + 0.12} 20h.76v${-(1 + 19 * height).toFixed(1)}h-.76z`;
  return h("div.spread", { style: { "--at": percent((own + 0.5) / bins.length, 1) } },
    svg("svg", { viewBox: `0 0 ${bins.length} 20`, preserveAspectRatio: "none", "aria-hidden": "true" },
      svg("path", { d: bins.map(bar).join("") }),
      svg("path", { class: "own", d: bar(bins[own], own) })));
}

function tile(column, cell, place) {
  let picture = null;
  let words = null;
  if (place?.at !== undefined) {
    picture = histogram(column.bins, place.at);
    words = standing(place, column.type);
  } else if (place) {
    picture = meter(place.share);
    words = frequency(place.share);
  }
  return h("div.tile", {}, h("dt", {}, breakable(column.name)),
    h("dd", {}, h("div.reading", {}, value(cell), words && h("span.note", {}, words)), picture));
}

function line(column, cell, place) {
  const ranked = place?.at !== undefined;
  const words = ranked ? standing(place, column.type) : place && frequency(place.share);
  const track = !ranked ? h("span.no-track") : h("span.track", {
    role: "img", "aria-label": words, style: { "--at": percent((1 + place.below - place.above) / 2) },
  });
  return h("div.line", {}, h("dt", {}, breakable(column.name)),
    h("dd", { title: words }, value(cell), track));
}

const prose = (column, cell) =>
  h(cell?.length > ESSAY ? "div.prose.long" : "div.prose", {},
    h("dt", {}, column.name), h("dd", {}, value(cell)));

/** The cells of `card`, as the server sends it: `{row, id, cells, places}`. */
export function cardBody(card) {
  const { columns } = store.project;
  const isProse = (i) => columns[i].type === "text" || card.cells[i]?.length > PROSE;
  const draw = (how) => (i) => (isProse(i) ? prose : how)(columns[i], card.cells[i], card.places[i]);
  const group = (kind, title, positions, how) =>
    positions.length > 0 && [title && h("h3", {}, title), h(`dl.${kind}`, {}, positions.map(draw(how)))];

  // Texts read best in the table's order, and a long list is easiest to search in it.
  const asInTable = (positions) => positions.toSorted((a, b) => a - b);
  const pins = pinned();
  const paper = isReferences() ? reference(card) : null;
  const order = columnOrder().slice(pins.length).filter((i) => !paper?.shown(i));
  const short = order.filter((i) => columns[i].type !== "text");
  const tiles = short.length <= TILES + 3 ? short.length : TILES;
  const unused = [...columns.keys()].filter((i) => columns[i].role === "ignored" && !pins.includes(i) && !paper?.shown(i));
  const leading = store.ranking && tiles < short.length ? "The columns that matter most so far" : null;
  return [
    group("tiles", "Pinned", pins, tile),
    paper?.node,
    group("texts", null, asInTable(order.filter((i) => columns[i].type === "text")), prose),
    group("tiles", leading, short.slice(0, tiles), tile),
    group("lines", `${short.length - tiles} more columns`, asInTable(short.slice(tiles)), line),
    group("lines", "Not used by the model", unused, line),
  ];
}

export const rowTitle = (card) => `Row ${card.id}`;

/** Titles for a list of cards. Long ids keep the words in which they differ, and lose the rest. */
export function shortTitles(cards) {
  const long = [...new Set(cards.map(({ id }) => String(id)))].filter((id) => id.length > LONG_ID);
  const split = (id) => id.split(/(?<=[^\p{L}\p{N}])/u);
  const [first, ...others] = long.map(split);
  const shared = (at) => others.every((words) => words.at(at) === first.at(at));
  let [start, end] = [0, 0];
  while (others.length && start < first.length - 1 && shared(start)) start++;
  while (others.length && start + end < first.length - 1 && shared(-1 - end)) end++;
  return cards.map((card) => {
    const words = split(String(card.id));
    const own = long.includes(String(card.id)) && words.slice(start, words.length - end).join("");
    return own ? `Row ${start ? "…" : ""}${own}${end ? "…" : ""}` : rowTitle(card);
  });
}

// Pinned columns are those that the user wants to see first, whatever the model thinks of them.

const storageKey = () => `pins:${store.project.id}`;
const shownColumns = () => store.project.columns.filter(({ role }) => role === "feature" || role === "ignored");

let names = null;
const pinnedNames = () => (names ??= local.get(storageKey(), []));

/** Positions of the pinned columns, in the order in which they were pinned. */
const pinned = () =>
  pinnedNames().map((name) => store.project.columns.findIndex((c) => c.name === name)).filter((i) => i >= 0);

function toggle(name) {
  const others = pinnedNames().filter((other) => other !== name);
  names = others.length < names.length ? others : [...names, name];
  local.set(storageKey(), names);
  emit("pins");
}

export function choosePins() {
  const list = h("div.choices");
  const search = h("input", {
    type: "text", autofocus: true, placeholder: "Find a column", "aria-label": "Find a column",
    oninput: draw,
    onkeydown: (event) => {
      if (event.key !== "Enter") return;
      list.querySelector("input")?.click();
      search.select();
    },
  });

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    const exact = ({ name }) => name.toLowerCase() === wanted;
    const found = shownColumns().filter(({ name }) => name.toLowerCase().includes(wanted));
    put(list, found.sort((a, b) => exact(b) - exact(a)).map(({ name }) =>
      h("label.check", {},
        h("input", { type: "checkbox", checked: pinnedNames().includes(name), onchange: () => toggle(name) }),
        h("span", { dir: "auto" }, name))),
    !found.length && note("No column has that in its name."));
  }

  draw();
  dialog("pins", "Pin columns", h("div.stack.tight", {},
    note("Pinned columns are always shown first. This does not change the model."),
    h("div.search", {}, icon("search"), search), list));
}
