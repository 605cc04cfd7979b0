import { execFileSync } from "node:child_process";
import { chromium, firefox } from "playwright-core";

const onPath = (name) => execFileSync("which", [name], { encoding: "utf8" }).trim();

/** With Playwright's own preferences, these keep Firefox off the outside network. */
const noCallsHome = {
  "app.normandy.enabled": false,
  "browser.region.network.url": "",
  "browser.topsites.contile.enabled": false,
  "dom.push.connection.enabled": false,
  "extensions.systemAddon.update.enabled": false,
  "network.captive-portal-service.enabled": false,
  "network.proxy.type": 0,
  "network.trr.mode": 5,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
};

/** Playwright sees no navigation when a page comes from the back/forward cache. It turns off Chromium's by itself. */
const noPageCache = { "browser.sessionhistory.max_total_viewers": 0 };

/** Each starts the system's own browser, headless. */
export const launchers = {
  Chromium: () => chromium.launch({ executablePath: process.env.RAMEN_TEST_CHROMIUM || onPath("chromium") }),
  Firefox: () =>
    firefox.launch({
      channel: "moz-firefox", // A stock Firefox, driven over WebDriver BiDi.
      executablePath: process.env.RAMEN_TEST_FIREFOX || onPath("firefox-esr"),
      env: { ...process.env, MOZ_REMOTE_SETTINGS_DEVTOOLS: "1" }, // A release ignores services.settings.server without it.
      firefoxUserPrefs: { ...noCallsHome, ...noPageCache, "intl.locale.requested": "en-US" },
    }),
};
