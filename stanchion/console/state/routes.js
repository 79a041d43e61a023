// An address is `#/view/id?work`: the path picks the middle pane, and the query the right one.

/** @typedef {{path: string[], work: Record<string, string>}} Route */

/** @param {string} hash @returns {Route} */
export function parseAddress(hash) {
  const [path, query] = hash.slice(1).split("?");
  const work = Object.fromEntries(new URLSearchParams(query));
  try {
    return { path: path.split("/").filter(Boolean).map(decodeURIComponent), work };
  } catch {
    return { path: [path], work };
  }
}

/** @param {string[]} path @param {Record<string, string | number | null | undefined>} work */
export function addressOf(path, work = {}) {
  const given = Object.entries(work).filter(([, value]) => value != null);
  const query = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return `#/${path.map(encodeURIComponent).join("/")}${query && `?${query}`}`;
}

/** @param {Parameters<typeof addressOf>} address */
export function go(...address) {
  location.hash = addressOf(...address);
}
