import assert from "node:assert/strict";
import http from "node:http";
import { before } from "node:test";
import { inspect, isDeepStrictEqual } from "node:util";
import { defer, suite } from "../../e2e/support/scope.js";
import { until } from "../../e2e/support/wait.js";
import { launchers } from "./launch.js";
import { listen } from "./proxy.js";

export const phone = { viewport: { width: 360, height: 700 }, isMobile: true, hasTouch: true };

/** Firefox reports these as it does uncaught errors, though the page was told and may have dealt with them. */
const failedConnection = /can’t establish a connection to the server|was interrupted while the page was loading|^Cross-Origin Request Blocked/;

let browser;

/** A suite whose tests share one browser: "Chromium" or "Firefox". */
export function browserSuite(name, body, browserName = "Chromium") {
  suite(name, () => {
    before(async () => {
      const launched = (browser = await launchers[browserName]());
      defer(() => launched.close());
    });
    body(browserName);
  });
}

/** The same suite in each browser. `body` is given the browser's name. */
export function crossBrowserSuite(name, body) {
  for (const browserName of Object.keys(launchers)) browserSuite(`${name}, in ${browserName}`, body, browserName);
}

/** Opens a page in a profile of its own. An uncaught error or a breach of its Content-Security-Policy fails the test. */
export async function openPage(url, options = {}) {
  const context = await browser.newContext({ locale: "en-US", ...options });
  context.setDefaultTimeout(60_000);
  const faults = [];
  context.on("weberror", (error) => failedConnection.test(error.error().stack) || faults.push(error.error().stack));
  context.on("console", (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
  defer(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  const page = await context.newPage();
  await page.goto(url);
  return page;
}

/** The URL of a page on an origin that is not the gateway's. */
export function otherOrigin(html = "<title>App</title>") {
  return listen(http.createServer((_, response) => response.setHeader("Content-Type", "text/html").end(html)));
}

/** Waits until `read` gives `expected`. */
export async function becomes(read, expected) {
  let actual;
  const what = () => `${inspect(expected)}; it is ${inspect(actual)}`;
  await until(what, async () => isDeepStrictEqual((actual = await read()), expected));
}

export async function assertFitsWidth(page) {
  const overflowing = await page.evaluate(() =>
    [document.documentElement, ...document.querySelectorAll("#scroller, .card, .bar")]
      .filter((box) => box.scrollWidth > box.clientWidth)
      .map((box) => box.id || box.className || box.tagName),
  );
  assert.deepEqual(overflowing, []);
}
