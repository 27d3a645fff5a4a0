// A row with the means to answer it, as Label, the conflicts and the row dialog all show it.

import { isShutOut } from "./api.js";
import { cardBody, rowTitle } from "./card.js";
import { h, keyButton, put, toast } from "./dom.js";
import { createInput } from "./input.js";
import { bindKeys, letters, releaseFocus } from "./keys.js";
import { mount } from "./registry.js";
import { isStrayEnter, markAnswered, markShown, wasSeen } from "./seen.js";
import { store } from "./store.js";

/** In a narrow window the answers cover the foot of the page, which paging must allow for. */
function keepClearOf(panel, signal) {
  let scroller = null;
  const observer = new ResizeObserver(() => {
    scroller ??= panel.closest("dialog") ?? document.documentElement;
    scroller.style.setProperty("--answers-height", `${panel.offsetHeight}px`);
  });
  observer.observe(panel);
  signal.addEventListener("abort", () => observer.disconnect());
}

/**
 * `onAnswer(card, given)` receives `{label}` or `{skipped: true}`, and `onUndo` takes an answer
 * back. `place` names the screen for the registry. `actions` are buttons beside Skip, `tools` go in
 * the row's header, `above` over the row and `beside` under the answers. The result's `show(card)`
 * puts up a row, and `wait(content)` takes no answer until the next one.
 */
export function answering({ place, onAnswer, onUndo, actions, tools, above, beside, signal }) {
  const inDialog = place === "dialog";
  const article = h("article.card", { "aria-label": "Row to label" });
  const title = h("h1.row-id", { "aria-live": "polite" });
  const question = h("h2");
  const rulingNote = h("p.note.ruling-note", {}, "Your answer is final: it overrules everyone else’s.");
  let card = null;
  let notes = new AbortController();

  /** Every answer comes through here. Returns whether it was taken. */
  function answer(given) {
    if (!card || isShutOut()) return false;
    // A dialog shows the row that was asked for, so only the Enter that opened it can come too soon.
    if (inDialog ? isStrayEnter() : !wasSeen(card.reason === "ruling")) {
      toast("That came too soon to be meant for this row, so it was not saved.");
      return false;
    }
    markAnswered();
    input.clear();
    onAnswer(card, given);
    return true;
  }

  function undo() {
    input.clear();
    onUndo();
  }

  const skip = () => card?.skipped || answer({ skipped: true });
  const skipButton = keyButton("Skip", "→", skip);
  const input = createInput(answer, signal);
  const panel = h("section.panel.answers", {
    "aria-label": "Answer",
    // A button that kept the focus would be pressed again by Space.
    onclick: (click) => click.detail && click.target.closest("button") && !document.activeElement.matches("input") &&
      releaseFocus(panel),
  }, question, rulingNote, input.node, h("div.actions", {}, onUndo && keyButton("Undo", "←", undo), skipButton, actions));
  const node = h("div.answering", {},
    h("div.stack", {}, mount("banner", signal, { place }).node, above, article),
    h("div.rail.stack", {}, panel, beside, mount("side", signal, { place }).node));

  function setRow(next) {
    card = next;
    const ruling = card?.reason === "ruling";
    put(question, ruling ? "Your ruling" : card?.label != null ? "Change the answer" : store.project.input.question);
    panel.classList.toggle("ruling", ruling);
    rulingNote.hidden = !ruling;
    skipButton.hidden = Boolean(card?.skipped);
    input.setRow(card);
  }

  function show(next) {
    if (next.row !== card?.row) markShown();
    setRow(next);
    notes.abort();
    notes = new AbortController();
    const note = mount("row-note", AbortSignal.any([signal, notes.signal]), { place, card, answer }).node;
    article.removeAttribute("aria-busy");
    put(article, inDialog ? h("div.row-notes", {}, note) : h("header", {}, put(title, rowTitle(card)), note, tools),
      cardBody(card));
    if (!inDialog) scrollTo(0, 0);
  }

  function wait(content) {
    setRow(null);
    if (content) put(article, content);
    else article.setAttribute("aria-busy", "true");
  }

  const keys = { arrowright: skip, arrowleft: onUndo && undo };
  bindKeys(panel, (key) => keys[key] ?? letters({ s: skip, u: keys.arrowleft })(key), signal);
  keepClearOf(panel, signal);
  setRow(null);
  return { node, show, wait, answer };
}
