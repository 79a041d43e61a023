// The files that agents have saved.

import { download, respond } from "../api/http.js";
import { Alert, Button, Empty, Icon, Note, whenLoaded } from "../ui/controls.js";
import { dotted, moment, size } from "../ui/format.js";
import { beside, useAction, useList, useResource } from "../ui/hooks.js";
import { html } from "../ui/html.js";
import { Markdown } from "../ui/markdown.js";
import { useRef } from "../vendor/hooks.js";
import { Panel } from "./panel.js";

const LARGEST_PREVIEW = 512 * 1024;

/** @param {string} scope @returns {import("../ui/hooks.js").Fetched<WorkspaceFile[]>} */
const useWorkspace = (scope) => useList(`${scope}/workspace`);

/** @param {{scope: string}} props */
export function WorkspaceFiles({ scope }) {
  /** @param {WorkspaceFile} file */
  const link = (file) => html`
    <li key=${file.path}>
      <a class="item" href=${beside({ saved: file.path })}>
        <${Icon} name="folder" /><span class="clipped">${file.path}</span><span class="meta">${size(file.size)}</span>
      </a>
    </li>`;
  return whenLoaded(useWorkspace(scope), (files) =>
    files.length
      ? html`<ul class="items">${files.map(link)}</ul>`
      : html`<p class="meta">No files have been saved.</p>`,
  );
}

const NoPreview = () =>
  html`<${Empty} icon="download" title="No preview">This file is large, or is not text. Download it to open it.<//>`;

/** @param {{route: string, file: WorkspaceFile}} props */
function Preview({ route, file }) {
  const content = useResource(route, { load: async () => (await respond("GET", route)).text() });
  // An update must not change what is being read, so a newer version is only offered.
  const opened = useRef(file.modified_at);
  function reload() {
    opened.current = file.modified_at;
    content.retry();
  }
  /** @param {string} text */
  function drawn(text) {
    if (text.includes("\0")) return html`<${NoPreview} />`;
    return file.path.endsWith(".md") ? html`<${Markdown} text=${text} />` : html`<pre>${text}</pre>`;
  }
  return html`
    ${
      opened.current !== file.modified_at &&
      html`
        <${Note} tone="wait">
          <p>This file has been saved again.</p><${Button} look="small" onClick=${reload}>Show the new version<//>
        <//>`
    }
    ${whenLoaded(content, drawn)}`;
}

/** @param {{scope: string, name: string}} props */
export function SavedFilePanel({ scope, name }) {
  const listing = useWorkspace(scope);
  const { problem, run } = useAction();
  const file = listing.data?.find((each) => each.path === name);
  const route = `${scope}/workspace/${name.split("/").map(encodeURIComponent).join("/")}`;
  const save = () => run(() => download(route, name.slice(name.lastIndexOf("/") + 1)));
  function content() {
    if (!file) return html`<${Note} icon="eye-off">The workspace no longer holds this file.<//>`;
    return file.size > LARGEST_PREVIEW ? html`<${NoPreview} />` : html`<${Preview} route=${route} file=${file} />`;
  }
  return html`
    <${Panel} title=${name} detail=${file && dotted(size(file.size), `Saved ${moment(file.modified_at)}`)}
      notice=${html`<${Alert} problem=${problem} />`}
      actions=${file && html`<${Button} look="quiet" icon="download" label="Download" onClick=${save} />`}>
      ${whenLoaded(listing, content)}
    <//>`;
}
