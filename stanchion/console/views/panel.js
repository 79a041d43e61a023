import { Button } from "../ui/controls.js";
import { beside } from "../ui/hooks.js";
import { html } from "../ui/html.js";

/** The frame of the right pane. One that `isResting` is what the pane shows when nothing is open.
 * @param {{title: string, detail?: Children, actions?: Children, notice?: Children, isResting?: boolean,
 *   children: Children}} props */
export const Panel = ({ title, detail, actions, notice, isResting, children }) => html`
  <div class="bar">
    <div class="bar-title">
      <h2 class="work-title" tabindex="-1" title=${title}>${title}</h2>
      ${detail && html`<p>${detail}</p>`}
    </div>
    <div class="row tight">
      ${actions}
      <${Button} look="quiet ${isResting ? "opens-work" : ""}" icon="x" label="Close" href=${beside({})} />
    </div>
  </div>
  <div class="panel-notice">${notice}</div>
  <div class="scroller" tabindex="0" role="group" aria-label=${title}><div class="panel">${children}</div></div>`;
