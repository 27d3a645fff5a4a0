// Building elements. Strings always become text nodes, so users' data is never markup.

function fill(node, props, children) {
  for (const [name, value] of Object.entries(props ?? {})) {
    if (value === undefined || value === null || value === false) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") {
      // The content security policy forbids the attribute but allows the object model.
      for (const [key, setting] of Object.entries(value)) node.style.setProperty(key, setting);
    } else node.setAttribute(name, value === true ? "" : value);
  }
  return put(node, children);
}

/** Replace a node's children. Arrays are flattened, and null and false are left out. */
export function put(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((c) => c != null && c !== false));
  return node;
}

/** An HTML element: `h("p.note.wide", {id: "x"}, "text", child)`. */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = fill(document.createElement(tag), props, children);
  if (classes.length) node.classList.add(...classes);
  return node;
}

export function svg(tag, props, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), props, children);
}

const ICONS = {
  check: "M4 10.5l4 4 8-9",
  close: "M5 5l10 10M15 5L5 15",
  download: "M10 3v10m-4-4l4 4 4-4M4 16.5h12",
  keyboard: "M2.5 5h15v10h-15zM6 8.5h.01M10 8.5h.01M14 8.5h.01M7 12h6",
  pen: "M4 16l.8-3.4 8.7-8.7 2.6 2.6-8.7 8.7z",
  pin: "M7 3h6M8 3v5l-2.5 4h9L12 8V3M10 12v5.5",
  search: "M14 9A5 5 0 1 1 4 9a5 5 0 0 1 10 0zm-1.3 3.7L17 17",
  theme: "M16.5 11.5A7 7 0 0 1 8.5 3.5a7 7 0 1 0 8 8z",
  warn: "M10 3l8 13.5H2zM10 8.5v3.5M10 14.3h.01",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 20 20", "aria-hidden": "true" },
    svg("path", { d: ICONS[name] }));

export const iconButton = (name, label, onclick) =>
  h("button.ghost.square", { type: "button", "aria-label": label, title: label, onclick },
    icon(name));

export const kbd = (key) => h("kbd", { "aria-hidden": "true" }, key);

const ARROWS = { "←": "ArrowLeft", "→": "ArrowRight" };

export const keyButton = (text, key, onclick) =>
  h("button", { type: "button", "aria-keyshortcuts": ARROWS[key] ?? key, onclick }, text, kbd(key));

/** A name that may wrap after its underscores, as other text does at its spaces. */
export const breakable = (name) => name.split(/(?<=_)/).map((part, i) => [i > 0 && h("wbr"), part]);

export const number = (n) => n.toLocaleString("en");
export const count = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

export const empty = (title, ...rest) => h("div.empty", {}, h("h2", {}, title), rest);
export const waiting = (text) => h("div.empty.waiting", {}, h("span.spinner"), h("p", {}, text));
export const problem = (message) => h("p.notice", { role: "alert" }, icon("warn"), message);

export const panel = (title, note, ...body) =>
  h("section.panel", {}, h("h2", {}, title), note && h("p.note", {}, note), body);

/** A labelled control, with an optional hint beneath it. */
export const field = (label, control, hint) =>
  h("div.control", {}, h("label", {}, h("span", {}, label), control),
    hint && h("p.note", {}, hint));

/** A check box, as an option of a form: its `values()` are `{[name]: checked}`. */
export function checkbox(name, text, hint) {
  const box = h("input", { type: "checkbox", name });
  const node = h("div.control", {}, h("label.check", {}, box, text), hint && h("p.note", {}, hint));
  return { node, values: () => ({ [name]: box.checked }) };
}

/** A large figure, for a `dl.figures`. */
export const figure = (value, name, note) =>
  h("div.figure", {}, h("dt", {}, name), h("dd", {}, h("b", {}, value), h("span.note", {}, note)));

/** A drop-down of `[value, text]` pairs. */
export const select = (props, options, chosen) =>
  h("select", props,
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

/** A passing remark, or with `stay` a problem that waits to be dismissed. */
export function toast(message, { stay = false } = {}) {
  const toasts = document.getElementById("toasts");
  for (const old of [...toasts.children]) if (old.textContent === message) old.remove();
  const node = h("div.toast", {}, stay && icon("warn"), h("span", {}, message),
    stay && iconButton("close", "Dismiss", () => node.remove()));
  toasts.append(node);
  if (!stay) setTimeout(() => node.remove(), 3500);
}

/** Open a modal dialog, which removes itself when closed. */
export function dialog(kind, title, ...body) {
  const node = h(`dialog.${kind}`, { "aria-label": title, tabindex: -1 },
    h("header", {}, h("h2", {}, title), iconButton("close", "Close", () => node.close())),
    body);
  node.addEventListener("close", () => node.remove());
  document.body.append(node);
  node.showModal();
  (node.querySelector("[autofocus]") ?? node).focus();
  return node;
}

/** Ask before something that cannot be undone. Cancel has the focus, so a second Enter is harmless. */
export function confirmed(title, text, action) {
  const button = (kind, words, answer) =>
    h(kind, { type: "button", autofocus: !answer, onclick: () => node.close(answer) }, words);
  const node = dialog("confirm", title, h("form.stack", {}, h("p", {}, text),
    h("div.row", {}, button("button", "Cancel", ""), button("button.primary", action, "yes"))));
  return new Promise((resolve) => node.addEventListener("close", () => resolve(node.returnValue === "yes")));
}
