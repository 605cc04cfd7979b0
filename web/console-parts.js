/** The boxes that the console's parts are made of. */

import { whole } from "./console-format.js";
import { element } from "./dom.js";

/** @import { Words } from "./console-format.js" */
/** @import { Query } from "./console-query.js" */
/** @typedef {Node | string | Words} Content */
/** @typedef {{ tone: "good" | "unsure" | "bad" | "plain", text: Words }} Verdict */
/**
 * @typedef {object} Finding What a look-up ends in.
 * @property {Verdict} verdict
 * @property {Node[]} parts
 * @property {Query} [names] Those whose other spellings are worth trying, if they are not the query's own.
 */

const FIRST_ROWS = 10;
const MORE_ROWS = 200;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Content} content
 */
export const box = (tag, className, ...content) => Object.assign(element(tag, {}, ...content.flat()), className && { className });

/** @param {...Content} content */
export const hint = (...content) => box("p", "hint", ...content);

/** @param {Verdict} verdict */
export const verdictLine = ({ tone, text }) => box("p", `verdict ${tone}`, text);

/** @type {(title: string, ...content: Content[]) => HTMLElement} */
export const section = (title, ...content) =>
  element("section", { className: "part stack", ariaLabel: title }, box("h3", "", title), ...content.flat());

/** @type {(summary: Content, ...content: Content[]) => HTMLElement} */
export const fold = (summary, ...content) => box("details", "", box("summary", "", summary), ...content);

/**
 * @param {"open" | "waiting" | "closed" | "failed"} state
 * @param {string} text
 */
export function stateLabel(state, text) {
  const label = box("p", "state", text);
  label.dataset.state = state;
  return label;
}

/** @param {Record<string, Content | null | undefined>} facts Those with no value are left out. */
export function factList(facts) {
  return box(
    "dl",
    "facts",
    Object.entries(facts).flatMap(([name, fact]) => (fact ? box("div", "", box("dt", "", name), box("dd", "", fact)) : [])),
  );
}

/**
 * Each cell knows its heading, which a narrow screen shows beside it.
 * @param {string[]} headings
 * @param {Content[]} cells
 */
function tableRow(headings, cells) {
  const row = box(
    "tr",
    "",
    cells.map((cell) => box("td", "", box("div", "", cell))),
  );
  headings.forEach((heading, index) => (row.cells[index].dataset.heading = heading));
  return row;
}

/**
 * @param {string} title
 * @param {string[]} headings
 * @param {Content[][]} rows
 * @param {string} [count]
 */
export function table(title, headings, rows, count = rows.length > 0 ? whole(rows.length) : "none") {
  const made = element("table", { ariaLabel: title }, box("caption", "", title, box("span", "hint", ` · ${count}`)));
  if (rows.length > 0)
    made.append(
      box(
        "thead",
        "",
        box(
          "tr",
          "",
          headings.map((heading) => box("th", "", heading)),
        ),
      ),
    );
  made.append(
    box(
      "tbody",
      "",
      rows.map((cells) => tableRow(headings, cells)),
    ),
  );
  return box("div", "records", made);
}

/**
 * A table of any length, which makes its rows as they are asked for.
 * @template Item
 * @param {string} title
 * @param {string[]} headings
 * @param {Item[]} items
 * @param {(item: Item) => Content[]} cells
 */
export function longTable(title, headings, items, cells) {
  const made = table(title, headings, items.slice(0, FIRST_ROWS).map(cells), items.length > 0 ? whole(items.length) : "none");
  const [body] = made.getElementsByTagName("tbody");
  const more = element("button", { className: "small", type: "button", hidden: items.length <= FIRST_ROWS }, "Show more");
  more.addEventListener("click", () => {
    const rows = items.slice(body.rows.length, body.rows.length + MORE_ROWS).map((item) => tableRow(headings, cells(item)));
    body.append(...rows);
    rows[0].querySelector("a")?.focus();
    more.hidden = body.rows.length === items.length;
  });
  made.append(more);
  return made;
}

/**
 * @param {Node} parent
 * @param {Node[]} fresh
 */
function patch(parent, fresh) {
  const old = [...parent.childNodes];
  fresh.forEach((node, index) => {
    if (!old[index]) parent.appendChild(node);
    else if (old[index].cloneNode().isEqualNode(node.cloneNode())) patch(old[index], [...node.childNodes]);
    else old[index].replaceWith(node);
  });
  for (const node of old.slice(fresh.length)) node.remove();
}

/**
 * Shows live content, which must have no listeners. Only what differs is touched, so that focus and a selection last,
 * and a screen reader does not repeat itself. A focused link that has moved is followed.
 * @param {HTMLElement} place One that will hold links needs a `tabindex`, to take the focus from one that has gone.
 * @param {...Content} content
 */
export function redraw(place, ...content) {
  const focused = place.contains(document.activeElement) ? document.activeElement : null;
  patch(place, [...box("div", "", ...content).childNodes]);
  if (!focused || focused.isConnected) return;
  const links = [...place.querySelectorAll("a")];
  (links.find((link) => link.getAttribute("href") === focused.getAttribute("href")) ?? place).focus({ preventScroll: true });
}
