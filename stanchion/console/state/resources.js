// What is fetched rather than streamed. A resource is kept only while some view shows it.

import { asProblem } from "../api/problem.js";
import { state, update } from "./store.js";

/**
 * @typedef {object} Resource
 * @property {(held: any) => Promise<unknown>} load
 * @property {number} watchers
 * @property {boolean} [isLoading]
 * @property {boolean} [isStale]
 * @property {unknown} [data]
 * @property {import("../api/problem.js").Problem} [problem]
 */

/** @param {string} key @param {Resource["load"]} load @returns {() => void} Call it to stop watching. */
export function watch(key, load) {
  const { resources } = state;
  const resource = resources.get(key) ?? { load, watchers: 0 };
  resources.set(key, resource);
  if (resource.watchers++ === 0) refresh(key);
  return () => {
    if (--resource.watchers === 0) resources.delete(key);
  };
}

/** Load it again, and keep showing what is held. Calls made during a load add up to one more.
 * @param {string} key */
export async function refresh(key) {
  const resource = state.resources.get(key);
  if (!resource) return;
  resource.isStale = true;
  if (resource.isLoading) return;
  resource.isLoading = true;
  // A late reply lands in this object, which the store no longer holds once its view or its person has gone.
  while (resource.isStale && state.resources.get(key) === resource) {
    resource.isStale = false;
    try {
      resource.data = await resource.load(resource.data);
      resource.problem = undefined;
    } catch (error) {
      resource.problem = asProblem(error);
      if (resource.problem.isRefusal) resource.data = undefined;
    }
    update();
  }
  resource.isLoading = false;
}

/** @param {string} prefix */
export function refreshAll(prefix = "") {
  return Promise.all([...state.resources.keys()].filter((key) => key.startsWith(prefix)).map(refresh));
}
