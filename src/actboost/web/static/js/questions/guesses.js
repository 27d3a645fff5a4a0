// The set-up's question of whether a column holds guesses.

import { api } from "../api.js";
import { count, field, h, number, put, select } from "../dom.js";
import { register } from "../registry.js";

const GUESS_NAME = /(^|[\s_.-])(guess|prediction|predicted|llm|gpt\w*)([\s_.-](label|class))?$/i;
const CONFIDENCE_NAME = /(^|[\s_.-])(conf|confidence|prob|probability|log_?prob)$/i;
const LISTED = 5;

function summary({ counts, stray }) {
  const total = counts.reduce((sum, [, n]) => sum + n, 0);
  const some = counts.slice(0, LISTED).map(([name, n]) => `${name} (${number(n)})`).join(", ");
  const more = counts.length > LISTED ? ` and ${counts.length - LISTED} more` : "";
  return (total ? `${count(total, "guess", "guesses")}: ${some}${more}.` : "No cell of this column names a class.") +
    (stray ? ` ${count(stray, "cell")} with other text will count as no guess.` : "");
}

function guessQuestion(signal, { preview, values }) {
  const names = preview.columns.map(({ name }) => name);
  const choice = (role, pattern) =>
    select({ name: role }, [["", "None"], ...names.map((name) => [name, name])], names.find((name) => pattern.test(name)) ?? "");
  const guess = choice("guess", GUESS_NAME);
  const confidence = choice("guess_confidence", CONFIDENCE_NAME);
  const guessField = field("Guesses so far", guess, " ");
  const confidenceField = field("Their confidence", confidence, "A probability, a percentage, a log-probability, or high, medium and low.");
  const rated = () => (guess.value && confidence.value) || null;
  let asked = null;

  async function update() {
    confidenceField.hidden = !guess.value;
    const { classes, task } = values();
    const body = { column: guess.value, classes, task, reading: preview.reading };
    const outline = JSON.stringify(body);
    if (outline === asked) return;
    asked = outline;
    const words = !body.column ? "A column from a language model, an older model or rules. It is checked, never taken on trust."
      : await api("setup/guesses", body).then(summary, (error) => error.message);
    if (asked === outline && !signal.aborted) put(guessField.lastChild, words);
  }

  return {
    node: h("section.panel", {}, h("div.pair", {}, guessField, confidenceField)),
    values: () => ({ guess: guess.value || null, guess_confidence: rated() }),
    roles: () => ({ [guess.value]: "The guesses", [rated() ?? ""]: "Their confidence" }),
    update,
  };
}

register("setup", { name: "guesses", order: 45, when: ({ task }) => Boolean(task().choose), create: guessQuestion });
