// Whether the person has had time to see what they are answering. The terminal has the same rules.

/** In milliseconds: nobody takes in a row faster than this. */
const GLANCE = 150;
/** The two halves of a double press can be this far apart. */
const DOUBLE_PRESS = 600;
/** After a row is replaced unasked, answers are meant for the old one for this long. */
const SURPRISE = 800;
/** A person's pace is the median time that they took over this many of their latest answers. */
const PACE_ANSWERS = 5;

let shownAt = -Infinity;
let resumesAt = 0;
/** The keys pressed since then, with "click" for any click, and the one that gave the last answer. */
let presses = new Set();
let latestPress = null;
let answeredBy = null;
let times = [];

function note(press) {
  if (["Shift", "Alt", "Control", "Meta"].includes(press)) return;
  presses.add((latestPress = press));
}

addEventListener("keydown", ({ key }) => note(key), { capture: true });
addEventListener("pointerdown", () => note("click"), { capture: true });
addEventListener("input", () => note("text"), { capture: true });

/** Something new is on the screen: a row, or a question about an answer. */
export function markShown() {
  shownAt = performance.now();
  presses = new Set();
}

/** Ignore the answers of the next moment: they were meant for a row that has gone. */
export const pauseAnswers = () => (resumesAt = performance.now() + SURPRISE);

const onlyPressed = (key) => presses.size === 1 && presses.has(key);

/** Whether the latest press is a bare Enter, so soon that it belongs with the press before. */
export const isStrayEnter = () => onlyPressed("Enter") && performance.now() - shownAt < DOUBLE_PRESS;

/**
 * Whether an answer that is given now was meant for what is on the screen. The key that gave the
 * last answer counts again after half of the person's usual time, so that a quick run of one class
 * stays quick. A `careful` answer gets no such allowance.
 */
export function wasSeen(careful) {
  const pace = times.toSorted((a, b) => a - b)[times.length >> 1];
  const again = careful || times.length < PACE_ANSWERS ? DOUBLE_PRESS : Math.min(DOUBLE_PRESS, pace / 2);
  const needed = Math.max(GLANCE, onlyPressed(answeredBy) ? again : 0);
  return performance.now() >= Math.max(resumesAt, shownAt + needed) && !isStrayEnter();
}

/** An answer was taken. Whatever comes into view next has not been seen yet. */
export function markAnswered() {
  times = [...times, performance.now() - shownAt].slice(-PACE_ANSWERS);
  answeredBy = latestPress;
  markShown();
}
