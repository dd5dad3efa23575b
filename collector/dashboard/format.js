// Figures and times for people. What is unknown shows as a dash, never as zero.

/** @typedef {number | null | undefined} Figure */

export const UNKNOWN = "–";
const JOULES_PER_KWH = 3.6e6;
const DAY_SECONDS = 86_400;

const significant = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 3 });
const whole = new Intl.NumberFormat(undefined, { maximumFractionDigits: 0 });
const threePlaces = new Intl.NumberFormat(undefined, { minimumFractionDigits: 3, maximumFractionDigits: 3 });
const eightDigits = new Intl.NumberFormat(undefined, { maximumSignificantDigits: 8 });

/** @param {(value: number) => string} show @returns {(value: Figure) => string} */
const known = (show) => (value) => (value == null || !Number.isFinite(value) ? UNKNOWN : show(value));

/** Three significant digits, but never fewer than the whole number has. */
export const number = known((value) => (Math.abs(value) >= 100 ? whole : significant).format(value));
/** Enough digits for a calculator to agree. */
export const precise = known((value) => eightDigits.format(value));
export const percent = known((ratio) => (ratio > 0 && ratio < 0.005 ? "<1%" : `${whole.format(ratio * 100)}%`));

/** @param {number} value @param {string[]} units Each a thousand times the one before. */
function scaled(value, units) {
  const step = Math.min(Math.max(Math.floor(Math.log10(Math.abs(value)) / 3), 0), units.length - 1);
  return `${number(value / 1000 ** step)} ${units[step]}`;
}

export const watts = known((value) => scaled(value, ["W", "kW", "MW"]));
export const energy = known((joules) => scaled(joules / 3600, ["Wh", "kWh", "MWh", "GWh"]));
/** One unit throughout, for a column of a table. */
export const kwh = known((joules) => `${number(joules / JOULES_PER_KWH)} kWh`);
/** @param {Figure} amount In kWh, and to the Wh, so that a statement's column adds up. */
export const billedKwh = (amount) => (amount == null ? UNKNOWN : `${threePlaces.format(amount)} kWh`);
export const carbon = known((kg) => scaled(kg * 1000, ["g", "kg", "t"]));

/** @type {Map<string, Intl.NumberFormat>} */
const currencies = new Map();

/**
 * @param {Figure} amount @param {string | null | undefined} currency
 * @param {boolean} isBilled Whether the collector has rounded it, so that every digit counts.
 */
export function money(amount, currency, isBilled = false) {
  if (amount == null || !currency) return UNKNOWN;
  const isSmall = amount !== 0 && Math.abs(amount) < 0.01;
  const digits = isBilled ? { maximumFractionDigits: 4 } : isSmall ? { maximumSignificantDigits: 2 } : {};
  const key = `${currency} ${isBilled} ${isSmall}`;
  const style = currencies.get(key) ?? new Intl.NumberFormat(undefined, { style: "currency", currency, ...digits });
  currencies.set(key, style);
  return style.format(amount);
}

export const duration = known((seconds) => {
  const minutes = Math.round(seconds / 60);
  if (seconds < 60) return `${number(seconds)} s`;
  if (minutes < 60) return `${minutes} min`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  return `${number(minutes / 60)} h`;
});

/** @param {number} amount @param {string} noun */
export function count(amount, noun) {
  return `${whole.format(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

let zone = "UTC";
/** @type {Map<string, Intl.DateTimeFormat>} */
const clocks = new Map();

/** Times are shown in the site's zone, in which its days and months are billed. @param {string | null} name */
export function useZone(name) {
  try {
    zone = name ?? "UTC";
    // This throws for a zone that the browser does not know.
    new Date().toLocaleString(undefined, { timeZone: zone });
  } catch {
    zone = "UTC";
  }
  clocks.clear();
}

export const zoneName = () => zone;

/** @param {Intl.DateTimeFormatOptions} options @param {string} [locale] */
function clock(options, locale) {
  const key = JSON.stringify(options);
  const style = clocks.get(key) ?? new Intl.DateTimeFormat(locale, { ...options, timeZone: zone, hourCycle: "h23" });
  clocks.set(key, style);
  return style;
}

/** @param {number} when */
const yearOf = (when) => civil(when).date.slice(0, 4);

/** @param {string | number | null} when */
export function time(when) {
  if (when == null) return UNKNOWN;
  const date = new Date(when);
  const year = yearOf(date.getTime()) === yearOf(Date.now()) ? undefined : "numeric";
  return clock({ year, month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" }).format(date);
}

/** The collector's words, with their times in the site's zone. @param {string | null} text */
export const withTimes = (text) => text?.replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, time);

/** The site's date, as YYYY-MM-DD, and its time of day, as HH:MM. @param {number} when */
export function civil(when) {
  const style = clock({ year: "numeric", month: "2-digit", day: "2-digit", hour: "2-digit", minute: "2-digit" }, "en");
  const part = Object.fromEntries(style.formatToParts(when).map(({ type, value }) => [type, value]));
  return { date: `${part.year}-${part.month}-${part.day}`, clock: `${part.hour}:${part.minute}` };
}

const dayNames = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
const monthNames = new Intl.DateTimeFormat(undefined, { month: "long", year: "numeric", timeZone: "UTC" });

/** @param {string} date YYYY-MM-DD */
export const day = (date) => dayNames.format(new Date(date));
/** @param {string} date YYYY-MM */
export const month = (date) => monthNames.format(new Date(date));

/** @param {string | null} when */
export function ago(when) {
  if (when == null) return UNKNOWN;
  const seconds = (Date.now() - Date.parse(when)) / 1000;
  if (seconds >= 2 * DAY_SECONDS) return `${count(Math.floor(seconds / DAY_SECONDS), "day")} ago`;
  return seconds < 60 ? "just now" : `${duration(seconds)} ago`;
}
