import { browserStorage, readItem, writeItem } from "./browser-storage.js";
import { deviceKey } from "./progress.js";
import { randomName } from "./random.js";

/** @import { Settings } from "./options.js" */

const PREFIX = "ramen-tab:";
/** A page that is being reloaded may let go of its lock after the new page has asked for it. */
const OWN_LOCK_WAIT_MS = 1000;
/** Long enough for a write to `localStorage` to show in other tabs. */
const SETTLE_MS = 100;
/** The gateway's defaults: it keeps no more devices for a user, and none for longer. */
const KEPT_DEVICES = 32;
const KEPT_MS = 7 * 86_400_000;

/**
 * What `localStorage` says of a tab's device.
 * @typedef {object} Entry
 * @property {string} device
 * @property {string | undefined} user
 * @property {string} kind Only a client with the same `url`, `app` and `topics` may take it over.
 * @property {string} owner The client that had it last.
 * @property {boolean} open False once that client has let go. A tab that crashed never says so.
 * @property {number} at When this was written.
 */

/**
 * A tab's hold on a device of its own. It takes the one that it had, else the latest closed tab's, else a new one. A
 * Web Lock for each device tells which are in use.
 */
export class Tab {
  device = "";
  #owner = randomName();
  /** Whether `localStorage` took its entry. */
  #isListed = false;
  /** @type {(() => void) | undefined} */
  #unlock;
  #settings;
  #user;
  #wish;

  /**
   * @param {Settings} settings
   * @param {string | undefined} user
   * @param {string} [wish] A name from `guess`, which the app has been given.
   */
  constructor(settings, user, wish) {
    this.#settings = settings;
    this.#user = user;
    this.#wish = wish;
  }

  /**
   * The device that a new client would take, as far as can be told without waiting for a lock.
   * @param {Settings} settings
   * @param {string | undefined} user If it is known yet.
   */
  static guess(settings, user) {
    const kind = kindOf(settings);
    /** @type {Entry[]} */
    const known = [readItem("sessionStorage", PREFIX + kind), ...entries().map(({ entry }) => entry)];
    return known.find((each) => each?.kind === kind && !each.open && each.user === (user ?? each.user))?.device ?? newName();
  }

  /** Whether no other client has had the device since, nor signed out of it. */
  get isOwner() {
    return !this.#isListed || this.#entryOf(this.device)?.owner === this.#owner;
  }

  /** Makes sure that it has a device. Answers false if another client has had the one that this tab was using. */
  async hold() {
    if (this.#unlock) return true;
    const kind = kindOf(this.#settings);
    // It is there only while no client has the device, since a duplicated tab gets a copy of this storage.
    /** @type {Entry | undefined} */
    const left = readItem("sessionStorage", PREFIX + kind);
    browserStorage("sessionStorage")?.removeItem(PREFIX + kind);
    if (this.device && !this.#isListed) return this.#take(this.device, undefined, true);

    const last = this.device ? { device: this.device, owner: this.#owner } : left?.user === this.#user ? left : undefined;
    if (last && (await this.#take(last.device, last.owner))) return true;
    const closed = entries().filter(({ entry }) => entry.kind === kind && entry.user === this.#user);
    for (const device of this.#wish ? [this.#wish] : closed.map(({ entry }) => entry.device)) {
      if (await this.#take(device)) return !last;
    }
    await this.#take(newName(), undefined, true);
    return !last;
  }

  /** Notes that the device is in use, also if the app has cleared the storage. */
  touch() {
    if (this.#unlock) this.#isListed = this.#list(true);
  }

  /** Leaves the device for this tab's next page, or for a new tab. */
  release = () => {
    if (!this.#unlock) return;
    if (this.isOwner) {
      this.#list(false);
      writeItem("sessionStorage", PREFIX + kindOf(this.#settings), this.#entry(false));
    }
    removeEventListener("pagehide", this.release);
    this.#unlock();
    this.#unlock = undefined;
  };

  /** Unlists all the user's tabs at this gateway and app, and gives their devices. */
  eraseAll() {
    this.release();
    browserStorage("sessionStorage")?.removeItem(PREFIX + kindOf(this.#settings));
    const own = entries().filter(({ key, entry }) => key === this.#keyOf(entry.device));
    for (const { key } of own) browserStorage("localStorage")?.removeItem(key);
    return own.map(({ entry }) => entry.device);
  }

  /** Unlists the closed tabs that are of no more use, and gives their `deviceKey`s. */
  async prune() {
    const old = entries().filter(({ entry }, place) => place >= KEPT_DEVICES || entry.at < Date.now() - KEPT_MS);
    if (old.length === 0) return [];
    const { held = [] } = (await navigator.locks?.query()) ?? {};
    const closed = old.filter(({ key }) => !held.some(({ name }) => name === key));
    for (const { key } of closed) browserStorage("localStorage")?.removeItem(key);
    return closed.map(({ key }) => key.slice(PREFIX.length));
  }

  /**
   * Answers whether it now has the device.
   * @param {string} device
   * @param {string} [lastOwner] If given, no one else may have had it since.
   * @param {boolean} [isSecret] No other tab knows the name.
   */
  async #take(device, lastOwner, isSecret = false) {
    const isUnused = () => lastOwner === undefined || this.#entryOf(device)?.owner === lastOwner;
    if (!isUnused()) return false;
    // Only secure origins have locks. Elsewhere the tab that writes its entry last has the device.
    const byEntry = !navigator.locks && !isSecret;
    if (byEntry && this.#entryOf(device)?.open) return false;
    const unlock = navigator.locks ? await lock(this.#keyOf(device), lastOwner !== undefined || isSecret) : () => {};
    if (!isSecret && !(unlock && isUnused())) {
      unlock?.();
      return false;
    }
    this.device = device;
    this.#wish = undefined;
    this.#unlock = unlock ?? (() => {});
    addEventListener("pagehide", this.release);
    this.touch();
    if (!byEntry) return true;
    await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
    if (this.isOwner) return true;
    this.release();
    return false;
  }

  /** @param {string} device */
  #keyOf(device) {
    return PREFIX + deviceKey(this.#settings, this.#user, device);
  }

  /**
   * @param {string} device
   * @returns {Entry | undefined}
   */
  #entryOf(device) {
    return readItem("localStorage", this.#keyOf(device));
  }

  /**
   * @param {boolean} open
   * @returns {Entry}
   */
  #entry(open) {
    return { device: this.device, user: this.#user, kind: kindOf(this.#settings), owner: this.#owner, open, at: Date.now() };
  }

  /** @param {boolean} open */
  #list(open) {
    return writeItem("localStorage", this.#keyOf(this.device), this.#entry(open));
  }
}

const newName = () => `tab-${randomName()}`;

/** @param {Settings} settings */
const kindOf = ({ url, app, topics }) => JSON.stringify([url, app, topics && [...topics].sort()]);

/**
 * Every tab's entry, the latest first.
 * @returns {{ key: string, entry: Entry }[]}
 */
function entries() {
  return Object.keys(browserStorage("localStorage") ?? {})
    .filter((key) => key.startsWith(PREFIX))
    .map((key) => ({ key, entry: readItem("localStorage", key) }))
    .filter(({ entry }) => typeof entry?.device === "string")
    .sort((a, b) => b.entry.at - a.entry.at);
}

/**
 * Gives the function that lets go of the lock, or nothing if another has it.
 * @param {string} name
 * @param {boolean} waits
 * @returns {Promise<(() => void) | undefined>}
 */
function lock(name, waits) {
  const options = waits ? { signal: AbortSignal.timeout(OWN_LOCK_WAIT_MS) } : { ifAvailable: true };
  return new Promise((resolve) => {
    const keep = () => new Promise((unlock) => resolve(() => unlock(undefined)));
    navigator.locks.request(name, options, (held) => (held ? keep() : resolve(undefined))).catch(() => resolve(undefined));
  });
}
