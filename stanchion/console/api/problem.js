/** A request that failed. Status 0 means that no answer came, so it may still have taken effect. */
export class Problem extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }

  /** Whether the server itself said no. Asking again would give the same answer. */
  get isRefusal() {
    return this.status >= 400 && this.status < 500;
  }
}

export const unreachable = () => new Problem(0, "Stanchion cannot be reached. Check the connection and try again.");

/** @param {unknown} error */
export const asProblem = (error) =>
  error instanceof Problem ? error : new Problem(0, error instanceof Error ? error.message : String(error));

/** @param {number} status @param {string} body Problem JSON, unless a proxy answered. */
export function refusal(status, body) {
  try {
    return new Problem(status, JSON.parse(body).detail.toString());
  } catch {
    return new Problem(status, `The server answered with status ${status}. Try again in a moment.`);
  }
}
