// Lists of rows: the history, the skipped, the doubtful labels, and a search of every row.

import { api } from "../api.js";
import { columnOrder, shortTitles } from "../card.js";
import { answerChip, classList, isTags, labelChip, nouns } from "../classes.js";
import { count, empty, h, icon, kbd, number, percent, problem, put, select, waiting } from "../dom.js";
import { bindKeys } from "../keys.js";
import { register } from "../registry.js";
import { openRow, when } from "../row-dialog.js";
import { on, store } from "../store.js";
import { undoAndSay } from "../queue.js";

const SUMMARY_CELLS = 4;

const isOwner = () => !store.project.labeller;

/** The server has each list at `lists/NAME`. One that is `filtered` can be narrowed to a class. */
const LISTS = [
  {
    name: "history", title: "History", nothing: "No answers yet", filtered: true,
    purpose: "The answers, newest first. Open a row to change it.",
    size: () => store.tally.labelled + store.tally.skipped,
  },
  {
    name: "skipped", title: "Skipped", nothing: "No skipped rows",
    purpose: "These rows are not asked again and not learned from, until you answer them.",
    size: () => store.tally.skipped,
  },
  {
    name: "doubtful", title: "Second look", nothing: "No label looks doubtful", filtered: true, applies: isOwner,
    purpose: "Labels that disagree with your other labels, the most doubtful first. Correct the slips, and confirm the rest.",
  },
  {
    name: "unasked", title: "Not asked", nothing: "Every answer covers every tag", filtered: true, applies: () => isOwner() && isTags(),
    purpose: "These rows were answered before a tag was added, so nobody has said whether it applies. Open a row to say.",
  },
  {
    name: "search", title: "Search", nothing: "No row holds that text", applies: isOwner,
    purpose: "Find rows by any text in them. Labelling a few is the quickest way to teach a rare class.",
  },
];

/** The end of a row's line: the model's label if that differs, or else when the row was answered. */
const aside = ({ suggested, belief, ruling, time }) => (suggested == null
  ? h("span.aside.note", {}, ruling && "ruling · ", time && when(time))
  : h("span.aside.note.suggestion", { title: belief != null && `The model gives your label a probability of ${percent(belief)}.` },
    "the model says", labelChip(suggested)));

/** A cell with the search text marked, and cut so that the mark is in view. */
function marked(cell, text) {
  const at = text ? cell.toLowerCase().indexOf(text) : -1;
  if (at < 0) return cell.slice(0, 300);
  const end = at + text.length;
  return [at > 30 && "…", cell.slice(Math.max(0, at - 30), at), h("mark", {}, cell.slice(at, end)),
    cell.slice(end, end + 300)];
}

function summary({ cells }, text) {
  const { columns } = store.project;
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const holds = (i) => words.find((word) => cells[i].toLowerCase().includes(word));
  const order = columnOrder();
  const found = columns.map((_, i) => i).filter((i) => holds(i) && columns[i].role !== "id");
  const shown = new Set([...found, ...order.filter((i) => columns[i].type === "text"), ...order]);
  return [...shown].filter((i) => cells[i]).slice(0, SUMMARY_CELLS).map((i) =>
    h(cells[i].length > 20 ? "span.long" : "span", {},
      h("span.note", {}, columns[i].name), " ", h("bdi", {}, marked(cells[i], holds(i)))));
}

function reviewView(signal, part) {
  const lists = LISTS.filter(({ applies }) => applies?.() ?? true);
  const { name: kind, purpose, nothing, filtered } = lists.find(({ name }) => name === part) ?? lists[0];
  const body = h("div.card", {}, waiting("Loading…"));
  const search = h("input", {
    type: "text", autofocus: true, maxlength: 200, placeholder: "Search every column",
    "aria-label": "Search the rows", oninput: () => restart(200),
    onkeydown: (event) => {
      if (event.key === "ArrowDown") step(1);
      if (event.key === "Escape") search.blur();
    },
  });
  const filter = select({ "aria-label": `Show one ${nouns()[0]}`, onchange: () => restart(0) }, []);
  let cards = [];
  let latest = 0;
  let timer;

  const items = () => [...body.querySelectorAll("button")];
  function step(by) {
    const all = items();
    all[Math.max(0, Math.min(all.length - 1, all.indexOf(document.activeElement) + by))]?.focus();
  }

  const item = (card, title, text) =>
    h("li", {}, h("button", { "data-row": card.row, onclick: () => openRow(card.row, card) },
      h("b.row-id", { title: card.id }, title), h("span.summary.clip", {}, summary(card, text)),
      answerChip(card), aside(card)));

  /** The filter goes by the class's id, so it follows a new name. */
  function drawFilter() {
    const classes = classList().filter((c) => c.id != null);
    const outline = JSON.stringify(classes.map(({ id, name }) => [id, name]));
    if (outline === filter.dataset.outline) return;
    filter.dataset.outline = outline;
    const { value } = filter;
    put(filter, [{ id: "", name: `All ${nouns()[1]}` }, ...classes].map(({ id, name }) =>
      h("option", { value: id, selected: String(id) === value }, name)));
    filter.hidden = !classes.length;
  }

  /** Load `wanted` rows or a page's worth, starting after the first `kept`. */
  async function load(kept = 0, wanted = 0) {
    const text = kind === "search" ? search.value.trim() : "";
    const turn = ++latest;
    if (kind === "search" && !text) {
      return put(body, empty(`Search ${count(store.tally.rows, "row")}`,
        h("p", {}, "Type a word, a value or a row’s id.")));
    }
    const label = classList().find((c) => String(c.id) === filter.value)?.name ?? "";
    const query = new URLSearchParams({
      text, label, offset: kept, limit: Math.min(500, Math.max(50, wanted)),
    });
    const reply = await api(`lists/${kind}?${query}`).catch((error) => ({ error }));
    if (turn !== latest) return;
    if (reply.error) return put(body, problem(reply.error.message));
    const focused = items().indexOf(document.activeElement);
    cards = [...cards.slice(0, kept), ...reply.rows];
    const titles = shortTitles(cards);
    put(body, cards.length ? h("ol.rows", {}, cards.map((card, i) => item(card, titles[i], text))) : empty(nothing),
      reply.more && h("button.more.ghost", { onclick: () => load(cards.length) }, "Show more"));
    if (focused >= 0) (items()[focused] ?? items().at(-1))?.focus();
  }

  function restart(delay) {
    clearTimeout(timer);
    timer = setTimeout(load, delay);
  }

  const tabs = h("nav.tabs", { "aria-label": "Lists" });
  function drawTabs() {
    put(tabs, lists.map(({ name, title, size }) =>
      h("a", { href: `#review/${name}`, "aria-current": name === kind && "page" }, title,
        size && h("span.note", {}, number(size())))));
    drawFilter();
  }

  const view = h("div.stack", {},
    h("h1.hidden", {}, "Review"),
    h("div.toolbar", {}, tabs, filtered && filter,
      kind === "search" && h("div.search", {}, icon("search"), search, kbd("/"))),
    h("p.note.purpose", {}, purpose), body);
  const neighbour = (by) => () => {
    const names = lists.map(({ name }) => name);
    location.hash = `#review/${names.at((names.indexOf(kind) + by) % names.length)}`;
  };
  bindKeys(view, (key) => ({
    arrowdown: () => step(1),
    arrowup: () => step(-1),
    arrowleft: neighbour(-1),
    arrowright: neighbour(1),
    "Alt+U": undoAndSay,
    "/": () => (kind === "search" ? search.focus() : (location.hash = "#review/search")),
  })[key], signal);
  on("tally", () => {
    drawTabs();
    load(0, cards.length);
  }, signal);
  drawTabs();
  load();
  return view;
}

register("view", { name: "Review", order: 20, shared: true, create: reviewView });
