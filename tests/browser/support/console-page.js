import assert from "node:assert/strict";
import { defer } from "../../e2e/support/scope.js";
import { until } from "../../e2e/support/wait.js";
import { openPage, phone } from "./browser.js";

export const narrowPhone = { ...phone, viewport: { width: 320, height: 568 } };

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const click = (scope, name) => button(scope, name).click();
export const figure = (scope, name) => scope.locator(`dt:text-is("${name}") + dd`).textContent();
export const deviceBox = (page, name, app = "default") => page.getByRole("article", { name: `${name} (app ${app})`, exact: true });

/** `server` is a gateway or a proxy. With a `query`, it waits for that look-up. */
export async function openConsole(server, { key, query, ...options } = {}) {
  const page = await openPage(`${server.url}/console${query ? `#${new URLSearchParams(query)}` : ""}`, options);
  if (key) await enterKey(page, key);
  await page.locator("#console").waitFor();
  if (query) await answer(page);
  return page;
}

export async function enterKey(page, key) {
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
}

/** The verdict of the look-up and its notices, once they have come. */
export async function answer(page) {
  await page
    .locator("#lookup-details")
    .getByText(/^As of/)
    .waitFor();
  return (await page.locator("#lookup-answer > *").allTextContents()).join("\n");
}

/** Asks by the form, and gives the answer. */
export async function lookUp(page, { user = "", id = "", topic = "" }) {
  for (const [name, value] of Object.entries({ User: user, "Message id": id, Topic: topic })) {
    await page.locator("#lookup-form").getByLabel(name).fill(value);
  }
  await page.keyboard.press("Enter");
  return answer(page);
}

/** Waits until the text of a locator, or of the element with this selector, matches. */
export async function shows(page, target, pattern) {
  const locator = typeof target === "string" ? page.locator(target) : target;
  let text;
  await until(
    () => `${pattern}; it is ${text}`,
    async () => pattern.test((text = (await locator.allTextContents()).join("\n"))),
  );
}

/** The first `count` cells of each row. */
export function rows(scope, table, count) {
  return scope
    .getByRole("table", { name: table, exact: true })
    .locator("tbody tr")
    .evaluateAll((all, count) => all.map((row) => [...row.cells].slice(0, count).map((cell) => cell.textContent)), count);
}

/** The steps of a device's timeline. */
export const steps = (device) => device.locator(".timeline span").allTextContents();

/** Has `edit` change the gateway's JSON answers to `pattern`, for states that a test cannot bring about at will. */
export function editAnswers(page, pattern, edit) {
  defer(() => page.unrouteAll({ behavior: "ignoreErrors" }));
  return page.route(pattern, async (route) => {
    const json = await (await route.fetch()).json();
    edit(json);
    await route.fulfill({ json });
  });
}

export async function assertOnScreen(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  const screen = locator.page().viewportSize();
  assert.ok(x >= 0 && y >= 0 && x + width <= screen.width && y + height <= screen.height, `${locator} is at ${[x, y, width, height]}`);
}
