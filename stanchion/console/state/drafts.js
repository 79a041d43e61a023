// Messages being written, with their uploads. A draft is cleared only once the server has taken it.

import { path, post, request, upload } from "../api/http.js";
import { asProblem } from "../api/problem.js";
import { refreshAll } from "./resources.js";
import { me, state, update } from "./store.js";

/**
 * @typedef {{key: string, file: File, progress: number, stored?: StoredFile, problem?: string}} Attachment
 *
 * @typedef {object} Draft
 * @property {string} text
 * @property {Attachment[]} attachments
 * @property {boolean} [isSending]
 * @property {string} [problem]
 * @property {{content: string, key: string}} [lastTry]
 * @property {{destination: string, id: string}} [made] The conversation made for a message that was then refused.
 * @property {string} [sentId] The message that it last became.
 *
 * @typedef {{id: string} | {agent: string, project: string}} Destination A conversation, or how to make one.
 */

// Not randomUUID, which is missing on plain HTTP.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @param {string} place A conversation's id, or "new". @returns {Draft} */
export function draftAt(place) {
  const draft = state.drafts.get(place) ?? { text: "", attachments: [] };
  state.drafts.set(place, draft);
  return draft;
}

/** @template {Draft | Attachment} Part @param {Part} part @param {Partial<Part>} changes */
export function revise(part, changes) {
  Object.assign(part, changes);
  update();
}

/** @param {Draft} draft @param {Iterable<File>} files */
export function attach(draft, files) {
  const added = [...files].map((file) => ({ key: newKey(), file, progress: 0 }));
  revise(draft, { attachments: [...draft.attachments, ...added], problem: undefined });
  for (const attachment of added) uploadAttachment(draft, attachment);
}

/** @param {Draft} draft @param {Attachment} attachment */
export async function uploadAttachment(draft, attachment) {
  const { file, key } = attachment;
  if (file.size > me().max_upload_bytes) {
    const limit = `${me().max_upload_bytes.toLocaleString("en")} bytes (STANCHION_MAX_UPLOAD_BYTES)`;
    return revise(attachment, { problem: `This file is larger than the limit of ${limit}. Split it into parts.` });
  }
  revise(attachment, { progress: 0, problem: undefined });
  try {
    const onProgress = (/** @type {number} */ progress) => revise(attachment, { progress });
    revise(attachment, { stored: await upload("POST", "/files", file, { onProgress, key }) });
    if (!draft.attachments.includes(attachment)) discard(attachment);
  } catch (error) {
    revise(attachment, { problem: asProblem(error).message });
  }
  if (!obstacle(draft)) revise(draft, { problem: undefined });
}

/** @param {Attachment} attachment */
function discard({ stored }) {
  // If this fails, the file is only left among its uploader's own.
  if (stored) request("DELETE", path`/files/${stored.id}`).catch(() => {});
}

/** @param {Draft} draft @param {Attachment} attachment */
export function detach(draft, attachment) {
  revise(draft, { attachments: draft.attachments.filter((each) => each !== attachment), problem: undefined });
  // A message whose reply was lost may already hold the file.
  if (!draft.lastTry) discard(attachment);
}

/** @param {Draft} draft */
function obstacle({ attachments }) {
  if (attachments.some((each) => each.problem)) return "A file was not uploaded. Retry it or remove it, then send.";
  if (attachments.some((each) => !each.stored)) return "A file is still uploading. Send when it is ready.";
}

/** @param {Draft} draft @param {Destination} destination @param {string} key */
async function conversationFor(draft, destination, key) {
  if ("id" in destination) return destination.id;
  if (draft.made?.destination !== JSON.stringify(destination)) {
    const { id } = await post("/conversations", destination, key);
    draft.made = { destination: JSON.stringify(destination), id };
  }
  return draft.made.id;
}

/** @param {Draft} draft @param {Destination} destination
 * @returns {Promise<string | undefined>} The conversation's id, if the message was taken. */
export async function send(draft, destination) {
  const { text, attachments } = draft;
  if (draft.isSending || (!text.trim() && !attachments.length)) return;
  if (obstacle(draft)) return void revise(draft, { problem: obstacle(draft) });

  const message = { text, files: attachments.map((each) => each.stored?.id) };
  const content = JSON.stringify([message, destination]);
  // The same message goes under the same key, so sending again after a lost reply posts it once.
  const lastTry = draft.lastTry?.content === content ? draft.lastTry : { content, key: newKey() };
  revise(draft, { isSending: true, problem: undefined, lastTry });
  try {
    const id = await conversationFor(draft, destination, lastTry.key);
    const posted = await post(path`/conversations/${id}/messages`, message, lastTry.key);
    revise(draft, {
      text: draft.text.startsWith(text) ? draft.text.slice(text.length) : draft.text,
      attachments: draft.attachments.filter((each) => !attachments.includes(each)),
      lastTry: undefined,
      made: undefined,
      sentId: posted.message_id,
    });
    refreshAll("/conversations");
    return id;
  } catch (error) {
    revise(draft, { problem: `${asProblem(error).message} Your message is still here.` });
  } finally {
    revise(draft, { isSending: false });
  }
}
