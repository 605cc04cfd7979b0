import assert from "node:assert/strict";
import { test } from "../e2e/support/scope.js";
import { serve } from "../e2e/support/serve.js";
import { apiKey, serveWithKeys, tokenFor } from "./support/access.js";
import { browserSuite, crossBrowserSuite, openPage } from "./support/browser.js";
import { button, composer, cutOff, follow, hasDraft, isIn, linkFor, listsRooms, openRoom, openTab, posted, reaches, say, sharedLink, shows, showsUnsent, tells, traces } from "./support/chat.js";
import { startProxy } from "./support/proxy.js";

async function paste(page, token) {
  await page.getByLabel("Link or token").fill(token);
  await page.keyboard.press("Enter");
}

const isAs = (page, user) => page.locator("#me").getByText(user).waitFor();

/** Alice with one message that cannot go out, and a draft. */
async function withUnsent() {
  const { gateway, client } = await serveWithKeys();
  const proxy = await startProxy(gateway);
  const page = await follow(linkFor(proxy.url, "alice"));
  const mend = cutOff(proxy, /\/message$/);
  await say(page, "private message");
  await composer(page).fill("private draft");
  return { client, url: proxy.url, page, mend };
}

crossBrowserSuite("signing in to the chat and out of it", () => {
  test("a token in the fragment names the user, and stays out of the address, the link and other tabs", async () => {
    const { gateway } = await serveWithKeys();
    const page = await follow(linkFor(gateway.url, "alice", { name: "앨리스" }));
    await say(page, "hello");
    await shows(page, ["hello"]);
    assert.equal(await page.locator(".mine .author").textContent(), "앨리스");
    assert.equal(page.url(), `${gateway.url}/?room=lobby`);
    assert.equal(await sharedLink(page), `${gateway.url}/?room=lobby`);
    const tab = await openTab(page, page.url());
    await tab.locator("#token:focus").waitFor();
    assert.doesNotMatch(await traces(tab), /eyJ/);
  });

  test("what is sent just as the token expires is kept, and goes out after signing in again", async () => {
    const { gateway, client } = await serveWithKeys();
    const page = await follow(linkFor(gateway.url, "alice"));
    // The gateway then answers as it would a moment after `exp`, however slow the machine is.
    const authorization = `Bearer ${tokenFor("alice", { topics: ["chat"], seconds: -1 })}`;
    await page.route("**/chat/**", (route) => route.continue({ headers: { ...route.request().headers(), authorization } }));
    await say(page, "just in time", "and this");
    await page.getByText("Will be sent when you sign in again.").first().waitFor();
    await composer(page).fill("half-writ");
    await page.reload();
    await tells(page, /Your sign-in has expired\. Get a new link.* What you wrote is kept/);
    await showsUnsent(page, ["just in time", "and this"]);

    await page.unrouteAll();
    await button(page, "Sign in again").click();
    await paste(page, tokenFor("alice", { topics: ["chat"] }));
    await posted(client, ["just in time", "and this"]);
    await hasDraft(page, "half-writ");
  });

  test("another person's link in the tab shows and posts nothing of the first one's", async () => {
    const { client, url, page, mend } = await withUnsent();
    await page.goto(linkFor(url, "bob"));
    await isAs(page, "bob");
    mend();
    await hasDraft(page, "");
    await composer(page).press("Control+z");
    await hasDraft(page, "");
    await say(page, "bob's");
    await shows(page, ["bob's"]);
    await showsUnsent(page, []);

    await page.goto(linkFor(url, "alice"));
    await hasDraft(page, "private draft");
    await shows(page, ["bob's", "private message"]);
    assert.deepEqual((await client.history("lobby")).map(({ username }) => username), ["bob", "alice"]);
  });

  test("Sign out asks about unsent text, and can keep it for that user alone", async () => {
    const { client, url, page, mend } = await withUnsent();
    await button(page, "Sign out").click();
    await page.getByText(/You have 1 unsent message and 1 draft in .lobby./).waitFor();
    await button(page, "Cancel").click();
    await hasDraft(page, "private draft");
    await button(page, "Sign out").click();
    await button(page, "Keep and sign out").click();

    await paste(page, `${tokenFor("alice", { topics: ["chat"] }).slice(0, -8)}AAAAAAAA`);
    await tells(page, "does not work");
    assert.doesNotMatch(await page.content(), /private/);
    mend();
    await paste(page, ` ${linkFor(url, "alice")} `);
    await hasDraft(page, "private draft");
    await posted(client, ["private message"]);
  });

  test("Sign out can discard it, and leaves no token in any field, storage, history entry or other tab", async () => {
    const { url, page } = await withUnsent();
    const tab = await openTab(page, linkFor(url, "alice"));
    await reaches(tab, "Connected");
    await page.goto(linkFor(url, "alice", { jti: "second" }));
    await hasDraft(page, "private draft");
    await openRoom(page, "other");
    await button(page, "Sign out").click();
    await button(page, "Discard and sign out").click();
    const assertClean = async (each) => {
      await each.locator("#token").waitFor();
      assert.doesNotMatch(await traces(each), /eyJ|private|alice/);
    };
    await assertClean(tab);
    await assertClean(page);
    for (let entry = 0; entry < 2; entry++) {
      await page.goBack();
      await assertClean(page);
    }
    await page.reload();
    await assertClean(page);
  });

  test("a room that the token does not cover says so, and Back returns to the first", async () => {
    const { gateway } = await serveWithKeys();
    const page = await follow(linkFor(gateway.url, "alice", { topics: ["chat/lobby"] }));
    for (const open of [() => page.goto(`${gateway.url}/?room=staff`), () => openRoom(page, "staff")]) {
      await open();
      await tells(page, "You do not have access to this room. Pick another");
      assert.ok(await composer(page).isHidden());
      await listsRooms(page, ["lobby", "staff"]);
      await page.goBack();
      await isIn(page, "lobby");
      await reaches(page, "Connected");
    }
    await say(page, "back");
    await shows(page, ["back"]);
  });

  test("a link that was cut off anywhere says so, and spares the tab's good token", async () => {
    const { gateway } = await serveWithKeys();
    const link = linkFor(gateway.url, "alice");
    const page = await follow(link);
    const fragment = link.indexOf("#");
    for (const end of [fragment + 4, fragment + 7, fragment + 20, fragment + 60, link.lastIndexOf(".") + 1, -5]) {
      await page.goto(link.slice(0, end));
      await tells(page, "It may have been cut off when it was copied");
      await page.getByRole("button", { name: /Go back as .alice/ }).click();
      await reaches(page, "Connected");
    }
  });
});

browserSuite("signing in to the chat, in Chromium alone", () => {
  test("a link with no room opens one that the token or a grant covers", async () => {
    const { gateway, client } = await serveWithKeys();
    await client.grants("PUT", "granted", "chat/crew");
    const page = await openPage("about:blank");
    const cases = [
      ["listed", ["news", "chat/a/b", "chat/kitchen"], "kitchen"],
      ["nested", [["chat", "cellar"]], "cellar"],
      ["spaced", "openid chat/garden news", "garden"],
      ["granted", undefined, "crew"],
      ["anywhere", ["chat"], "lobby"],
    ];
    for (const [user, topics, room] of cases) {
      await page.goto(linkFor(gateway.url, user, { topics }, ""));
      await isIn(page, room);
      await reaches(page, "Connected");
      assert.equal(page.url(), `${gateway.url}/?room=${room}`);
    }
  });

  test("a pasted link opens its own room, whatever was copied with it and whatever the form had", async () => {
    const { gateway } = await serveWithKeys();
    const page = await openPage("about:blank");
    for (const [user, before, after] of [["alice", "", ""], ["bob", "<", ">"], ["carol", "Your link: ", ". See you there"]]) {
      await page.goto(`${gateway.url}/?room=lobby#token=`);
      await paste(page, before + linkFor(gateway.url, user, {}, "?room=kitchen") + after);
      await isAs(page, user);
      await isIn(page, "kitchen");
    }
  });

  test("a token in the query works too, and leaves the address", async () => {
    const { gateway } = await serveWithKeys();
    const page = await openPage(`${gateway.url}/?room=lobby&token=${tokenFor("alice", { seconds: -1 })}`);
    await tells(page, "has expired");
    assert.equal(page.url(), `${gateway.url}/?room=lobby`);
    await page.goto(linkFor(gateway.url, "alice").replace("#", "&"));
    await reaches(page, "Connected");
  });

  test("going back from a link that does not work returns to the room that was open", async () => {
    const { gateway } = await serveWithKeys();
    const claims = { topics: ["chat/kitchen", "chat/cellar"] };
    const page = await follow(linkFor(gateway.url, "alice", claims, "?room=cellar"));
    await openRoom(page, "kitchen");
    for (const query of ["", "?room=staff"]) {
      await page.goto(linkFor(gateway.url, "alice", claims, query).slice(0, -5));
      await page.getByRole("button", { name: /Go back as .alice/ }).click();
      await isIn(page, "kitchen");
      await reaches(page, "Connected");
    }
  });

  test("a link that cannot work says why, and what to do", async () => {
    const { gateway, client } = await serveWithKeys(["--jwt-issuer", "us"]);
    await client.revoke("mallory");
    const page = await openPage("about:blank");
    const cases = [
      ["alice", { seconds: -1 }, "has expired. Get a new link"],
      ["alice", { nbf: Date.now() / 1000 + 300 }, "does not work yet"],
      ["alice", { iss: "them" }, "for another service"],
      ["mallory", {}, "Your access was withdrawn. Ask"],
      ["alice", { topics: [] }, "ask whoever runs this chat to let you in"],
    ];
    for (const [user, claims, words] of cases) {
      await page.goto(linkFor(gateway.url, user, { iss: "us", ...claims }, ""));
      await tells(page, words);
    }
  });

  test("an expiry during a visit is told, and leaves the composer to the user", async () => {
    const { gateway } = await serveWithKeys();
    const page = await follow(linkFor(gateway.url, "alice"));
    // Put straight in the tab, since on a slow machine it could expire before a sign-in was answered.
    await page.evaluate((token) => {
      const key = Object.keys(sessionStorage).find((each) => each.includes("member"));
      sessionStorage.setItem(key, JSON.stringify({ user: "alice", token }));
    }, tokenFor("alice", { topics: ["chat"], seconds: 2 }));
    await page.reload();
    await composer(page).fill("half-");
    await tells(page, "Your sign-in has expired");
    await page.keyboard.type("writ");
    await hasDraft(page, "half-writ");
  });

  test("a grant that is taken back holds messages until it is given again, and a revocation is told", async () => {
    const { gateway, client } = await serveWithKeys();
    await client.grants("PUT", "alice", "chat/lobby");
    const page = await follow(linkFor(gateway.url, "alice", { topics: [] }));
    await composer(page).fill("late");
    await client.grants("DELETE", "alice", "chat/lobby");
    await tells(page, "You do not have access to this room");
    await composer(page).press("Enter");
    await page.getByText("Will be sent if you are given access to this room.").waitFor();
    await client.grants("PUT", "alice", "chat/lobby");
    await button(page, "Try again").click();
    await shows(page, ["late"]);

    await client.revoke("alice");
    await tells(page, "Your access was withdrawn. Ask whoever runs this chat for a new link.");
  });

  test("a link that is opened while the chat cannot be reached waits for it, across a reload", async () => {
    const { gateway } = await serveWithKeys();
    const proxy = await startProxy(gateway);
    const mend = cutOff(proxy);
    const page = await openPage(linkFor(proxy.url, "alice"));
    await tells(page, "cannot be reached");
    await page.reload();
    await tells(page, "cannot be reached");
    mend();
    await reaches(page, "Connected");
  });

  test("the form takes a token as it is pasted, and an API key with a name", async () => {
    const { gateway, client } = await serveWithKeys();
    const page = await openPage(`${gateway.url}/`);
    await paste(page, "");
    await tells(page, "needs a personal link");
    await paste(page, `Bearer ${tokenFor("alice", { topics: ["chat"] }).replace(/.{60}/g, "$& ")}.`);
    await isAs(page, "alice");
    await button(page, "Sign out").click();
    await paste(page, apiKey);
    await tells(page, "Enter your name");
    await page.keyboard.type("carol\n");
    await say(page, "hello");
    await posted(client, ["hello"]);
    assert.equal((await client.history("lobby"))[0].username, "carol");
  });

  test("a page that the browser kept for Back is not signed in after a later one has signed out", async () => {
    const { gateway } = await serveWithKeys();
    const page = await follow(linkFor(gateway.url, "alice"));
    // The test's browser has no back/forward cache, so its events are played here.
    const turn = (type) => page.evaluate((type) => void dispatchEvent(new PageTransitionEvent(type, { persisted: true })), type);
    await composer(page).fill("half-writ");
    await turn("pagehide");
    await turn("pageshow");
    await hasDraft(page, "half-writ");
    await turn("pagehide");
    await page.evaluate(() => sessionStorage.clear());
    await turn("pageshow");
    await page.locator("#token:focus").waitFor();
  });

  test("names that cannot be used say why", async () => {
    const { gateway } = await serve();
    const page = await openPage(`${gateway.url}/`);
    for (const [name, words] of [[" ", "Enter your name"], ["x".repeat(300), "Try a shorter one"]]) {
      await page.getByLabel("Name").fill(name);
      await page.keyboard.press("Enter");
      await tells(page, words);
    }
    await page.getByLabel("Name").fill("alice");
    await page.keyboard.press("Enter");
    for (const [room, words] of [["a/b", "slash"], ["..", "just dots"], ["x".repeat(300), "too long"]]) {
      await openRoom(page, room);
      await tells(page, words);
    }
  });
});
