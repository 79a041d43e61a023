import { Empty } from "../ui/controls.js";
import { html } from "../ui/html.js";
import { TaskCard } from "./card.js";
import { Page, whenFed } from "./page.js";

/** @param {{name: string}} props */
export function ProjectPage({ name }) {
  /** @param {import("../state/records.js").Records} records */
  function board({ cards }) {
    const shared = Object.values(cards).map((card) => html`<${TaskCard} key=${card.id} card=${card} />`);
    if (shared.length) return html`<div class="stack loose">${shared}</div>`;
    return html`
      <${Empty} icon="users" title="Nothing is shared yet">
        Share a conversation with this project, and its cards appear here as they work.
      <//>`;
  }
  return html`<${Page} title=${name} detail="Cards that members share with this project">${whenFed(board)}<//>`;
}
