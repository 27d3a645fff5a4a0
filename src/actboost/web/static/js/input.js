// The one input for every task: a box to type in and, where the task has classes, a button for each.
//
// The server describes it in `store.project.input`. `choose` is "one" for a class, "many" for tags,
// and null for any text, which the server reads and may query.

import { api } from "./api.js";
import { classList, colour, fold, isTags, mark, namesIn, nouns, unaccented } from "./classes.js";
import { breakable, button, count, h, icon, kbd, note, notice, number, problem, put } from "./dom.js";
import { bindKeys, isInFront, isTyping, releaseFocus } from "./keys.js";
import { isStrayEnter, markShown } from "./seen.js";
import { on, store } from "./store.js";

/** With this many classes the buttons are smaller, and with that many they stand in two columns. */
const MANY = 7;
const CROWD = 13;
/** How long a pressed button stays lit, in milliseconds. */
const FLASH = 180;
/** A class is offered for a mistyped name if they share this much of their pairs of letters. */
const ALIKE = 0.4;

/** A class's digit, unless it could be the start of a name that is being typed. */
const digitOf = ({ key }, classes) =>
  (/^\d$/.test(key) && !classes.some(({ name }) => name !== key && name.startsWith(key)) ? key : null);

/** The classes that `text` may mean, the likeliest first, and whether the first one begins with it. */
function search(classes, text) {
  const wanted = unaccented(text);
  const rank = ({ name }) =>
    [fold(name) === fold(text), unaccented(name) === wanted, unaccented(name).startsWith(wanted), true].indexOf(true);
  const holding = classes.filter(({ name }) => wanted.split(" ").every((word) => unaccented(name).includes(word)));
  if (holding.length) return { found: holding.sort((a, b) => rank(a) - rank(b)), sure: rank(holding[0]) < 3 };
  const pairs = (name) => new Set([...` ${unaccented(name)}`].map((letter, i, all) => letter + (all[i + 1] ?? " ")));
  const typed = pairs(text);
  const likeness = ({ name }) =>
    (2 * [...pairs(name)].filter((pair) => typed.has(pair)).length) / (pairs(name).size + typed.size);
  return { found: classes.filter((c) => likeness(c) >= ALIKE).sort((a, b) => likeness(b) - likeness(a)).slice(0, 3), sure: false };
}

/** The buttons for classes or tags. The box searches them, or names a new one. */
function choices(box, save, signal) {
  const { separator, empty } = store.project.input;
  let card = null;
  /** The classes that are on, each with its id, which outlasts a new name. */
  let chosen = new Map();
  let options = [];
  /** The option that Enter takes. With -1, Enter only moves to the first. */
  let active = 0;
  let drawn;

  const list = h("div.classes", { role: "group", "aria-label": nouns()[1] });
  const hint = h("p.note", { "aria-live": "polite" });
  const spoken = h("span.hidden", { "aria-live": "polite" });
  const confirm = () => save({ label: [...chosen.keys()].sort().join(separator) || empty });
  const confirmButton = isTags() && h("button.primary", { type: "button", "aria-keyshortcuts": "Enter", onclick: confirm });
  const node = h(isTags() ? "div.picker.tags" : "div.picker", {},
    h("div.search", {}, icon("search"), box, kbd("/")), hint, list, confirmButton, spoken);
  box.setAttribute("aria-label", `Find or add a ${nouns()[0]}`);

  /** The project's classes, then the tags that this row adds. */
  function all() {
    const known = classList();
    const added = [...chosen.keys()].filter((name) => !known.some((c) => fold(c.name) === fold(name)));
    return [...known, ...added.map((name) => ({ name, count: 0, index: -1 }))];
  }

  function take({ name, id }) {
    if (!isTags()) {
      if (!save({ label: name, class_id: id })) return;
    } else if (!card) return;
    else if (!chosen.delete(name)) chosen.set(name, id);
    leaveBox();
    const pressed = options.find((option) => option.name === name)?.button;
    pressed?.classList.add("pressed");
    setTimeout(() => pressed?.classList.remove("pressed"), FLASH);
  }

  function leaveBox() {
    box.value = "";
    if (document.activeElement === box) releaseFocus(node);
    draw();
  }

  function classButton(c, classes) {
    const [key, isOn] = [digitOf(c, classes), chosen.has(c.name)];
    return h("button.class", {
      type: "button", title: c.name, "aria-keyshortcuts": key, style: { "--class": colour(c.index) }, onclick: () => take(c),
      ...(isTags() ? { "aria-pressed": String(isOn) } : { "aria-current": isOn && "true" }),
    }, key ? kbd(key) : h("span.no-key"), mark(c.index),
    h("span.name", { dir: "auto" }, breakable(c.name)), isOn && icon("check"), h("span.count"));
  }

  /** Draw the options for what is typed. `highlight` is one that the user has moved to. */
  function draw(highlight) {
    const [classes, [noun, plural]] = [all(), nouns()];
    const text = (isTags() ? box.value.replaceAll(separator, " ") : box.value).trim();
    const focused = options.find((option) => option.button === document.activeElement)?.name;
    const { found, sure } = text ? search(classes, text) : { found: classes, sure: true };
    const canAdd = Boolean(text) && !store.tally.closed && !classes.some(({ name }) => fold(name) === fold(text));
    options = found.map((c) => ({ ...c, button: classButton(c, classes) }));
    if (canAdd) {
      options.push({ button: h("button.class.new", { type: "button", onclick: () => take({ name: text }) },
        kbd("Shift+↵"), h("span.name", {}, `New ${noun} “${text}”`)) });
    }
    // A new tag is not saved until the row is confirmed, and the first class can be no slip for another.
    const unsure = !sure && !(canAdd && !found.length && (isTags() || !classes.length));
    active = highlight ?? (unsure ? -1 : 0);
    const searching = Boolean(text) || highlight !== undefined;
    node.classList.toggle("many", classes.length >= MANY);
    node.classList.toggle("crowd", classes.length >= CROWD);
    node.classList.toggle("searching", searching);
    box.placeholder = `Type a ${noun}’s name`;
    put(hint, unsure && `No ${noun} begins with that. ${active < 0 ? "Choose below, or press Esc." : "Enter confirms."}`);
    hint.hidden = !unsure;
    put(list, classes.length || text ? options.map((option) => option.button)
      : note(`No ${plural} yet. Type this row’s ${noun}, and press Enter.`));
    if (isTags()) put(confirmButton, chosen.size ? `Confirm ${count(chosen.size, noun, plural)}` : `No ${noun} applies`, kbd("↵"));
    const current = searching && options[active];
    current?.button?.classList.add("active");
    current?.button?.scrollIntoView({ block: "nearest" });
    spoken.textContent = current ? (current.name ?? `New ${noun} ${text}`) : "";
    if (focused) options.find((option) => option.name === focused)?.button.focus();
    drawn = outline();
    drawCounts();
  }

  const outline = () => JSON.stringify([[...chosen.keys()], all().map(({ id, name, key }) => [id, name, key])]);

  function drawCounts() {
    const counts = new Map(all().map((c) => [c.name, number(c.count)]));
    for (const { name, button: each } of options.filter((option) => counts.has(option.name))) {
      // A tag that was added after this row was answered.
      const unasked = card?.unknown?.includes(name) && !chosen.has(name);
      put(each.lastChild, unasked ? "not asked" : counts.get(name));
      each.setAttribute("aria-label", `${name}, ${unasked ? "not asked" : `${counts.get(name)} labelled`}`);
    }
  }

  // A saved answer changes only the counts. Leaving the buttons in place keeps a click in progress alive.
  function update() {
    const known = classList();
    const today = (name, id) => known.find((c) => (id == null ? c.name === name : c.id === id)) ?? { name, id };
    chosen = new Map([...chosen].map((entry) => today(...entry)).map(({ name, id }) => [name, id]));
    if (drawn === outline()) drawCounts();
    else draw();
  }

  function onKey(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && options.length) draw((Math.max(active, -(step > 0)) + step + options.length) % options.length);
    else if (event.key === "Escape") leaveBox();
    else if (event.key !== "Enter" || !node.matches(".searching")) return;
    else if (event.shiftKey && options.at(-1)?.name === undefined) options.at(-1)?.button.click();
    else if (active < 0) {
      draw(0);
      markShown();
    } else if (!event.repeat && !isStrayEnter()) options[active]?.button.click();
    event.preventDefault();
  }

  function setRow(next) {
    if (next?.row !== card?.row) chosen = new Map(namesIn(next?.label).map((name) => [name, null]));
    card = next;
    update();
  }

  bindKeys(node, (key) => {
    if (key === "/") return () => box.focus();
    if (key === "enter") return isTags() && (list.contains(document.activeElement) || !document.activeElement.matches("a, button, summary")) && confirm;
    const classes = all();
    const match = classes.find((c) => digitOf(c, classes) === key);
    return match && (() => take(match));
  }, signal);
  box.addEventListener("input", () => draw());
  on("tally", update, signal);
  on("outbox", update, signal);
  draw();
  return { node, setRow, onKey };
}

/** A box for any text. An answer that the server queries is kept only by another key than the one that sent it. */
function freeText(box, save) {
  const { numeric, example } = store.project.input;
  let card = null;
  let keep = null;
  const remark = h("div.stack.tight", { "aria-live": "polite", hidden: true });
  const node = h("div.text-answer", {},
    h("div.text-row", {}, box, h("button.primary", { type: "button", onclick: submit }, "Save", kbd("↵"))), remark);
  Object.assign(box, { ariaLabel: numeric ? "The number" : "The answer", inputMode: numeric ? "decimal" : "text" });
  box.placeholder = numeric ? "Type a number" : example ? `such as ${example}` : "";

  function say(content, onKeep = null) {
    keep = onKeep;
    put(remark, content).hidden = !content;
  }

  async function submit() {
    const [text, asked] = [box.value.trim(), card];
    if (!text || !asked || keep) return;
    // With the server away, the text is kept as it is, and read when it is saved.
    const { label, question, error } = await api("answers/check", { text, row: asked.row }, { quick: true })
      .catch((failure) => (failure.status ? { error: failure } : { label: text }));
    if (card !== asked || box.value.trim() !== text) return;
    if (error) return say(problem(error.message));
    const accept = () => save({ label });
    if (!question) return accept();
    say([notice(`${question} Correct it, or keep it.`), button(["Keep it", kbd("Shift+↵")], accept)], accept);
  }

  function onKey(event) {
    if (event.key === "Escape" && !box.closest("dialog")) box.blur();
    if (event.key !== "Enter" || event.repeat) return;
    if (event.shiftKey) keep?.();
    else submit();
  }

  function setRow(next) {
    if (next?.row !== card?.row) say(null);
    if (next?.label != null && next.row !== card?.row) box.value = next.label;
    card = next;
    queueMicrotask(() => {
      if (!card || !isInFront(box) || document.activeElement === box) return;
      box.focus({ preventScroll: true });
      box.select();
    });
  }

  box.addEventListener("input", () => say(null));
  return { node, setRow, onKey };
}

/** `answer({label})` returns whether the answer was taken. The result's `setRow(card)` is told of each row. */
export function createInput(answer, signal) {
  const box = h("input.answer-box", { type: "text", maxlength: 200, autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
  const changed = h("p.notice.calm", { hidden: true }, "The row changed while you were typing, so nothing was saved.");
  let row = null;
  /** What is in the box was begun for another row. */
  let stale = false;

  function save(given) {
    const typed = box.value;
    box.value = "";
    const taken = answer(given);
    if (!taken) box.value = typed;
    return taken;
  }

  const input = (store.project.input.choose ? choices : freeText)(box, save, signal);

  box.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    changed.hidden = !(stale && event.key === "Enter" && box.value);
    if (!changed.hidden) {
      event.preventDefault();
      clear();
    } else input.onKey(event);
    if (!box.value) stale = false;
  });

  // Moving the focus is enough: the browser then writes the character into the box.
  addEventListener("keydown", (event) => {
    const free = !event.defaultPrevented && !event.target.closest?.("input, select, textarea");
    if (!free || !event.key || !isTyping(event) || event.key === " " || !isInFront(box)) return;
    stale = false;
    box.focus();
  }, { signal });

  function setRow(card) {
    if (row !== null && card?.row !== row) stale = Boolean(box.value);
    row = card?.row ?? null;
    input.setRow(card);
  }

  /** Empty the box, because what it holds was meant for a row that has been answered. */
  function clear() {
    if (!box.value) return;
    box.value = "";
    box.dispatchEvent(new Event("input"));
  }

  return { node: h("div.stack.tight", {}, input.node, changed), setRow, clear };
}
