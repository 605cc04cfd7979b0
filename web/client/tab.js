import { readItem, writeItem } from "./browser-storage.js";
import { randomName } from "./random.js";
import { allEntries, announceSignOut, isOf, keyOf, leftByThisTab, onSignOut, scopeOf, setLeftByThisTab, unlist } from "./tab-list.js";

/** @import { Settings } from "./options.js" */
/** @import { Entry } from "./tab-list.js" */

/** A page that is being reloaded may let go of its lock after the new page has asked for it. */
const OWN_LOCK_WAIT_MS = 1000;
/** Long enough for a write to `localStorage` to show in other tabs. */
const SETTLE_MS = 100;
const REFRESH_MS = 10_000;
/** The gateway's defaults: it keeps no more devices for a user, and none for longer. */
const KEPT_DEVICES = 32;
const KEPT_MS = 7 * 86_400_000;

/**
 * A tab's hold on a device of its own. It takes the one that it had, else the latest closed tab's, else a new one. A
 * Web Lock for each device tells which are in use.
 */
export class Tab {
  device = "";
  /** Whether the device was another tab's. */
  isInherited = false;
  #owner = randomName();
  /** Whether `localStorage` took its entry. */
  #isListed = false;
  /** @type {(() => void) | undefined} Present while it has the device. */
  #letGo;
  #settings;
  #whose;
  #topics;
  #onSignedOut;

  /**
   * @param {Settings} settings
   * @param {string | undefined} user
   * @param {() => void} onSignedOut Another client has signed the user out.
   */
  constructor(settings, user, onSignedOut) {
    this.#settings = settings;
    this.#whose = { scope: scopeOf(settings), user };
    this.#topics = settings.topics && JSON.stringify([...settings.topics].sort());
    this.#onSignedOut = onSignedOut;
  }

  /** The device that it would take, as far as can be told without waiting for a lock. */
  guess() {
    return (this.#left() ?? this.#others().find(({ open }) => !open))?.device ?? newName();
  }

  /** Whether no other client has had the device since, and its entry has not been erased. */
  get isOwner() {
    return !this.#isListed || this.#entryOf(this.device)?.owner === this.#owner;
  }

  /**
   * Makes sure that it has a device. Answers false if this tab had one, and cannot go on from where it was.
   * @param {string} [guess] It is kept to, unless that would leave a closed tab's mail behind.
   */
  async hold(guess) {
    if (this.#letGo) return true;
    const last = this.device ? this.#entry(false) : this.#left();
    setLeftByThisTab(leftByThisTab().filter(({ owner }) => owner !== last?.owner));
    if (this.device && !this.#isListed) return this.#take(this.device, { isUnlisted: true });
    if (last && !this.#entryOf(last.device)) {
      // The app has cleared the storage. The mail is still there, but not how far it had been handled.
      if (await this.#take(last.device, { waits: true })) return false;
    } else if (last && (await this.#take(last.device, { waits: true, lastOwner: last.owner }))) {
      return true;
    }
    const others = this.#others().map(({ device }) => device);
    for (const device of guess && others.includes(guess) ? [guess, ...others] : others) {
      this.isInherited = await this.#take(device);
      if (this.isInherited) return !last;
    }
    if (!guess || !(await this.#take(guess))) await this.#take(newName(), { isUnlisted: true });
    return !last;
  }

  /** Lists the device as in use, also if the app has cleared the storage. */
  list() {
    if (this.#letGo) this.#isListed = this.#write(true);
  }

  /** Notes that it is still in use, so that after a crash it counts as the latest to have closed. Answers `isOwner`. */
  refresh = () => {
    const { isOwner } = this;
    if (this.#letGo && this.#isListed && isOwner) this.#write(true);
    return isOwner;
  };

  /** Leaves the device for this tab's next page, or for a new tab. */
  release = () => {
    if (!this.#letGo) return;
    if (this.isOwner) this.#write(false);
    setLeftByThisTab([this.#entry(false), ...leftByThisTab()]);
    this.#letGo();
  };

  /** Unlists its own device. */
  erase() {
    this.release();
    unlist([{ key: this.#keyOf(this.device) }]);
  }

  /** Unlists all of the user's tabs, and stops those that are open. Gives their devices' names and `deviceKey`s. */
  signOutAll() {
    this.release();
    const entries = allEntries().filter((entry) => isOf(entry, this.#whose));
    announceSignOut(this.#whose);
    return { devices: entries.map(({ device }) => device), keys: unlist(entries) };
  }

  /** Unlists the closed tabs that are of no more use, and gives their `deviceKey`s. */
  async prune() {
    const old = allEntries().filter(({ at }, place) => place >= KEPT_DEVICES || !(at > Date.now() - KEPT_MS));
    if (old.length === 0) return [];
    const { held = [] } = (await navigator.locks?.query().catch(() => undefined)) ?? {};
    return unlist(old.filter(({ key }) => !held.some(({ name }) => name === key)));
  }

  /** What this tab had. If its page has several clients, their topics tell them apart. */
  #left() {
    const own = leftByThisTab().filter((entry) => isOf(entry, this.#whose));
    return own.find(({ topics }) => topics === this.#topics) ?? own.at(0);
  }

  /** A page with other topics would use up mail that it has no use for. */
  #others() {
    return allEntries().filter((entry) => isOf(entry, this.#whose) && entry.topics === this.#topics);
  }

  /**
   * Answers whether it now has the device.
   * @param {string} device
   * @param {object} [terms]
   * @param {boolean} [terms.waits] For the lock, which was this tab's.
   * @param {string} [terms.lastOwner] No one else may have had it since.
   * @param {boolean} [terms.isUnlisted] No other tab knows the name, so this cannot fail.
   */
  async #take(device, { waits = false, lastOwner, isUnlisted = false } = {}) {
    const isUnused = () => lastOwner === undefined || this.#entryOf(device)?.owner === lastOwner;
    // Only secure origins have locks. Elsewhere the tab that writes its entry last has the device.
    const byEntry = !navigator.locks && !isUnlisted;
    if (!isUnused() || (byEntry && this.#entryOf(device)?.open)) return false;
    const unlock = navigator.locks ? await lock(this.#keyOf(device), waits || isUnlisted) : () => {};
    if (!isUnlisted && !(unlock && isUnused())) {
      unlock?.();
      return false;
    }
    this.device = device;
    this.#keep(unlock);
    if (!byEntry) return true;
    await new Promise((resolve) => setTimeout(resolve, SETTLE_MS));
    if (this.isOwner) return true;
    this.#letGo?.();
    return false;
  }

  /** @param {(() => void) | undefined} unlock */
  #keep(unlock) {
    const timer = setInterval(this.refresh, REFRESH_MS);
    const stopListening = onSignOut((whose) => isOf(this.#whose, whose) && this.#onSignedOut());
    addEventListener("pagehide", this.release);
    this.#letGo = () => {
      this.#letGo = undefined;
      clearInterval(timer);
      stopListening();
      removeEventListener("pagehide", this.release);
      unlock?.();
    };
    this.list();
  }

  /** @param {string} device */
  #keyOf(device) {
    return keyOf(this.#settings, this.#whose.user, device);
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
    return { ...this.#whose, device: this.device, topics: this.#topics, owner: this.#owner, open, at: Date.now() };
  }

  /** @param {boolean} open */
  #write(open) {
    return writeItem("localStorage", this.#keyOf(this.device), this.#entry(open));
  }
}

const newName = () => `tab-${randomName()}`;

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
