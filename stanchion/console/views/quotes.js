// Quotes, and the addresses that open them in their sources. An address never holds a document's words.

import { state } from "../state/store.js";
import { Icon } from "../ui/controls.js";
import { dotted } from "../ui/format.js";
import { beside } from "../ui/hooks.js";
import { html } from "../ui/html.js";

/** @param {Finding} finding */
export const findingKey = ({ id, revision }) => `${id}.${revision}`;

/** @param {Quote} quote @param {Finding} [finding] @param {string | null} [runId] */
function addressOfQuote({ file_id, content_hash, passage, operation_id, availability }, finding, runId) {
  if (operation_id && runId) return beside({ run: runId, call: operation_id });
  if (!file_id || availability === "unavailable") return undefined;
  return beside({ file: file_id, version: content_hash, passage, finding: finding && findingKey(finding) });
}

/** The words to mark for such an address, if the cards at hand have them. @param {Record<string, string>} work */
export function quotesAt({ file, passage, finding }) {
  const findings = Object.values(state.feed?.records?.cards ?? {}).flatMap((card) => card.task?.findings ?? []);
  const sources = findings.filter((each) => findingKey(each) === finding).flatMap((each) => each.sources);
  return sources
    .filter((each) => each.file_id === file && each.passage === Number(passage))
    .map((each) => each.quote ?? "");
}

/** @param {Quote[]} quotes @returns {import("../ui/markdown.js").Citation[]} */
export const citationsOf = (quotes = []) =>
  quotes.map((quote) => ({
    label: quote.label,
    href: addressOfQuote(quote),
    title: quote.given === false ? "The model was never given this passage" : dotted(quote.file_name, quote.location),
  }));

/** @param {{quote: Quote, finding: Finding, runId: string | null}} props */
export function QuoteLink({ quote, finding, runId }) {
  const href = addressOfQuote(quote, finding, runId);
  return html`
    <${href ? "a" : "div"} class="quote" href=${href} aria-current=${href === beside(state.route.work) || null}>
      <q>${quote.quote}</q>
      <span class="meta">
        <${Icon} name=${quote.operation_id ? "wrench" : "file-text"} />
        <span>${dotted(quote.file_name, quote.location, quote.availability === "changed" && "earlier version")}</span>
      </span>
    <//>`;
}
