// A model's Markdown. HTML in it stays text, an image becomes a link, and a passage label becomes a citation.

import DOMPurify from "../vendor/dompurify.js";
import { useLayoutEffect, useRef } from "../vendor/hooks.js";
import { Marked } from "../vendor/marked.js";
import { html } from "./html.js";

/** @typedef {{label: string, href?: string, title: string}} Citation One without `href` is marked as unfounded. */

const marked = new Marked({
  breaks: true,
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    image(token) {
      return this.link({ ...token, type: "link" });
    },
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
  },
});

const ALLOWED = {
  ALLOWED_TAGS:
    "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre strong table tbody td th thead tr ul".split(" "),
  ALLOWED_ATTR: ["href", "start", "align"],
  ADD_URI_SAFE_ATTR: ["start", "align"],
  ALLOWED_URI_REGEXP: /^(https?|mailto):/i,
};
// The space before a label goes with it, so that a citation never starts a line.
const LABEL = /( ?\[s\d+\.\d+\]| ?\bs\d+\.\d+\b)/;

/** @param {Citation} citation @param {number} number */
function citationMark({ label, href, title }, number) {
  const mark = Object.assign(document.createElement(href ? "a" : "span"), href ? { href } : {}, { title });
  mark.className = href ? "citation" : "citation unfounded";
  mark.textContent = href ? String(number) : `${label}: no source`;
  if (href) mark.setAttribute("aria-label", `Source ${number}: ${title}`);
  return mark;
}

/** @param {DocumentFragment} fragment @param {Citation[]} citations */
function markCitations(fragment, citations) {
  const walker = document.createTreeWalker(fragment, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(/** @type {Text} */ (walker.currentNode));
  for (const text of texts.filter((each) => !each.parentElement?.closest("a, code"))) {
    const parts = text.data.split(LABEL).map((part) => {
      const at = citations.findIndex(({ label }) => [label, `[${label}]`].includes(part.trim()));
      return at < 0 ? part : citationMark(citations[at], at + 1);
    });
    text.replaceWith(...parts);
  }
}

/** @param {string} text @param {Citation[]} citations */
function rendered(text, citations) {
  const markup = marked.parse(text, { async: false });
  const fragment = DOMPurify.sanitize(markup, { ...ALLOWED, RETURN_DOM_FRAGMENT: true }) ?? new DocumentFragment();
  for (const link of fragment.querySelectorAll("a")) {
    Object.assign(link, { target: "_blank", rel: "noopener noreferrer", title: link.href });
    link.textContent ||= link.href;
  }
  for (const table of fragment.querySelectorAll("table")) table.tabIndex = 0;
  if (citations.length) markCitations(fragment, citations);
  return fragment;
}

/** @param {{text: string, citations?: Citation[]}} props */
export function Markdown({ text, citations = [] }) {
  const place = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => place.current?.replaceChildren(rendered(text, citations)), [text, JSON.stringify(citations)]);
  return html`<div class="prose" ref=${place} />`;
}
