import htm from "../vendor/htm.js";
import { h } from "../vendor/preact.js";

/** Builds elements. A value in the template is always text or a property, never markup. */
export const html = htm.bind(h);
