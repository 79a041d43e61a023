// Deleting what other records rest on. It cannot be confirmed until they have been counted.

import { ConfirmButton, whenLoaded } from "../ui/controls.js";
import { useResource } from "../ui/hooks.js";
import { html } from "../ui/html.js";
import { useLayoutEffect } from "../vendor/hooks.js";

/** @typedef {Record<string, {total: number, others: number}>} Losses */

/** Each kind's name for one and for several, and whose the others are. */
const KINDS = [
  ["conversations", "conversation", "conversations"],
  ["runs", "run", "runs"],
  ["memory_entries", "memory entry", "memory entries", "other people's or a project's"],
  ["workspace_files", "workspace file", "workspace files"],
  ["grid_rows", "grid row", "grid rows"],
  ["examples", "example of a checklist", "examples of checklists"],
  ["schedules", "schedule", "schedules"],
];

/** @param {Losses} losses */
function list(losses) {
  const lines = KINDS.filter(([kind]) => losses[kind].total).map(([kind, one, several, whose = "other people's"]) => {
    const { total, others } = losses[kind];
    const theirs = others ? html`, <b>${others.toLocaleString("en")} of them ${whose}</b>` : "";
    return html`<li key=${kind}>${total.toLocaleString("en")} ${total === 1 ? one : several}${theirs}</li>`;
  });
  return lines.length
    ? html`<p>This also erases, for good:</p><ul class="losses">${lines}</ul>`
    : html`<p>Nothing else rests on it.</p>`;
}

/** @param {{route: string, onShown: (isShown: boolean) => void}} props */
function Counts({ route, onShown }) {
  const losses = useResource(`${route}/deletion`);
  const isShown = losses.data !== undefined;
  useLayoutEffect(() => {
    onShown(isShown);
    return () => onShown(false);
  }, [isShown]);
  return html`<div aria-live="polite">${whenLoaded(losses, list)}</div>`;
}

/** @param {{route: string}} props The route of what it deletes. The rest goes to the button. */
export function DeleteButton({ route, ...rest }) {
  const preview = (/** @type {unknown} */ onShown) => html`<${Counts} route=${route} onShown=${onShown} />`;
  return html`<${ConfirmButton} icon="trash" verb="Delete" preview=${preview} ...${rest} />`;
}
