// One call in a timeline: what was sent and what came back, raw beside effective.

import { Alert, Facts, Fold, Status, Value } from "../ui/controls.js";
import { cost, dotted, duration, inWords, tokens } from "../ui/format.js";
import { html } from "../ui/html.js";

/** @param {{noun: string, raw: unknown, effective: unknown}} props */
function Pair({ noun, raw, effective }) {
  if (raw == null && effective == null) return null;
  if (JSON.stringify(raw) === JSON.stringify(effective)) {
    return html`<${Value} label=${`${inWords(noun)}, raw and effective`} value=${raw} />`;
  }
  return html`
    <div class="pair">
      <${Value} label=${`Raw ${noun}`} value=${raw ?? "None"} />
      <${Value} label=${`Effective ${noun}`} value=${effective ?? "None"} />
    </div>`;
}

/** A model's arguments, which need not be valid JSON. @param {string | null} text */
function parsedIfValid(text) {
  try {
    return text && JSON.parse(text);
  } catch {
    return text;
  }
}

/** @param {{call: Operation}} props */
export function CallRecord({ call }) {
  const { usage } = call;
  const facts = [
    ["Status", inWords(call.status)],
    ["Tokens", tokens(usage) && `${usage?.input_tokens} in, ${usage?.output_tokens} out`],
    ...call.hooks.map((each) => [`${each.hook}, ${each.point}`, dotted(inWords(each.outcome), each.reason)]),
    ...(call.attempts.length > 1 ? call.attempts : []).map((each) => [
      `Attempt ${each.number}`,
      dotted(inWords(each.status), each.error?.message),
    ]),
  ];
  return html`
    <${Alert} problem=${call.error?.message} />
    <${Pair} noun="arguments" raw=${parsedIfValid(call.raw_arguments)} effective=${call.arguments} />
    <${Pair} noun="result" raw=${call.raw} effective=${call.effective} />
    <${Facts} facts=${facts} />`;
}

/** @param {{call: Operation, span: number[]}} props `span` is the start and end of the run. */
export function Call({ call, span: [start, end] }) {
  const share = (/** @type {string | null} */ at) =>
    (100 * ((at ? Date.parse(at) : end) - start)) / Math.max(1, end - start);
  const [from, to] = [share(call.started_at ?? call.finished_at), share(call.finished_at)];
  const name = { model: `Model, turn ${call.turn}`, compaction: "Summary of the context" }[
    /** @type {"model"} */ (call.kind)
  ];
  const summary = html`
    <${Status} brief status=${call.status === "pending" ? "queued" : call.status} />
    <span class="clipped">${name ?? html`<code>${call.name}</code>`}</span>
    <span class="meta">
      ${dotted(duration(call.started_at, call.finished_at), tokens(call.usage), cost(call.usage))}
    </span>
    <span class="span ${call.kind}"><i style=${{ left: `${from}%`, width: `${to - from}%` }} /></span>`;
  return html`<li><${Fold} look="call" summary=${summary}><${CallRecord} call=${call} /><//></li>`;
}
