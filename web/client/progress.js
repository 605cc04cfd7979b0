import { DeviceTopics } from "./device-topics.js";
import { RamenError } from "./error.js";
import { gained, HandledIds, replayed } from "./handled-ids.js";

/** @import { Settings } from "./options.js" */
/** @import { Tab } from "./tab.js" */

/** No device has this epoch, so connecting with it acknowledges nothing and brings a gap. */
const LOST_EPOCH = "lost";

/**
 * The two storage keys of a device's progress.
 * @param {string} deviceKey
 */
const keysOf = (deviceKey) => [`ramen:${deviceKey}`, `ramen-ids:${deviceKey}`];

/**
 * Tells a device from all others in a storage.
 * @param {Settings} settings
 * @param {string | undefined} user
 * @param {string} device
 */
export const deviceKey = ({ url, app }, user, device) => JSON.stringify([url, app ?? "default", user, device]);

/**
 * All that the client knows of one user's device, and its copy in the storage. Another user has another one, since
 * these numbers must never acknowledge their messages, nor these ids hide them.
 */
export class Progress {
  /** The last number handled. */
  seq = 0;
  /** The epoch that `seq` belongs to. Empty until the gateway has named one. */
  epoch = "";
  /** The last number that the gateway is known to have taken. An ack frame is not answered, so it does not count. */
  confirmedSeq = 0;
  /** @type {Map<string, number>} Failed attempts at handling, by message id. */
  failures = new Map();
  ids = new HandledIds();
  /** @type {RamenError | undefined} Present if the last erasing left something behind. */
  eraseError;
  /** @type {Promise<void>} */
  #writing = Promise.resolve();
  #isErased = false;
  /** @type {{ devices: string[], keys: string[] } | undefined} The user's tabs, as they were at the sign-out. */
  #signedOut;
  #hasFailed = false;
  #settings;
  #place;
  #report;

  /**
   * @param {Settings} settings
   * @param {string | undefined} user
   * @param {string | Tab} place The device's name, or the tab that picks one.
   * @param {(error: RamenError) => void} report
   */
  constructor(settings, user, place, report) {
    this.#settings = settings;
    this.#place = place;
    this.#report = report;
    this.user = user;
    this.topics = new DeviceTopics(settings.topics);
    /** Asked for on connecting, until the gateway has answered. */
    this.replay = settings.replay;
  }

  get device() {
    return typeof this.#place === "string" ? this.#place : this.#place.device;
  }

  /** The tab whose own device this is, if it is one's. */
  get tab() {
    return typeof this.#place === "string" ? undefined : this.#place;
  }

  /**
   * Goes on from what an earlier run, or a closed tab, has saved.
   * @param {string} [guess] What the app was told that the tab's device would be.
   */
  async load(guess) {
    const isWhole = (await this.tab?.hold(guess)) ?? true;
    try {
      await this.#read();
    } catch (cause) {
      this.#fail("read", cause);
      this.#lose();
    }
    if (!isWhole) this.#lose();
    if (this.replay) this.ids.forget(replayed("*", this.replay));
    for (const key of (await this.tab?.prune()) ?? []) void this.#remove(key);
  }

  /** Call it before using the device. A tab that has let go of its device may find that another has had it since. */
  async hold() {
    if (this.tab && !(await this.tab.hold())) this.#lose();
  }

  /** Never rejects. */
  save() {
    const { storage } = this.#settings;
    if (!storage) return this.#writing;
    return this.#inTurn(async () => {
      if (this.#isErased || this.tab?.refresh() === false) return;
      const [stateKey, idsKey] = keysOf(deviceKey(this.#settings, this.user, this.device));
      const { latest, older } = this.ids.takeUnsaved();
      const state = JSON.stringify({ seq: this.seq, epoch: this.epoch, topics: this.topics.saved, ids: latest });
      try {
        if (older) await storage.setItem(idsKey, JSON.stringify(older));
      } finally {
        // It is what prevents a loss, and may fit where the ids do not.
        await storage.setItem(stateKey, state);
      }
    });
  }

  /** Removes it from the storage, and saves it no more. */
  erase() {
    this.#isErased = true;
    this.tab?.erase();
    return this.#remove(deviceKey(this.#settings, this.user, this.device));
  }

  /** Erases it and those of the user's other tabs. Gives the names of all their devices, also when it is repeated. */
  async eraseAll() {
    const { devices, keys } = (this.#signedOut ??= this.tab?.signOutAll() ?? { devices: [], keys: [] });
    this.eraseError = undefined;
    await Promise.all([this.erase(), ...keys.map((key) => this.#remove(key))]);
    return [...new Set([this.device, ...devices])];
  }

  async #read() {
    const { storage, topics: option } = this.#settings;
    const keys = keysOf(deviceKey(this.#settings, this.user, this.device));
    const [state, older] = await Promise.all(keys.map(async (key) => (await storage?.getItem(key)) ?? undefined));
    if (state === undefined) return;
    const { seq, epoch, topics, ids } = JSON.parse(state);
    if (!Number.isSafeInteger(seq) || seq < 0 || typeof epoch !== "string") throw new TypeError("it is not the client's");
    // Another tab's topics last only as long as the device does. Asked for again, they would pile up for good.
    this.topics.restore(topics, option ? "remove" : this.tab?.isInherited ? "leave" : "keep");
    for (const [id, topic] of [...JSON.parse(older ?? "[]"), ...ids]) this.ids.add(id, topic);
    this.ids.forget(gained(this.topics.wanted, this.topics.lastHeld));
    this.seq = seq;
    this.epoch = epoch;
  }

  #lose() {
    this.seq = this.confirmedSeq = 0;
    this.epoch = LOST_EPOCH;
    this.ids.saveWhole();
  }

  /** @param {string} device Its key. */
  #remove(device) {
    return this.#inTurn(async () => {
      try {
        for (const key of keysOf(device)) await this.#settings.storage?.removeItem(key);
      } catch (cause) {
        this.eraseError = new RamenError("storage_failed", "the saved progress could not be erased", { cause });
      }
    });
  }

  /** @param {() => Promise<void>} write */
  #inTurn(write) {
    return (this.#writing = this.#writing.then(write).catch((cause) => this.#fail("written", cause)));
  }

  /**
   * @param {string} verb
   * @param {unknown} cause
   */
  #fail(verb, cause) {
    if (!this.#hasFailed) this.#report(new RamenError("storage_failed", `the saved progress could not be ${verb}`, { cause }));
    this.#hasFailed = true;
  }
}
