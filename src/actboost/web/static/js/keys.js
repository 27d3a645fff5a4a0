// Keyboard shortcuts, and clicks that nobody meant.
//
// A letter by itself is never a shortcut, so a name can be typed at any speed. Only the front
// layer, which is a dialog if one is open, receives keys.

/** A click this soon (in milliseconds) and this near (in pixels) is a double click's second half. */
const SOON = 500;
const NEAR = 8;

const shortcuts = new Set();

/** Whether a key press writes a character, or begins one that takes several keys. */
export const isTyping = (event) =>
  ([...event.key].length === 1 || ["Dead", "Process"].includes(event.key)) && !event.metaKey && !altLetter(event) &&
  (!event.ctrlKey || event.altKey);

/** The letter of a key. In a layout without Latin letters, a key goes by its place. */
function letterOf({ key, code }) {
  if (/^[a-z]$/i.test(key)) return key.toUpperCase();
  return /^Key[A-Z]$/.test(code) && /^[^\0-\x7f\p{Script=Latin}]+$/u.test(key) ? code.at(-1) : null;
}

const altLetter = (event) => event.altKey && !event.ctrlKey && !event.metaKey && letterOf(event);

/** The name of a key press, such as "1", "enter" or "Alt+S"; null if it cannot be a shortcut. */
function nameOf(event) {
  if (altLetter(event)) return `Alt+${letterOf(event)}`;
  if (event.altKey) return null;
  if (event.ctrlKey || event.metaKey) return letterOf(event) === "Z" && !event.shiftKey ? "Alt+U" : null;
  return /^\p{L}$/u.test(event.key) ? null : event.key.toLowerCase();
}

/** Whether `node` is in the front layer. A dialog that was closed stays in the page until the next frame. */
export const isInFront = (node) =>
  ([...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body).contains(node) && !node.closest("dialog:not([open])");

/** A field keeps its keys. The answer box keeps only what is typed, until it holds something. */
function belongsToField(event) {
  const field = event.target.closest?.("input, select, textarea");
  if (!field?.matches(".answer-box")) return Boolean(field);
  return !altLetter(event) && (Boolean(field.value) || (isTyping(event) && event.key !== "?"));
}

document.addEventListener("keydown", (event) => {
  // Enter, held down on a button, would click it again and again.
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.defaultPrevented || event.isComposing || !event.key || belongsToField(event)) return;
  const name = nameOf(event);
  const action = name && [...shortcuts].filter(({ owner }) => isInFront(owner)).map(({ find }) => find(name)).findLast(Boolean);
  if (!action) return;
  event.preventDefault();
  // A key that is held down may move through a list, but must not answer row after row.
  if (!event.repeat || ["arrowup", "arrowdown"].includes(name)) action();
});

/** While `owner` is in front, call `find(name)` on each key press and run the action that it returns. */
export function bindKeys(owner, find, signal) {
  const binding = { owner, find };
  shortcuts.add(binding);
  signal?.addEventListener("abort", () => shortcuts.delete(binding));
}

/** A `find` for actions on Alt with a letter: `letters({s: skip})`. */
export const letters = (actions) => (name) => name.startsWith("Alt+") && actions[name.at(-1).toLowerCase()];

/** Give the keys back to the page or dialog round `node`, so that Space scrolls it. */
export const releaseFocus = (node) => node.closest("dialog, main")?.focus({ preventScroll: true });

let last = null;

// The first half of a double click may open or close a dialog, and so put another control under the pointer.
document.addEventListener("click", (click) => {
  if (!click.detail) return;
  const control = click.target.closest("button, a");
  const again = last && (click.detail > 1 || (click.timeStamp - last.click.timeStamp < SOON &&
    Math.hypot(click.clientX - last.click.clientX, click.clientY - last.click.clientY) < NEAR));
  if (again && control && control !== last.control) {
    click.preventDefault();
    click.stopPropagation();
  } else last = { click, control };
}, { capture: true });
