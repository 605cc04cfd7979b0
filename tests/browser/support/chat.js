import assert from "node:assert/strict";
import { serve } from "../../e2e/support/serve.js";
import { pluck, range } from "../../e2e/support/values.js";
import { tokenFor } from "./access.js";
import { becomes, openPage } from "./browser.js";
import { startProxy } from "./proxy.js";

export const composer = (page) => page.getByRole("textbox", { name: "Message" });
export const button = (page, name) => page.getByRole("button", { name, exact: true });
export const contents = (page) => page.locator(".posted .content").allTextContents();
export const shows = (page, expected) => becomes(() => contents(page), expected);
export const showsUnsent = (page, expected) => becomes(() => page.locator(".unsent .content").allTextContents(), expected);
export const hasDraft = (page, text) => becomes(() => composer(page).inputValue(), text);
export const reaches = (page, state) => page.getByRole("status").getByText(state, { exact: true }).waitFor();
export const isIn = (page, room) => becomes(() => page.locator("#room-title").textContent(), room);
export const focused = (page) => page.evaluate(() => document.activeElement.id || document.activeElement.textContent);
export const numbered = (count) => range(count).map((index) => `message ${index}`);
export const posted = (client, expected, room = "lobby") => becomes(async () => pluck(await client.history(room), "content"), expected);

/** What each link in the list of rooms is called. */
export const listsRooms = (page, expected) => becomes(() => page.locator("#rooms a").evaluateAll((links) => links.map((link) => link.ariaLabel)), expected);

/** A link with a token that covers every room, unless the claims say otherwise. */
export const linkFor = (url, user, claims = {}, query = "?room=lobby") => `${url}/${query}#token=${tokenFor(user, { topics: ["chat"], ...claims })}`;

export async function fillIn(page, name, room) {
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Room", { exact: true }).fill(room);
  await button(page, "Join").click();
  await reaches(page, "Connected");
  return page;
}

export const join = async (url, name, room, options) => fillIn(await openPage(`${url}/`, options), name, room);

export async function follow(link, options) {
  const page = await openPage(link, options);
  await reaches(page, "Connected");
  return page;
}

/** Another tab of the same browser profile. */
export async function openTab(page, url) {
  const tab = await page.context().newPage();
  await tab.goto(url);
  return tab;
}

/** Pastes each text and presses Enter. In Firefox `fill` would type it key by key, which takes minutes for a long one. */
export async function say(page, ...texts) {
  for (const text of texts) {
    await composer(page).waitFor();
    await composer(page).evaluate((input, text) => {
      input.value = text;
      input.dispatchEvent(new InputEvent("input", { inputType: "insertFromPaste" }));
    }, text);
    await composer(page).press("Enter");
  }
}

export async function openRoom(page, room) {
  await page.getByLabel("Another room").fill(room);
  await page.keyboard.press("Enter");
}

export async function sharedLink(page) {
  await button(page, "Share").click();
  const link = await page.getByLabel("Link to this room").inputValue();
  await page.keyboard.press("Escape");
  return link;
}

export async function postAll(client, texts, room = "lobby") {
  const messages = [];
  for (const text of texts) messages.push(await client.post(room, "bob", text));
  return messages;
}

/** Waits for a warning, which must be free of operators' words. */
export async function tells(page, words) {
  const alert = page.getByRole("alert").filter({ hasText: words });
  assert.doesNotMatch(await alert.textContent(), /--|_|claim|topic|gateway|JWT|signature|HTTP|bytes|\b[45]\d\d\b/);
}

/** Makes the proxy fail the chat's requests while it still serves the page. Gives the function that ends it. */
export function cutOff(proxy, failPaths = /^\/chat/) {
  Object.assign(proxy, { failWith: 502, failPaths });
  return () => (proxy.failWith = undefined);
}

/** Ends the pages' pauses between tries, as a network that has come back does. */
export const comeOnline = (...pages) => Promise.all(pages.map((page) => page.evaluate(() => void dispatchEvent(new Event("online")))));

/** A headless browser hides no tab by itself. Coming into view also makes the page read its list of rooms. */
export function setHidden(page, value) {
  return page.evaluate((value) => {
    Object.defineProperty(document, "hidden", { value, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
  }, value);
}

/** All that a later user of the tab could find in its fields, markup, storages and address. */
export function traces(page) {
  return page.evaluate(() => {
    const fields = [...document.querySelectorAll("input, textarea")].map((field) => field.value);
    return JSON.stringify([fields, document.body.innerHTML, { ...localStorage }, { ...sessionStorage }, location.href, history.state]);
  });
}

/** Alice in the lobby, behind a proxy. `prepare` is given the page before she joins. */
export async function joinBehindProxy({ flags, prepare } = {}) {
  const { gateway, client } = await serve(flags);
  const proxy = await startProxy(gateway);
  const page = await openPage(`${proxy.url}/`);
  await prepare?.(page);
  await fillIn(page, "alice", "lobby");
  return { gateway, client, proxy, page };
}
