import { becomes, openPage } from "./browser.js";

/** Imports the library from the gateway and connects as alice. `window.ramen` is the client. */
export function start(page, url, options) {
  return page.evaluate(async (options) => {
    const { RamenClient } = await import(`${options.from ?? options.url}/ramen.js`);
    Object.assign(window, { ramen: new RamenClient(options), handled: [], causes: [], errors: [] });
    if (options.readsDevice) window.earlyDevice = window.ramen.device;
    window.ramen.on("message", ({ data }) => window.handled.push(data));
    window.ramen.on("gap", ({ reason }) => window.handled.push({ gap: reason }));
    window.ramen.on("state", (_, cause) => cause && window.causes.push(cause.code));
    window.ramen.on("error", ({ code, message }) => window.errors.push({ code, message }));
    window.ramen.connect();
  }, { url, user: "alice", ...options });
}

export async function connect(page, url, options) {
  await start(page, url, options);
  await reaches(page, "open");
  return page;
}

export const read = (page, property) => page.evaluate((name) => window.ramen[name], property);
export const reaches = (page, state) => becomes(() => read(page, "state"), state);
export const hasHandled = (page, values) => becomes(() => page.evaluate(() => window.handled), values);
export const openApp = async (url, options) => connect(await openPage(`${url}/`), url, options);
