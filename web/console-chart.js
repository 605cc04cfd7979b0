/** A line chart of the last few minutes, with each line's latest value in its legend. */

import { WINDOW_MS } from "./console-readings.js";
import { element, svgElement } from "./dom.js";

/** @import { Scale } from "./console-scales.js" */
/** @typedef {{ timeMs: number, values: (number | undefined)[] }} Sample A value for each line. Undefined leaves a break in it. */

const WINDOW_MINUTES = WINDOW_MS / 60_000;
/** No line is drawn between readings that are further apart, as after the tab has slept. */
const BREAK_MS = 10_000;
const HEIGHT = 120;
const PLOT = { left: 50, top: 8, bottom: HEIGHT - 20 };

export class Chart {
  /** @type {Sample[]} */
  #points = [];
  #svg;
  #latest;
  #format;
  #scale;

  /**
   * @param {object} spec
   * @param {string} spec.title
   * @param {string[]} spec.lines Their names.
   * @param {(value: number) => string} spec.format
   * @param {Scale} spec.scale
   */
  constructor({ title, lines, format, scale }) {
    this.#format = format;
    this.#scale = scale;
    this.#svg = svgElement("svg", { height: HEIGHT, role: "img", "aria-label": `${title}, last ${WINDOW_MINUTES} minutes` });
    this.#latest = lines.map(() => element("dd", {}, "–"));
    const legend = lines.map((name, line) => element("div", { className: `hue-${line}` }, element("dt", {}, name), this.#latest[line]));
    this.element = element(
      "figure",
      { className: "chart" },
      element("figcaption", {}, title),
      this.#svg,
      element("dl", { className: "legend" }, ...legend),
    );
    new ResizeObserver(() => this.#draw()).observe(this.element);
  }

  /** @param {Sample[]} points Oldest first. */
  show(points) {
    this.#points = points;
    this.#latest.forEach((cell, line) => {
      const value = points.at(-1)?.values[line];
      cell.textContent = value === undefined ? "–" : this.#format(value);
    });
    this.#draw();
  }

  #draw() {
    const right = this.#svg.clientWidth;
    const nowMs = this.#points.at(-1)?.timeMs ?? 0;
    const most = Math.max(0, ...this.#points.flatMap(({ values }) => values.map((value) => value ?? 0)));
    const { ticks, height } = this.#scale(most);
    /** @param {number} timeMs */
    const x = (timeMs) => right - ((right - PLOT.left) * (nowMs - timeMs)) / WINDOW_MS;
    /** @param {number} value */
    const y = (value) => PLOT.bottom - (PLOT.bottom - PLOT.top) * height(value);

    const grid = ticks.flatMap((value) => [
      svgElement("line", { x1: PLOT.left, x2: right, y1: y(value), y2: y(value) }),
      svgElement("text", { x: PLOT.left - 6, y: y(value) + 4, "text-anchor": "end" }, this.#format(value)),
    ]);
    const paths = this.#latest.map((_, line) => {
      const steps = this.#points.map(({ timeMs, values }, index) => {
        const value = values[line];
        if (value === undefined) return "";
        const before = this.#points[index - 1];
        const goesOn = before?.values[line] !== undefined && timeMs - before.timeMs <= BREAK_MS;
        // `h0` makes a lone point show as a dot.
        return `${goesOn ? "L" : "M"}${x(timeMs)} ${y(value)}h0`;
      });
      return svgElement("path", { class: `hue-${line}`, d: steps.join("") });
    });
    this.#svg.replaceChildren(
      ...grid,
      svgElement("text", { x: PLOT.left, y: HEIGHT - 3 }, `${WINDOW_MINUTES} min ago`),
      svgElement("text", { x: right, y: HEIGHT - 3, "text-anchor": "end" }, "now"),
      ...paths.reverse(),
    );
  }
}
