import { RamenError } from "./error.js";
import { tokenUser } from "./token.js";

/** @import { Gateway } from "./gateway.js" */
/** @import { Session } from "./session.js" */
/** @import { Sessions } from "./sessions.js" */

/**
 * Erases what a closed client has stored for the session's user, and has the gateway forget the devices.
 * @param {Sessions} sessions
 * @param {Session} session
 * @param {Gateway} gateway
 * @param {() => Promise<void>} acknowledge Without it, the user's next device would get what this one has handled.
 */
export async function signOut(sessions, session, gateway, acknowledge) {
  try {
    await sessions.signOut(session, async (progress, lastToken) => {
      const [devices] = await Promise.all([progress.eraseAll(), acknowledge()]);
      const forget = (/** @type {string | undefined} */ token) => Promise.all(devices.map((device) => gateway.forget(token, device)));
      await forget(lastToken).catch(async (cause) => {
        const token = cause.status === 401 && (await sessions.forRequest().askForToken());
        if (!token || tokenUser(token) !== progress.user) throw cause;
        await forget(token);
      });
      if (progress.eraseError) throw progress.eraseError;
    });
  } catch (cause) {
    throw RamenError.wrap(cause);
  }
}
