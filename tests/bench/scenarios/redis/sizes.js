// The amounts that the parts share.

/** How many requests are under way at once, as in ramen-load. */
export const concurrency = 64;

/** Longer than a gateway puts off saving its devices' acknowledgements. */
export const saveDelayMs = 2500;

/**
 * @param {import("../../settings.js").Settings} settings
 * @param {number} count
 */
export const scaled = ({ scale }, count) => Math.ceil(count * scale);

export const exactly = new Intl.NumberFormat("en-US").format;
