/** The buttons that change something: Withdraw, Revoke and Forget. */

import { forgetDevice, revoke, withdraw } from "./console-api.js";
import { confirmed } from "./console-dialog.js";
import { counted, listed, words } from "./console-format.js";
import { may, scopeNote } from "./console-key.js";
import { named, namedWithApp } from "./console-names.js";
import { box, hint } from "./console-parts.js";
import { element } from "./dom.js";

/** @import { Device, DeviceName, Recipient } from "./console-api.js" */
/** @import { Question } from "./console-dialog.js" */
/** @import { Words } from "./console-format.js" */
/** @import { Scope } from "./console-key.js" */

/** Has the event `done`, whose `detail` is the Words that tell what was done. */
export const actions = new EventTarget();

/**
 * @param {Scope} scope
 * @param {Question} question
 * @param {Words} report
 */
function actionButton(scope, question, report) {
  if (!may(scope)) return hint(scopeNote(scope, question.verb));
  const onclick = async () => (await confirmed(question)) && actions.dispatchEvent(new CustomEvent("done", { detail: report }));
  return element("button", { className: "small", type: "button", ariaHasPopup: "dialog", onclick }, question.verb);
}

/**
 * @param {string} id
 * @param {Recipient} recipient
 * @param {{ type?: string | null, app?: string | null, devices?: DeviceName[] }} [message] What is known of it.
 */
export function withdrawButton(id, recipient, { type, app, devices = [] } = {}) {
  const from = () => ("user" in recipient ? words`the user ${named(recipient.user)}` : words`the topic ${named(recipient.topic)}`);
  const mailboxes =
    "user" in recipient
      ? words`every mailbox of that user${app ? words` in the app ${named(app)}` : ""}`
      : "the topic, and the mailbox of every subscriber";
  const question = {
    title: words`Withdraw this message from ${from()}?`,
    effects: [
      words`${box("code", "", id)}${type ? words`, of the type ${named(type)}` : ""}`,
      words`It leaves ${mailboxes}${devices.length > 0 ? words`: ${listed(devices.map(namedWithApp))}` : ""}.`,
      words`A device that has already acknowledged it is not told.`,
    ],
    verb: "Withdraw",
    act: () => withdraw(id, recipient),
  };
  return actionButton("publish", question, words`Withdrew the message from ${from()}.`);
}

/**
 * @param {string} user
 * @param {Device[]} devices
 */
export function revokeButton(user, devices) {
  const question = {
    title: words`Revoke the user ${named(user)}, in every app?`,
    effects: [
      words`All of the user's streams and chat sockets end${devices.length > 0 ? words`, on ${listed(devices.map(namedWithApp))}` : ""}.`,
      words`Every token issued to the user until now is refused for good. A newer token lets them back in, and their devices, mail and grants stay.`,
    ],
    verb: "Revoke",
    act: () => revoke(user),
  };
  return actionButton("users", question, words`Revoked ${named(user)}: tokens issued until now are refused.`);
}

/**
 * @param {string} user
 * @param {Device} device
 */
export function forgetButton(user, device) {
  const target = () => words`the device ${namedWithApp(device)} of ${named(user)}`;
  const question = {
    title: words`Forget ${target()}?`,
    effects: [
      words`Its subscriptions are deleted, and so is its mailbox, which has ${counted(device.mailbox.pending.length, "message")}.`,
      words`Its connection ends. It may connect again, as a new device.`,
    ],
    verb: "Forget",
    act: () => forgetDevice(user, device.id),
  };
  return actionButton("users", question, words`Forgot ${target()}.`);
}
