// A document as the model was given it, opened at a passage with the quote marked.

import { download, path, request, upload } from "../api/http.js";
import { refreshAll } from "../state/resources.js";
import { me } from "../state/store.js";
import { Alert, Button, ConfirmButton, FileButton, Note, whenLoaded } from "../ui/controls.js";
import { counted, dotted, size } from "../ui/format.js";
import { beside, useAction, useResource } from "../ui/hooks.js";
import { html } from "../ui/html.js";
import { useLayoutEffect, useRef, useState } from "../vendor/hooks.js";
import { Panel } from "./panel.js";
import { quotesAt } from "./quotes.js";

const STRETCH = 100;

/** The text with each quote marked, or all of it if the citation is of the whole passage.
 * @param {string} text @param {string[]} quotes */
function marked(text, quotes) {
  const found = quotes.filter((quote) => text.includes(quote)).sort((a, b) => text.indexOf(a) - text.indexOf(b));
  const parts = [];
  let done = 0;
  for (const quote of found.length ? found : [text]) {
    const [start, end] = [Math.max(done, text.indexOf(quote)), text.indexOf(quote) + quote.length];
    if (end > done) parts.push(text.slice(done, start), html`<mark>${text.slice(start, end)}</mark>`);
    done = Math.max(done, end);
  }
  return [...parts, text.slice(done)];
}

/** @param {{passage: Passage, work: Record<string, string>}} props */
function CitedPassage({ passage, work }) {
  const place = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => place.current?.scrollIntoView({ block: "center" }), []);
  return html`
    <p class="passage cited" data-index=${passage.index} ref=${place}>${marked(passage.text, quotesAt(work))}</p>`;
}

/** The passages after the `from`th, up to the `to`th, and a way on from the last stretch.
 * @param {{work: Record<string, string>, from: number, to: number, onMore?: () => void}} props */
function Stretch({ work, from, to, onMore }) {
  const version = work.version ? path`&content_hash=${work.version}` : "";
  const page = useResource(path`/files/${work.file}/passages?cursor=${from}&limit=${to - from}` + version);
  /** @param {Passage} passage @param {number} at @param {Passage[]} all */
  function drawn(passage, at, all) {
    const { index, text, location } = passage;
    const opensPart = location && location !== all[at - 1]?.location;
    const isHeading = opensPart && location.endsWith(text);
    const label = opensPart && !isHeading && html`<h3 class="location">${location}</h3>`;
    if (index === Number(work.passage)) return [label, html`<${CitedPassage} passage=${passage} work=${work} />`];
    return [label, html`<${isHeading ? "h3" : "p"} class="passage" data-index=${index}>${text}<//>`];
  }
  return whenLoaded(
    page,
    ({ items, next_cursor }) => html`
    ${items.map(drawn)}
    ${!items.length && html`<p class="muted">There is no text here.</p>`}
    ${next_cursor && onMore && html`<${Button} look="small centred" onClick=${onMore}>Show later passages<//>`}`,
  );
}

/** Only the stretch around the passage is fetched, however long the document.
 * @param {{work: Record<string, string>}} props */
function Passages({ work }) {
  const first = Math.max(0, (Number.parseInt(work.passage, 10) || 0) - STRETCH / 2);
  const [bounds, setBounds] = useState([first, first + STRETCH]);
  const starts = bounds.slice(0, -1);
  const earlier = () => setBounds([Math.max(0, bounds[0] - STRETCH), ...bounds]);
  const later = () => setBounds([...bounds, bounds[starts.length] + STRETCH]);
  return html`
    <div class="document">
      ${bounds[0] > 0 && html`<${Button} look="small centred" onClick=${earlier}>Show earlier passages<//>`}
      ${starts.map(
        (from, at) =>
          html`
            <${Stretch} key=${from} work=${work} from=${from} to=${bounds[at + 1]}
              onMore=${at === starts.length - 1 && later} />`,
      )}
    </div>`;
}

/** @param {{file: StoredFile}} props */
function Stewardship({ file }) {
  const { isBusy, problem, run } = useAction();
  const route = path`/files/${file.id}`;
  const change = (/** @type {() => Promise<unknown>} */ action) => run(() => action().then(() => refreshAll(route)));
  const openTo = (/** @type {string | null} */ project) => change(() => request("PATCH", route, { body: { project } }));
  const sharing = file.project
    ? html`
      <${Button} look="quiet small" icon="lock" busy=${isBusy} onClick=${() => openTo(null)}>
        Close to ${file.project}
      <//>`
    : me().projects.map(
        (name) =>
          html`
            <${Button} look="quiet small" icon="users" busy=${isBusy} onClick=${() => openTo(name)}>
              Open to ${name}
            <//>`,
      );
  return html`
    <div class="row tight">
      <${FileButton} look="quiet small" icon=${isBusy ? "loader-circle" : "upload"} busy=${isBusy}
        onFiles=${(/** @type {File[]} */ [chosen]) => change(() => upload("PUT", route, chosen))}>Replace<//>
      ${sharing}
      <${ConfirmButton} look="quiet small" icon="trash" busy=${isBusy} verb="Delete" question=${`Delete ${file.name}?`}
        detail="Every version is removed, and all findings and answers that drew on it are hidden."
        onConfirm=${() => change(() => request("DELETE", route))}>Delete<//>
    </div>
    <${Alert} problem=${problem} />`;
}

/** @param {{work: Record<string, string>}} props */
export function SourcePanel({ work }) {
  const route = path`/files/${work.file}`;
  /** @type {import("../ui/hooks.js").Fetched<StoredFile>} */
  const fetched = useResource(route);
  const { problem, run } = useAction();
  const file = fetched.data;
  if (!file) return html`<${Panel} title="Source">${whenLoaded(fetched, () => null)}<//>`;

  const hasChanged = work.version && work.version !== file.content_hash;
  const notice = html`
    ${
      hasChanged &&
      html`
        <${Note} tone="wait" icon="rotate-cw">
          This file has changed since it was read. This is the version that was
          quoted. <a href=${beside({ file: file.id })}>Open the present one</a>
        <//>`
    }
    ${!work.passage && html`<${Stewardship} file=${file} />`}
    <${Alert} problem=${problem} />`;
  const save = () => run(() => download(`${route}/content`, file.name));
  const detail = hasChanged
    ? "An earlier version"
    : dotted(file.version > 1 && `Version ${file.version}`, size(file.size), counted(file.passages, "passage"));
  return html`
    <${Panel} title=${file.name} detail=${detail} notice=${notice}
      actions=${!hasChanged && html`<${Button} look="quiet" icon="download" label="Download" onClick=${save} />`}>
      ${file.warnings.map(({ message }) => html`<${Note} tone="wait">${message}<//>`)}
      <${Passages} work=${work} />
    <//>`;
}
