// How views reach the store.

import { get, getAll } from "../api/http.js";
import { asProblem } from "../api/problem.js";
import { refresh, watch } from "../state/resources.js";
import { addressOf } from "../state/routes.js";
import { state } from "../state/store.js";
import { useEffect, useLayoutEffect, useRef, useState } from "../vendor/hooks.js";

/** @template Data @typedef {{data?: Data, problem?: import("../api/problem.js").Problem, retry: () => void}} Fetched */
/** @typedef {{load?: (held: any) => Promise<unknown>, stamp?: unknown, everyMs?: number}} Refreshing */

/** A route's answer. It is fetched again when `stamp` changes, and every `everyMs` while the tab is shown.
 * @param {string} key The route, unless `load` is given. @param {Refreshing} options @returns {Fetched<any>} */
export function useResource(key, { load = () => get(key), stamp, everyMs } = {}) {
  const seen = useRef(stamp);
  useLayoutEffect(() => watch(key, load), [key]);
  useEffect(() => {
    if (seen.current !== stamp) refresh(key);
    seen.current = stamp;
  }, [stamp]);
  useEffect(() => {
    if (!everyMs) return;
    const timer = setInterval(() => document.hidden || refresh(key), everyMs);
    return () => clearInterval(timer);
  }, [key, everyMs]);
  const { data, problem } = state.resources.get(key) ?? {};
  return { data, problem, retry: () => refresh(key) };
}

/** Every item of a list. @param {string} route @param {Refreshing} [options] @returns {Fetched<any[]>} */
export const useList = (route, options) => useResource(route, { load: () => getAll(route), ...options });

/** Runs what a control asks for, one at a time, and keeps the reason if it fails. */
export function useAction() {
  const [{ isBusy, problem }, setOutcome] = useState({ isBusy: false, problem: "" });
  /** @param {() => Promise<unknown>} action */
  async function run(action) {
    if (isBusy) return;
    setOutcome({ isBusy: true, problem: "" });
    try {
      await action();
      setOutcome({ isBusy: false, problem: "" });
    } catch (error) {
      setOutcome({ isBusy: false, problem: asProblem(error).message });
    }
  }
  return { isBusy, problem, run };
}

/** The present address, with this in the right pane. @param {Parameters<typeof addressOf>[1]} work */
export const beside = (work) => addressOf(state.route.path, work);

/** A form's submit handler. @param {(fields: Record<string, string>) => unknown} handle */
export const submitting = (handle) => (/** @type {SubmitEvent} */ event) => {
  event.preventDefault();
  const fields = new FormData(/** @type {HTMLFormElement} */ (event.currentTarget), event.submitter);
  handle(/** @type {Record<string, string>} */ (Object.fromEntries(fields)));
};
