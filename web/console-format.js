/** Numbers, times and sentences, as the console writes them. */

/** @typedef {(Node | string)[]} Words Text that may hold elements, such as names and links. */

export const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
export const whole = new Intl.NumberFormat("en").format;

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${count ? whole(count) : "no"} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.001) return `${short(seconds * 1e6)} µs`;
  if (seconds < 1) return `${short(seconds * 1000)} ms`;
  if (seconds < 120) return `${short(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}

/** @param {number} bytes */
export function size(bytes) {
  const power = [3, 2, 1].find((each) => bytes >= 1024 ** each) ?? 0;
  return `${whole(Number((bytes / 1024 ** power).toFixed(1)))} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** @param {string | number} time */
export function localTime(time) {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
}

/**
 * When a message was published: a UUIDv7 begins with its time.
 * @param {string} id
 */
export const timeOfId = (id) => new Date(parseInt(id.slice(0, 8) + id.slice(9, 13), 16)).toISOString();

/**
 * A template whose values may be elements.
 * @param {TemplateStringsArray} texts
 * @param {...(Node | string | Words)} values
 * @returns {Words}
 */
export const words = (texts, ...values) => texts.flatMap((text, index) => [text, values[index] ?? ""].flat()).filter(Boolean);

/**
 * @param {(Node | string | Words)[]} items
 * @returns {Words} "a, b and c"
 */
export const listed = (items) => items.flatMap((item, index) => words`${index === 0 ? "" : index === items.length - 1 ? " and " : ", "}${item}`);

/**
 * @param {Words} clause One that begins with a name keeps its case.
 * @returns {Words}
 */
export const sentence = ([first, ...rest]) => [typeof first === "string" ? first[0].toUpperCase() + first.slice(1) : first, ...rest, "."];
