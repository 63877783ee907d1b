// Requests to Berth, and answers that are kept up to date.
import { redraw, state } from "./state.js";

export async function call(method, path, body, headers = {}, patience = 40_000) {
  const reply = await fetch(`api/${path}`, {
    method,
    headers,
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(patience),
  }).catch(() => Promise.reject(new Error("Berth does not answer.")));
  const answer = await reply.json().catch(() => ({}));
  if (!reply.ok)
    throw Object.assign(new Error(answer.error ?? `Berth answered ${reply.status}.`), answer, {
      status: reply.status,
    });
  return answer;
}

export const withQuery = (path, query) => `${path}?${new URLSearchParams(query)}`;

const MAX_ANSWERS = 20;
const answers = new Map();

export const forgetAnswers = () => answers.clear();

/**
 * The latest answer to a question, as {value, error}. It is asked again when the version has
 * changed or Berth could not answer, after a rest that grows with how long that took.
 */
export function answerTo(path, version = state.version) {
  const answer = answers.get(path) ?? { restUntil: 0 };
  answers.delete(path);
  answers.set(path, answer);
  if (answers.size > MAX_ANSWERS) answers.delete(answers.keys().next().value);
  if (answer.version !== version && Date.now() >= answer.restUntil) {
    const began = Date.now();
    answer.restUntil = Infinity;
    call("GET", path)
      .then(
        (value) => ({ value, error: null, version }),
        (error) =>
          error.status === 400
            ? { value: null, error: error.message, version }
            : { error: error.message, version: null },
      )
      .then((outcome) => {
        Object.assign(answer, outcome, {
          restUntil:
            Date.now() +
            Math.min(Math.max(500, 4 * (Date.now() - began)), outcome.error ? 2000 : 30_000),
        });
        redraw();
      });
  }
  return answer;
}
