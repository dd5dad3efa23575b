// A stacked chart over equal steps of time. The pointer or the arrow keys read off a step.

import { fill, h, svg } from "./dom.js";
import { mark } from "./parts.js";

/** @typedef {import("./api.js").Row} Row */
/** @typedef {{label: string, tone: string, key: string}} Series */
/**
 * @typedef {object} Chart
 * @property {string} label
 * @property {Row[]} steps A null is unknown, and leaves a gap.
 * @property {Series[]} layers From the bottom up.
 * @property {Series[]} [lines] Drawn over the layers.
 * @property {(value: number) => string} show
 * @property {(step: Row) => string} name
 * @property {(most: number) => [index: number, label: string][]} ticks
 * @property {[string, Row]} summary What the legend shows while no step is pointed at.
 * @property {boolean} [bars] Whether the steps stand apart.
 */

const MARGIN = { top: 8, left: 58, bottom: 24 };
const TICK_WIDTH = 76;
const WIDEST_BAR = 72;

/** The round step that divides an axis up to `most` in at most six. @param {number} most */
function gridStep(most) {
  const power = 10 ** Math.floor(Math.log10(most / 6));
  return power * ([1, 2, 2.5, 5].find((factor) => factor * power * 6 >= most) ?? 10);
}

/** @param {Chart} chart @param {number} width @param {number} height */
function plot({ steps, layers, lines = [], show, ticks, bars }, width, height) {
  const tops = steps.map((step) => Math.max(...lines.map(({ key }) => step[key]), layers.reduce((top, { key }) => top + step[key], 0)));
  const most = Math.max(...tops) || 1;
  const grid = gridStep(most);
  const rules = Math.ceil(most / grid);
  const pitch = (width - MARGIN.left) / steps.length;
  const gap = bars ? Math.max(pitch * 0.12, (pitch - WIDEST_BAR) / 2) : 0;
  const x = (/** @type {number} */ index) => MARGIN.left + index * pitch;
  const y = (/** @type {number} */ value) => MARGIN.top + (1 - value / (grid * rules)) * (height - MARGIN.top - MARGIN.bottom);

  const parts = Array.from({ length: rules + 1 }, (_, rule) => rule * grid).flatMap((value) => [
    svg("line", { class: "grid", x1: MARGIN.left, x2: width, y1: y(value), y2: y(value) }),
    svg("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, value ? show(value) : "0"),
  ]);
  const floors = steps.map(() => 0);
  for (const { key, tone } of layers) {
    const boxes = steps.map((step, index) => {
      const floor = floors[index];
      floors[index] += step[key] ?? 0;
      return step[key] ? `M${x(index) + gap} ${y(floor)}V${y(floors[index])}H${x(index + 1) - gap}V${y(floor)}Z` : "";
    });
    parts.push(svg("path", { "data-tone": tone, d: boxes.join("") }));
  }
  for (const { key, tone } of lines) {
    const strokes = steps.map((step, index) =>
      step[key] == null ? "" : `${steps[index - 1]?.[key] == null ? "M" : "L"}${x(index)} ${y(step[key])}H${x(index + 1)}`);
    parts.push(svg("path", { class: `line ${tone}`, d: strokes.join("") }));
  }
  for (const [index, label] of ticks(Math.max(1, Math.floor((width - MARGIN.left) / TICK_WIDTH)))) {
    const at = x(bars ? index + 0.5 : index);
    if (at < width - 20) parts.push(svg("text", { x: at, y: height - 5, "text-anchor": "middle" }, label));
  }
  const cursor = svg("rect", { class: "cursor", y: MARGIN.top, height: y(0) - MARGIN.top, width: 0 });
  /** @param {number | null} index */
  const point = (index) => {
    cursor.setAttribute("x", String(x(index ?? 0)));
    cursor.setAttribute("width", String(index == null ? 0 : Math.max(pitch, 1)));
  };
  return { picture: svg("svg", { width, height, "aria-hidden": "true" }, ...parts, cursor), point };
}

/** @param {Chart} options */
export function chart(options) {
  const { label, steps, layers, lines = [], show, name, summary } = options;
  const frame = h("div", { class: "chart", tabindex: 0, role: "application", "aria-label": `${label}. The arrow keys read it.` });
  const legend = h("figcaption", { class: "legend", "aria-live": "polite" });
  /** @type {ReturnType<typeof plot> | undefined} */
  let drawn;
  /** @type {number | null} */
  let pointed = null;

  /** @param {number | null} index */
  function read(index) {
    pointed = index == null ? null : Math.min(Math.max(index, 0), steps.length - 1);
    drawn?.point(pointed);
    const [title, values] = pointed == null ? summary : [name(steps[pointed]), steps[pointed]];
    const entries = [...layers, ...lines].map(({ label, tone, key }) => mark(tone, `${label} `, h("b", {}, show(values[key]))));
    fill(legend, h("span", { class: "faint" }, title), ...entries);
  }

  new ResizeObserver(() => {
    if (!frame.clientWidth) return;
    drawn = plot(options, frame.clientWidth, frame.clientHeight);
    fill(frame, drawn.picture);
    drawn.point(pointed);
  }).observe(frame);
  for (const type of /** @type {const} */ (["pointermove", "pointerdown"])) {
    frame.addEventListener(type, ({ clientX }) => {
      const { left, width } = frame.getBoundingClientRect();
      read(Math.floor(((clientX - left - MARGIN.left) / (width - MARGIN.left)) * steps.length));
    });
  }
  frame.addEventListener("pointerleave", ({ pointerType }) => pointerType === "touch" || read(null));
  frame.addEventListener("blur", () => read(null));
  frame.addEventListener("keydown", (event) => {
    const from = pointed ?? steps.length;
    const to = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: steps.length }[event.key];
    if (to == null || event.altKey) return;
    event.preventDefault();
    read(to);
  });
  read(null);
  return h("figure", { class: "stack" }, frame, legend);
}

/** At most `most` of `items`, evenly spaced. @template T @param {T[]} items @param {number} most */
export function thinned(items, most) {
  const stride = Math.ceil(items.length / most);
  return items.filter((_, index) => index % stride === 0);
}
