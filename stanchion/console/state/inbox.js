// Everything that waits for the person who is signed in.

import { get, getAll, path } from "../api/http.js";
import { asProblem } from "../api/problem.js";
import { isWaiting } from "./records.js";
import { me, state } from "./store.js";

export const INBOX = "inbox";

/** @returns {Promise<Asks>} */
export async function waitingAsks() {
  const routes = ["/approvals?status=pending", "/questions?status=pending", "/effects?status=reconciling"];
  const [approvals, questions, effects] = await Promise.all(routes.map(getAll));
  return { approvals, questions, effects };
}

/** How to ask the server where each kind stands now. @type {Record<keyof Asks, (ask: Ask) => Promise<Ask>>} */
export const LOOK_UP = {
  approvals: ({ id }) => get(path`/approvals/${id}`),
  effects: ({ id }) => get(path`/effects/${id}`),
  // A question has no route of its own.
  async questions(question) {
    const pending = await getAll("/questions?status=pending");
    const answered = await get("/questions?status=answered&order=newest");
    return [...answered.items, ...pending].find(({ id }) => id === question.id) ?? { ...question, status: "cancelled" };
  },
};

/** While the inbox is open, an item that is settled stays in its place, so nothing moves under the reader's hand.
 * @param {Asks} [held] @returns {Promise<Asks>} */
export async function loadInbox(held) {
  const asks = await waitingAsks();
  if (!held || state.route.path[0] !== INBOX) return asks;
  for (const kind of /** @type {(keyof Asks)[]} */ (Object.keys(asks))) {
    /** @type {Ask[]} */
    const items = asks[kind];
    const waiting = new Set(items.map(({ id }) => id));
    for (const gone of held[kind].filter(({ id }) => !waiting.has(id))) {
      try {
        items.push(isWaiting(gone) ? await LOOK_UP[kind](gone) : gone);
      } catch (error) {
        if (!asProblem(error).isRefusal) throw error;
      }
    }
  }
  return asks;
}

/** @param {Approval | Effect} ask */
export function mayDecide(ask) {
  const isAllowed = ask.requester !== me().name || ("allow_self" in ask && ask.allow_self);
  return isAllowed && me().roles.includes(ask.role);
}

/** @param {Asks} asks */
export function countForMe({ approvals, questions, effects }) {
  return [...questions, ...[...approvals, ...effects].filter(mayDecide)].filter(isWaiting).length;
}
