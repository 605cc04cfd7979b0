// Requests that several parts make.

import { call } from "../../http.js";
import { pipeline } from "../../pipeline.js";
import { concurrency } from "./sizes.js";

/**
 * Sends `count` requests, as many at a time as ramen-load does.
 * @param {number} port
 * @param {number} count
 * @param {(index: number) => Buffer} requestOf
 */
export const sendAll = (port, count, requestOf) => pipeline(port, count, requestOf, { connections: concurrency });

/**
 * What an operator is told of a user's devices.
 * @param {number} port
 * @param {string} user
 * @returns {Promise<{id: string, pending: number}[]>}
 */
export const devicesOf = async (port, user) =>
  JSON.parse(await call(port, "GET", `/ramen/users/${user}/devices`)).devices;

/**
 * The messages in all of a user's mailboxes.
 * @param {number} port
 * @param {string} user
 */
export const pendingOf = async (port, user) =>
  (await devicesOf(port, user)).reduce((sum, { pending }) => sum + pending, 0);

/**
 * @param {number} port
 * @param {string} user
 * @param {number} expected
 */
export async function checkPending(port, user, expected) {
  const pending = await pendingOf(port, user);
  if (pending !== expected) throw new Error(`${user} has ${pending} messages pending, not ${expected}`);
}
