import { INBOX, loadInbox } from "../state/inbox.js";
import { Alert, Empty, whenLoaded } from "../ui/controls.js";
import { useResource } from "../ui/hooks.js";
import { html } from "../ui/html.js";
import { useEffect } from "../vendor/hooks.js";
import { drawAsks } from "./asks.js";
import { Page } from "./page.js";

export function InboxPage() {
  const inbox = useResource(INBOX, { load: loadInbox });
  useEffect(() => {
    inbox.retry();
    // On leaving, settled items are let go.
    return inbox.retry;
  }, []);
  /** @param {Asks} asks */
  function list(asks) {
    const items = drawAsks(asks);
    return html`
      <div class="stack loose">
        ${items}
        ${
          !items.length &&
          html`
            <${Empty} icon="inbox" title="Nothing is waiting for you">
              When an agent needs an approval, an answer, or a ruling on a write that it cannot confirm, it appears
              here.
            <//>`
        }
        <${Alert} problem=${inbox.problem && `This list may be out of date. ${inbox.problem.message}`} />
      </div>`;
  }
  return html`
    <${Page} title="Inbox" detail="Approvals, questions and unresolved effects">${whenLoaded(inbox, list)}<//>`;
}
