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

export const button = (content, onclick, props) => h("button", { type: "button", onclick, ...props }, content);
export const iconButton = (name, label, onclick) =>
  button(icon(name), onclick, { class: "ghost square", "aria-label": label, title: label });

export const kbd = (key) => h("kbd", { "aria-hidden": "true" }, key);

const ARROWS = { "←": "ArrowLeft", "→": "ArrowRight" };

export const keyButton = (text, key, onclick) => button([text, kbd(key)], onclick, { "aria-keyshortcuts": ARROWS[key] ?? key });

/** A name that may wrap after its underscores, as other text does at its spaces. */
export const breakable = (name) => name.split(/(?<=_)/).map((part, i) => [i > 0 && h("wbr"), part]);

export const number = (n) => n.toLocaleString("en");
export const count = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;

export const empty = (title, ...rest) => h("div.empty", {}, h("h2", {}, title), rest);
export const waiting = (text) => h("div.empty.waiting", {}, h("span.spinner"), h("p", {}, text));
export const problem = (message) => h("p.notice", { role: "alert" }, icon("warn"), message);

export const notice = (...content) => h("p.notice.calm", {}, h("span", {}, content));
export const note = (...content) => h("p.note", {}, content);
export const meter = (share) => h("div.meter", {}, share > 0 && h("i", { style: { width: percent(share, 1) } }));
export const panel = (title, hint, ...body) => h("section.panel", {}, h("h2", {}, title), hint && note(hint), body);

/** A table of figures. The first cell of each row names it. */
export const table = (headings, rows) => h("div.scrolls", {}, h("table", {},
  h("thead", {}, h("tr", {}, headings.map((heading) => h("th", { scope: "col" }, heading)))),
  h("tbody", {}, rows.map(([name, ...cells]) =>
    h("tr", {}, h("th", { scope: "row" }, name), cells.map((cell) => h("td", {}, cell)))))));

/** A form with one button. What the async `submit()` returns, or its error, is shown above that. */
export function form(kind, action, submit, ...fields) {
  const outcome = h("div.stack.tight.outcome");
  const send = h("button.primary", {}, action);

  async function onsubmit(event) {
    event.preventDefault();
    send.disabled = true;
    put(outcome);
    put(outcome, await submit().catch((error) => problem(error.message))).scrollIntoView({ block: "nearest" });
    send.disabled = false;
  }

  return h(`form.${kind}`, { onsubmit }, fields, h("div.submit", {}, outcome, send));
}

/** A labelled control, with an optional hint beneath it. */
export const field = (label, control, hint) =>
  h("div.control", {}, h("label", {}, h("span", {}, label), control), hint && note(hint));

/** A check box, as an option of a form: its `values()` are `{[name]: checked}`. */
export function checkbox(name, text, hint) {
  const box = h("input", { type: "checkbox", name });
  const node = h("div.control", {}, h("label.check", {}, box, text), hint && note(hint));
  return { node, values: () => ({ [name]: box.checked }) };
}

/** Radio buttons for `[value, title, hint]`, of which the first is on. Its `values()` are `{[name]: value}`. */
export function radios(name, label, options) {
  const node = h("div.radios", { role: "radiogroup", "aria-label": label }, options.map(([value, title, hint], i) =>
    h("label.check.choice", {}, h("input", { type: "radio", name, value, checked: i === 0 }),
      h("span", {}, h("b", {}, title), h("span.note", {}, hint)))));
  return { node, values: () => ({ [name]: node.querySelector(":checked").value }) };
}

/** A large figure, for a `dl.figures`. */
export const figure = (value, name, hint) =>
  h("div.figure", {}, h("dt", {}, name), h("dd", {}, h("b", {}, value), h("span.note", {}, hint)));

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
  const node = dialog("confirm", title, h("div.stack", {}, h("p", {}, text), h("div.row", {},
    button("Cancel", () => node.close(), { autofocus: true }), button(action, () => node.close("yes"), { class: "primary" }))));
  return new Promise((resolve) => node.addEventListener("close", () => resolve(node.returnValue === "yes")));
}
