// An agent. Anyone can talk to it, and an admin can edit its draft and release it.

import { path, post, request } from "../api/http.js";
import { refreshAll } from "../state/resources.js";
import { addressOf, go } from "../state/routes.js";
import { isAdmin, me } from "../state/store.js";
import { Alert, Button, ConfirmButton, Empty, Note, Status, whenLoaded } from "../ui/controls.js";
import { dotted, moment } from "../ui/format.js";
import { submitting, useAction, useList, useResource } from "../ui/hooks.js";
import { html } from "../ui/html.js";
import { useState } from "../vendor/hooks.js";
import { Page } from "./page.js";

/** @param {Record<string, string>} fields */
function agentFrom({ instructions, model, tools, settings = "{}" }) {
  const basics = { instructions, model: model.trim() || null, tools: tools.split(/[\s,]+/).filter(Boolean) };
  try {
    return { ...JSON.parse(settings), ...basics };
  } catch (error) {
    throw new Error(`The other settings are not valid JSON: ${/** @type {Error} */ (error).message}`);
  }
}

/** @param {{agent?: Agent}} props */
const Basics = ({ agent }) => html`
  <label>Instructions<textarea name="instructions" rows="6" defaultValue=${agent?.instructions} /></label>
  <label>Model<input name="model" defaultValue=${agent?.model ?? ""} placeholder=${`Default: ${me().model}`} /></label>
  <label>
    Tools<input name="tools" defaultValue=${agent?.tools.join(", ")} placeholder="Names, with commas between" />
  </label>`;

/** @param {{agent: Agent}} props */
function Draft({ agent }) {
  const { name, release, status, instructions, model, tools, ...settings } = agent;
  const { isBusy, problem, run } = useAction();
  const [done, setDone] = useState(/** @type {string[]} */ ([]));
  const route = path`/agents/${name}`;

  /** @param {Record<string, string>} fields */
  async function save(fields) {
    setDone([]);
    await request("PUT", route, { body: agentFrom(fields) });
    /** @type {Release | undefined} */
    const made =
      fields.step === "release" ? await post(`${route}/releases`, { active_runs: fields.active_runs }) : undefined;
    setDone(
      made
        ? [`Release ${made.version} is live.`, ...made.warnings]
        : ["The draft is saved. Runs use it once it is released."],
    );
    await refreshAll("/agents");
  }
  return html`
    <form class="stack sheet" onSubmit=${submitting((fields) => run(() => save(fields)))}>
      <h2>Draft</h2>
      <${Basics} agent=${agent} />
      <details class="more-settings">
        <summary>Limits, executors and other settings</summary>
        <textarea class="code" name="settings" aria-label="Other settings, as JSON" spellcheck=${false}
          defaultValue=${JSON.stringify(settings, null, 2)} />
      </details>
      <div class="row">
        <${Button} type="submit" name="step" value="save" busy=${isBusy}>Save draft<//>
        <label class="choice last">
          Runs under way
          <select name="active_runs">
            <option value="stop">are stopped</option><option value="finish">finish first</option>
          </select>
        </label>
        <${Button} type="submit" name="step" value="release" look="primary" busy=${isBusy}>Save and release<//>
      </div>
      <${Alert} problem=${problem} />
      ${done.map((line) => html`<${Note} role="status">${line}<//>`)}
    </form>`;
}

/** @param {{agent: Definition}} props */
function Management({ agent }) {
  const route = path`/agents/${agent.name}`;
  const { isBusy, problem, run } = useAction();
  async function remove() {
    if (!(await request("DELETE", route))) go([]);
    await Promise.all([refreshAll("/agents"), refreshAll("/conversations")]);
  }
  /** @param {Release} release */
  const row = ({ version, created_at }) => html`
    <li class="item" key=${version}>
      <span>Release ${version}</span>
      ${version === agent.release && html`<${Status} status="published" label="Live" />`}
      <span class="meta">${moment(created_at)}</span>
    </li>`;
  return html`
    ${whenLoaded(useResource(route), (draft) => html`<${Draft} agent=${draft} />`)}
    <section class="stack sheet">
      <h2>Releases</h2>
      ${whenLoaded(useList(`${route}/releases`), (releases) =>
        releases.length
          ? html`<ul class="items">${releases.toReversed().map(row)}</ul>`
          : html`<p class="muted">None yet. A draft cannot run until it is released.</p>`,
      )}
    </section>
    <div>
      <${ConfirmButton} look="quiet" icon="trash" busy=${isBusy} verb="Delete" question=${`Delete ${agent.name}?`}
        detail="Its runs are stopped, and its releases and everyone's conversations with it are removed for good."
        onConfirm=${() => run(remove)}>Delete agent<//>
    </div>
    <${Alert} problem=${problem} />`;
}

/** @param {{name: string}} props */
export function AgentPage({ name }) {
  const agents = useList("/agents");
  /** @type {Agent | undefined} */
  const agent = agents.data?.find((each) => each.name === name);
  const talk =
    agent?.status === "published" && html`<${Button} icon="plus" href=${addressOf(["new", name])}>Conversation<//>`;
  function content() {
    if (!agent)
      return html`<${Empty} icon="eye-off" title="No such agent">It was deleted, or has not been released.<//>`;
    if (agent.status === "deleting")
      return html`
        <${Note} role="status">
          This agent is being deleted. That waits for its runs to stop, and for any unresolved effect.
        <//>`;
    if (isAdmin()) return html`<div class="stack loose"><${Management} agent=${agent} /></div>`;
    return html`
      <${Empty} icon="bot" title=${`Release ${agent.release} is live`}>
        <a href=${addressOf(["new", name])}>Start a conversation with ${name}</a>. Only an admin can see or change
        its instructions.
      <//>`;
  }
  const detail =
    agent &&
    dotted(agent.mode === "plan" ? "Planning agent" : "Agent", agent.release ? `Release ${agent.release}` : "Draft");
  return html`<${Page} title=${name} detail=${detail} actions=${talk}>${whenLoaded(agents, content)}<//>`;
}

export function NewAgentPage() {
  const { isBusy, problem, run } = useAction();
  /** @param {Record<string, string>} fields */
  async function create(fields) {
    const { name } = await post("/agents", { ...agentFrom(fields), name: fields.name, mode: fields.mode });
    await refreshAll("/agents");
    go(["agents", name]);
  }
  return html`
    <${Page} title="New agent" detail="It starts as a draft">
      <form class="stack sheet" onSubmit=${submitting((fields) => run(() => create(fields)))}>
        <div class="pair">
          <label>Name<input name="name" required maxlength="64" /></label>
          <label>
            Mode
            <select name="mode">
              <option value="react">Acts step by step</option><option value="plan">Plans and delegates</option>
            </select>
          </label>
        </div>
        <${Basics} />
        <div class="row end"><${Button} type="submit" look="primary" busy=${isBusy}>Create draft<//></div>
        <${Alert} problem=${problem} />
      </form>
    <//>`;
}
