import { makeToken, secondsFromNow } from "../../e2e/support/tokens.js";

/** A JWT that expires in `seconds`, or up to one second sooner. */
export function tokenFor(sub, { seconds = 3600, ...claims } = {}) {
  return makeToken({ sub, exp: secondsFromNow(seconds), ...claims });
}

/** A token function that follows `account.user`, at first alice, and a way to sign out and in again as another. */
export function makeAccount(claims) {
  const account = {
    user: "alice",
    token: () => tokenFor(account.user, claims),
    /** Connects without waiting for the close, and then waits for it. */
    async switchTo(user, app) {
      const closed = app.close();
      account.user = user;
      await Promise.all([closed, app.connect()]);
    },
  };
  return account;
}
