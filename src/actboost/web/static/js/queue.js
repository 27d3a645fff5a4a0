// The row on screen and the few behind it.
//
// An answer moves on to the next queued row without waiting for the model. Once the answer is
// committed the model refits and the whole queue is replaced, so a row is normally chosen with every
// answer but the last. The queue grows for someone who answers faster than that, and they get the
// last model's next best rows. Rows come at random only if there is no model yet, or it has failed.

import { api, connection, report } from "./api.js";
import { toast } from "./dom.js";
import { send, unsaved } from "./outbox.js";
import { pauseAnswers } from "./seen.js";
import { emit, on, session, store, tab } from "./store.js";

const MIN_LENGTH = 4;
const MAX_LENGTH = 100;
const UNDO_DEPTH = 100;
/** Random rows are fetched, this many at a time, when fewer rows are queued. */
const RESERVE = 2;
/** How long the first row waits for the model, in milliseconds. */
const PATIENCE = 1000;
/** A queued row waits this long for the server's word that it still needs an answer. */
const CHECK = 2000;

/** Rows that an undo pushed off the screen. They come back first, whatever the model wants now. */
let returning = [];
let ahead = [];
let length = MIN_LENGTH;
let asking = false;
let askAgain = false;
let reserving = false;
let answeredMeanwhile = new Set();
let checking = false;

export const queue = {
  current: null,
  /** No row is left that is neither labelled nor skipped. */
  spent: false,
  /** Whether to ask an audit’s rows even after its verdict. */
  keepGoing: false,
  /** Why the model gave no rows. */
  error: null,
  /** The reason for each column that the model found it cannot use. */
  leftOut: {},
  /** This tab's answers, oldest first: `{card, answer, key}`. */
  done: [],
};

/** The model has learnt someone else's answer to such a row, so its guess would give that away. */
export const isSecondOpinion = (card) => ["overlap", "doubted"].includes(card?.reason);

const held = () =>
  [queue.current, ...returning, ...unsaved.map((item) => item.body)].map((card) => card?.row).filter(Number.isInteger);

/** Drop the queued rows that were answered elsewhere, and return those of `shown` that were. */
async function dropAnswered(shown = []) {
  const cards = [...shown, ...ahead].map(({ row, reason, version }) => ({ row, reason, version }));
  const { answered } = await api("next/check", { rows: cards }, { quick: true }).catch((error) => report(error) ?? { answered: [] });
  ahead = ahead.filter((card) => !answered.includes(card.row));
  return shown.filter((card) => answered.includes(card.row));
}

/** Put up the next row. With the server away, the queue is taken on trust. */
async function advance() {
  queue.current = returning.shift() ?? null;
  emit("row");
  if (queue.current || checking) return;
  checking = true;
  if (ahead.length && connection === "up") await Promise.race([dropAnswered(), new Promise((done) => setTimeout(done, CHECK))]);
  checking = false;
  queue.current ??= ahead.shift() ?? null;
  emit("row");
  reserve();
}

/** Whether the next row is only a moment away. */
export const isRowDue = () => ahead.length > 0;

/** The row on screen and those behind it. */
export const queued = () => [queue.current, ...returning, ...ahead].filter(Boolean);

/** Show a queued row now. The one on screen waits behind it. */
export function bringForward(card) {
  ahead = queued().filter((other) => other.row !== card.row);
  returning = [card];
  advance();
}

async function reserve() {
  const failed = queue.error !== null;
  if (reserving || queue.spent || ahead.length >= RESERVE || (store.tally.predicts && !failed)) return;
  reserving = true;
  const taken = () => [...held(), ...ahead.map((card) => card.row)];
  const reply = await api("next/random", { tab, held: taken(), count: RESERVE, failed }).catch(report);
  reserving = false;
  if (!reply) return;
  const known = [...taken(), ...answeredMeanwhile];
  ahead.push(...reply.rows.filter((card) => !known.includes(card.row)));
  if (failed && !ahead.length) queue.spent = !reply.rows.length;
  if (!queue.current && (ahead.length || queue.spent)) advance();
}

/** Drop the row on screen, and those due to return, if another tab or a command has answered them. */
async function dropIfAnswered() {
  const { done } = queue;
  if (unsaved.length) return;
  const answered = await dropAnswered([queue.current, ...returning].filter(Boolean));
  if (queue.done !== done) return;
  for (const card of answered) {
    if (queue.current === card) {
      toast(`Row ${card.id} was answered elsewhere.`);
      pauseAnswers();
    }
    withdraw(card.row);
  }
}

export async function refill() {
  askAgain = true;
  if (asking) return;
  asking = true;
  while (askAgain) {
    askAgain = false;
    answeredMeanwhile = new Set();
    try {
      // Experiments that are under way are all listed, however many there are.
      const count = store.tally.goal?.holds_rows ? MAX_LENGTH : length;
      const reply = await api("next", { tab, held: held(), count, keep_going: queue.keepGoing });
      const taken = new Set([...held(), ...answeredMeanwhile]);
      ahead = reply.rows.filter((card) => !taken.has(card.row));
      // Long enough for the answers that come during this refit and a next one that takes twice as long.
      const wanted = Math.max(3 * answeredMeanwhile.size + 2, length - 1);
      length = Math.min(MAX_LENGTH, Math.max(MIN_LENGTH, wanted));
      queue.spent = !reply.rows.length;
      queue.error = null;
      queue.leftOut = reply.left_out;
      store.ranking = reply.ranking ?? store.ranking;
    } catch (error) {
      queue.error = error.status ? error.message : null;
    }
    if (queue.current) emit("row");
    else advance();
  }
  asking = false;
}

function setDone(done) {
  queue.done = done.slice(-UNDO_DEPTH);
  const key = `done:${store.project.id}`;
  // An older list, left in place, would undo the wrong answer after a reload.
  if (!session.set(key, queue.done.slice(-20))) session.remove(key);
  emit("done");
}

/** Keep a row that has been answered from being asked. */
function withdraw(row) {
  answeredMeanwhile.add(row);
  ahead = ahead.filter((card) => card.row !== row);
  returning = returning.filter((card) => card.row !== row);
  if (queue.current?.row === row) advance();
}

/** Give any row `{label}`, `{skipped: true}`, or `{}` for neither, so that `undo` can take it back. */
export function answerRow(card, answer) {
  const body = { row: card.row, reason: card.reason, seen: card.version, tab, ...answer };
  const key = send("answers", body, `The answer for row ${card.id}`, card.id);
  setDone([...queue.done, { card, answer, key }]);
  withdraw(card.row);
}

/** Take back this tab's last answer. A row that is left unanswered is shown again. */
export function undoAndSay() {
  const last = queue.done.at(-1);
  if (!last) return toast("Nothing to undo in this tab. Any answer can be changed under Review.");
  const { card, key } = last;
  setDone(queue.done.slice(0, -1));
  send("undo", { answer: key, tab }, `The undo for row ${card.id}`);
  if (card.cells && card.label == null && !card.skipped) {
    const others = (cards) => cards.filter((other) => other && other.row !== card.row);
    returning = [card, ...others([queue.current, ...returning])];
    ahead = others(ahead);
    advance();
  }
  if (connection !== "up") toast(`The undo for row ${card.id} waits until actboost is back.`);
}

export function startQueue() {
  queue.done = session.get(`done:${store.project.id}`, []);
  on("delivered", ({ key, path, reply, refused }) => {
    if (refused) setDone(queue.done.filter((entry) => entry.key !== key));
    // Only the server knows whether an answer could be taken back.
    if (path === "undo" && reply?.message) toast(reply.message);
    if (reply?.undone === false) dropIfAnswered();
    refill();
  });
  // Once a goal has its verdict, the rows that were queued for it are not needed.
  on("tally", () => store.tally.goal && store.tally.goal.verdict !== "open" && !queue.keepGoing && (ahead = []));
  // A team answers all the time, and each tab asks again after its own next answer.
  on("elsewhere", () => (store.tally.team && queue.current) || refill());
  on("elsewhere", dropIfAnswered);
  refill();
  setTimeout(reserve, PATIENCE);
}
