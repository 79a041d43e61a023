// A flow's graph. Edges are SVG, and nodes are ordinary links laid over it.

import { isOpen } from "../state/records.js";
import { Icon, lookOf, Status } from "../ui/controls.js";
import { counted, dotted } from "../ui/format.js";
import { html } from "../ui/html.js";
import { Graph as Layout, layout } from "../vendor/dagre.js";
import { useId, useMemo } from "../vendor/hooks.js";

// Lengths are pixels at the usual text size. They are drawn in rem, so the graph grows with the text.
const NODE = { width: 184, height: 58 };
const LETTER_WIDTH = 6.8;
const LONGEST_LABEL = 32;
const rem = (/** @type {number} */ length) => `${length / 16}rem`;

/** @typedef {{x: number, y: number}} Point */

/** @param {Flow} flow */
function laidOut({ nodes, edges }) {
  const graph = new Layout({ multigraph: true }).setGraph({ nodesep: 28, ranksep: 44, marginx: 8, marginy: 8 });
  for (const name of Object.keys(nodes)) graph.setNode(name, { ...NODE });
  for (const [at, { from, to, when, for_each }] of edges.entries()) {
    const rule = dotted(when && `if ${when}`, for_each && `each of ${for_each}`);
    const label = rule.length > LONGEST_LABEL ? `${rule.slice(0, LONGEST_LABEL)}…` : rule;
    const room = label ? { width: label.length * LETTER_WIDTH, height: 16, labelpos: "c" } : {};
    // A draft may name a node that it does not have.
    for (const source of [from].flat().filter((name) => graph.hasNode(name) && graph.hasNode(to))) {
      graph.setEdge(source, to, { rule, label, ...room }, String(at));
    }
  }
  layout(graph);
  return graph;
}

/** A smooth line that bends at each point between the ends. @param {Point[]} points */
function curve([first, ...rest]) {
  const bends = rest.slice(0, -1).map(({ x, y }, at) => {
    const next = rest[at + 1];
    return at === rest.length - 2
      ? `Q${x},${y} ${next.x},${next.y}`
      : `Q${x},${y} ${(x + next.x) / 2},${(y + next.y) / 2}`;
  });
  return `M${first.x},${first.y} ${bends.join(" ")}`;
}

/** The visit that stands for its node: one under way, else one that failed, else the latest. @param {Visit[]} visits */
const foremost = (visits) =>
  visits.findLast(({ status }) => isOpen(status)) ??
  visits.findLast(({ status }) => status === "failed") ??
  visits.at(-1);

/** @param {{flow: Flow, visits?: Visit[], addressOfVisit?: (visit: Visit) => string}} props */
export function Graph({ flow, visits, addressOfVisit }) {
  const graph = useMemo(() => laidOut(flow), [JSON.stringify(flow)]);
  const arrow = useId();
  const { width = 0, height = 0 } = graph.graph();

  /** @param {string} name */
  function node(name) {
    const { x, y } = graph.node(name);
    const { agent, tool } = flow.nodes[name];
    const own = visits?.filter((visit) => visit.node === name) ?? [];
    const visit = foremost(own);
    const place = {
      left: rem(x - NODE.width / 2),
      top: rem(y - NODE.height / 2),
      width: rem(NODE.width),
      height: rem(NODE.height),
    };
    const look = visit ? lookOf(visit.status).tone : visits ? "unvisited" : "";
    return html`
      <${visit ? "a" : "div"} key=${name} class="node ${look}" style=${place} href=${visit && addressOfVisit?.(visit)}>
        <${Icon} name=${agent ? "bot" : "wrench"} />
        <span>
          <b class="clipped">${name}</b>
          <span class="meta clipped">${dotted(agent ?? tool, own.length > 1 && counted(own.length, "visit"))}</span>
        </span>
        ${visit && html`<${Status} brief status=${visit.status} />`}
      <//>`;
  }
  /** @param {{points: Point[], rule: string, label: string} & Point} edge */
  const line = ({ points, rule, label, x, y }) => html`
    <path class="edge" d=${curve(points)} marker-end="url(#${arrow})" />
    ${label && html`<text x=${x} y=${y}><title>${rule}</title>${label}</text>`}`;
  const ways = graph.edges().map((edge) => dotted(`${edge.v} to ${edge.w}`, graph.edge(edge).rule));
  return html`
    <div class="graph" tabindex="0" role="group" aria-label="Graph">
      <div style=${{ width: rem(width), height: rem(height) }}>
        <svg viewBox="0 0 ${width} ${height}" role="img" aria-label=${[`Starts at ${flow.start}`, ...ways].join(". ")}>
          <marker id=${arrow} viewBox="0 0 8 8" refX="7" refY="4" markerWidth="6" markerHeight="6" orient="auto">
            <path d="M0,0 L8,4 L0,8 z" />
          </marker>
          ${graph.edges().map((edge) => line(graph.edge(edge)))}
        </svg>
        ${graph.nodes().map(node)}
      </div>
    </div>`;
}
