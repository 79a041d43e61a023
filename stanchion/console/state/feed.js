// Keeps records current: a snapshot, then each later event once and in order, across lost connections.

import { asProblem } from "../api/problem.js";
import { noRecords, outdatesRecords, withDelta, withEvent } from "./records.js";

/**
 * @typedef {import("./records.js").Records} Records
 * @typedef {{seq: number, records: Partial<Records>, earlier?: string | null}} Snapshot
 *
 * @typedef {object} FeedState
 * @property {"loading" | "live" | "reconnecting" | "ended" | "refused"} status
 * @property {Records | null} records
 * @property {number} seq
 * @property {string | null} [earlier] The cursor of the messages before those held.
 * @property {import("../api/problem.js").Problem} [problem]
 *
 * @typedef {object} Source
 * @property {(held: Records | null) => Promise<Snapshot>} snapshot
 * @property {(after: number, signal: AbortSignal, onOpen: () => void) => AsyncIterable<StreamEvent | TextDelta>} stream
 * @property {(after: number) => Promise<StreamEvent[]>} [events] Absent where numbers may skip, as in a run.
 * @property {(records: Records) => boolean} [hasEnded]
 * @property {(failures: number) => Promise<unknown>} backOff
 */

export class Feed {
  /** @type {FeedState} */
  state = { status: "loading", records: null, seq: 0 };
  #closing = new AbortController();
  #failures = 0;
  #source;
  #publish;

  /** @param {Source} source @param {(state: FeedState, event?: StreamEvent) => void} publish */
  constructor(source, publish) {
    this.#source = source;
    this.#publish = publish;
  }

  /** Nothing is published after this, however late a reply comes. */
  close() {
    this.#closing.abort();
  }

  /** @param {Partial<FeedState>} changes @param {StreamEvent} [event] */
  change(changes, event) {
    if (this.#closing.signal.aborted) return;
    this.state = { ...this.state, ...changes };
    this.#publish(this.state, event);
  }

  async follow() {
    while (!this.#closing.signal.aborted) {
      try {
        await this.#connect();
        if (this.state.records && this.#source.hasEnded?.(this.state.records)) return this.change({ status: "ended" });
      } catch (error) {
        const problem = asProblem(error);
        if (problem.isRefusal) return this.change({ status: "refused", records: null, problem });
        // One quiet retry first, so that a passing hiccup raises no alarm.
        if (this.#failures > 0) this.change({ status: "reconnecting", problem });
      }
      await this.#source.backOff(this.#failures++);
    }
  }

  async #connect() {
    if (!this.state.records) this.change(await this.#snapshot());
    const onOpen = () => {
      this.#failures = 0;
      this.change({ status: "live", problem: undefined });
    };
    // Events that arrive during a snapshot or the filling of a gap wait in the stream, which is read one at a time.
    for await (const event of this.#source.stream(this.state.seq, this.#closing.signal, onOpen)) {
      if ("seq" in event) {
        await this.#fillGapBefore(event);
        await this.#apply(event);
      } else if (this.state.records) {
        const records = withDelta(this.state.records, event);
        if (records !== this.state.records) this.change({ records });
      }
    }
  }

  /** @param {StreamEvent} event */
  async #fillGapBefore(event) {
    while (this.#source.events && event.seq > this.state.seq + 1 && !this.#closing.signal.aborted) {
      const missed = await this.#source.events(this.state.seq);
      if (!missed.length) return;
      for (const each of missed) await this.#apply(each);
    }
  }

  /** @param {StreamEvent} event */
  async #apply(event) {
    if (event.seq <= this.state.seq || !this.state.records) return;
    if (outdatesRecords(event)) {
      const fresh = await this.#snapshot();
      this.change({ ...fresh, seq: Math.max(fresh.seq, event.seq) }, event);
    } else {
      this.change({ records: withEvent(this.state.records, event), seq: event.seq }, event);
    }
  }

  async #snapshot() {
    const { seq, records, earlier } = await this.#source.snapshot(this.state.records);
    return { seq, earlier, records: { ...noRecords(), ...records } };
  }
}
