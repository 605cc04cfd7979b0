import { inPage } from "./page.js";

/** @import { Settings } from "./options.js" */

/** Twice a default mailbox, all of which may come again after a crash. */
const REMEMBERED_IDS = 8192;

/**
 * All that the client knows of one user's device. It is replaced whole for another user, whose messages these numbers
 * must never acknowledge, nor these ids hide.
 *
 * In a page it outlives a reload, in `sessionStorage`. It is there only while no client is using it, because a
 * duplicated tab gets a copy of that storage and must not take over the original's device.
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
  /** @type {Set<string>} */
  #ids = new Set();
  #key;

  /**
   * @param {string} key Tells apart the clients in one page.
   * @param {string} device
   * @param {string | undefined} user
   * @param {string[] | undefined} topics
   */
  constructor(key, device, user, topics) {
    this.#key = key;
    this.device = device;
    this.user = user;
    /** Stated on each connect, so that a gateway that lost its state learns them again. */
    this.topics = topics;
  }

  /**
   * What a client with the same settings saved before a reload, or else a fresh start.
   * @param {Settings} settings
   */
  static load({ url, user, device, app, topics }) {
    const key = `ramen:${JSON.stringify([url, user, device, app, topics])}`;
    const deviceName = device ?? (inPage ? `tab-${Math.random().toString(36).slice(2, 12)}` : "default");
    const progress = new Progress(key, deviceName, user, topics);
    progress.#restore();
    return progress;
  }

  /**
   * The same device's name, with nothing else of this user's.
   * @param {string | undefined} user
   * @param {string[] | undefined} topics
   */
  afresh(user, topics) {
    return new Progress(this.#key, this.device, user, topics);
  }

  /** Removes the saved copy, so that a tab duplicated from now on does not get it. */
  claim() {
    this.#withStorage((storage) => storage.removeItem(this.#key));
  }

  /** Leaves a copy for a reload. Call it only when the client stops using the device. */
  save() {
    const saved = { device: this.device, seq: this.seq, epoch: this.epoch, user: this.user, ids: [...this.#ids] };
    this.#withStorage((storage) => storage.setItem(this.#key, JSON.stringify(saved)));
  }

  /**
   * Whether the message is among those handled lately.
   * @param {string} id
   */
  has(id) {
    return this.#ids.has(id);
  }

  /** @param {string} id */
  remember(id) {
    this.#ids.add(id);
    if (this.#ids.size > REMEMBERED_IDS) this.#ids.delete(this.#ids.values().next().value ?? "");
  }

  #restore() {
    this.#withStorage((storage) => {
      const saved = JSON.parse(storage.getItem(this.#key) ?? "null");
      if (!saved) return;
      ({ device: this.device, seq: this.seq, epoch: this.epoch = "", user: this.user = this.user } = saved);
      this.#ids = new Set(saved.ids);
    });
    this.claim();
  }

  /** @param {(storage: Storage) => void} use */
  #withStorage(use) {
    try {
      if (inPage) use(sessionStorage);
    } catch {
      // Storage is denied in sandboxed frames and by some privacy settings. A reload then starts afresh.
    }
  }
}
