// Buttons that save what a page shows, under a name that says what it covers.

import { download } from "./api.js";
import { announce, button } from "./dom.js";
import { days } from "./period.js";

/** @typedef {import("./api.js").Parameters} Parameters */

const FILTERS = ["user", "group", "node", "nodes", "centre", "outcome", "state", "search"];

/** @param {string} name @param {Parameters} parameters */
function fileName(name, parameters) {
  const { since, until } = parameters;
  const period = since ? days({ since: String(since), until: until ? String(until) : undefined }).join("-to-") : "";
  const filters = FILTERS.map((filter) => [filter, String(parameters[filter] ?? "").trim()]).filter(([, value]) => value);
  const parts = [`roost-${name}`, period, ...filters.map((pair) => pair.join("-"))];
  return parts.filter(Boolean).join("_").replace(/[^\p{L}\p{N}@_.-]+/gu, "-").slice(0, 200);
}

/**
 * @param {string} label @param {string} format @param {string} name @param {string} path
 * @param {Parameters | (() => Parameters)} asked A function, where a search can change them.
 */
export function saver(label, format, name, path, asked) {
  const save = async () => {
    const parameters = typeof asked === "function" ? asked() : asked;
    const file = `${fileName(name, parameters)}.${format}`;
    await download(file, path, parameters);
    announce(`Saved ${file}`);
  };
  return button(label, save, { "data-key": `${format} ${name}` });
}

/** Every row that the page's choices admit, with every column. @param {string} name @param {string} path @param {Parameters | (() => Parameters)} asked */
export const csv = (name, path, asked) => saver("Download CSV", "csv", name, path, asked);
