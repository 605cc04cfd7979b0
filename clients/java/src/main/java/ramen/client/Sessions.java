package ramen.client;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Begins and ends sessions, and decides from their tokens which user the client serves. */
final class Sessions {
  private final Settings settings;
  private final Loop loop;
  private final Events events;
  private final Records records;
  private final Owner owner;
  /** Those that the next close ends. */
  private final Set<Session> open = new LinkedHashSet<>();
  private Session running;
  /** Serves the calls that are made while the client is not running, for as long as they overlap. */
  private Session idle;
  private int idleCalls;
  /** The latest to have been given a token, or null if none has since the last connect, which may be another user's. */
  private Session last;
  private Progress progress;
  private boolean held;
  private volatile String device;

  Sessions(Settings settings, Loop loop, Events events, Owner owner) {
    this.settings = settings;
    this.loop = loop;
    this.events = events;
    this.owner = owner;
    records = new Records(settings.storage, events);
    device = new Identity(settings, settings.token).device;
  }

  /** The session that receives messages, or null. */
  Session running() {
    return running;
  }

  /** The latest user's progress, or null. It outlasts a close, so that the same user resumes. */
  Progress progress() {
    return progress;
  }

  /** Any thread may call this. */
  String device() {
    return device;
  }

  Session begin() {
    last = null;
    running = open();
    return running;
  }

  /** The session for a call of the app's. Give it back when the call has ended. */
  Session borrow() {
    if (running != null) {
      return running;
    }
    if (idle == null) {
      idle = open();
      idleCalls = 0;
    }
    idleCalls++;
    return idle;
  }

  void giveBack(Session session) {
    if (session == idle && --idleCalls == 0) {
      open.remove(idle);
      idle = null;
      session.close();
    }
  }

  /** Ends every session but one that is signing out. */
  void close() {
    final List<Session> ending = new ArrayList<>(open);
    open.clear();
    running = null;
    idle = null;
    for (Session session : ending) {
      session.close();
    }
  }

  /**
   * Whether the app may still be given this user's messages. It may not once they have signed out or another has
   * connected, nor while a new session waits for the token that says who it is.
   */
  boolean serves(Progress some) {
    return !some.isErased() && some == (running == null ? progress : running.progress);
  }

  /** Whether a new session has yet to get the token that says if it goes on with this progress. */
  boolean mayYetServe(Progress some) {
    return !some.isErased() && some == progress && running != null && running.progress == null;
  }

  /** The session to sign out with: the one with the last token, or else a new one, which no close ends. */
  Session forSignOut() {
    return last == null ? create() : last;
  }

  /** Stands in for a sign-out's session whose token was refused. It asks for a new one, of the same user. */
  Session successorOf(Session refused) {
    Session successor = create();
    successor.progress = refused.progress;
    return successor;
  }

  /** Sets whether new sessions wait. They do during a sign-out, which would delete the device beneath them. */
  void hold(boolean hold) {
    held = hold;
    if (!hold) {
      for (Session session : new ArrayList<>(open)) {
        session.release();
      }
    }
  }

  /**
   * Gives a session the progress of the user whom a token names, or answers why it cannot have that token. The user
   * may change only between a close and the next running session's first token.
   */
  RamenException admit(Session session, Token token) {
    Identity identity = new Identity(settings, token);
    Identity bound = boundIdentity(session);
    if (bound != null && identity.user != null && !identity.user.equals(bound.user)) {
      RamenException error = RamenException.userChanged();
      // Later, so that the call which needed the token fails with this error rather than with the close.
      loop.post(() -> {
        if (session == running) {
          owner.onUserChanged(error);
        }
      });
      return error;
    }
    if (bound == null) {
      session.progress = progressOf(identity);
    } else if (session.progress == null) {
      session.progress = running.progress;
    }
    if (session == running || running == null) {
      last = session;
    }
    return null;
  }

  /** Whom the session must serve, or null if it is free. */
  private Identity boundIdentity(Session session) {
    Progress bound = session.progress == null && running != null ? running.progress : session.progress;
    return bound == null || bound.identity.user == null ? null : bound.identity;
  }

  private Progress progressOf(Identity identity) {
    if (progress == null || progress.isErased() || !progress.identity.key.equals(identity.key)) {
      boolean replaces = progress != null && !progress.isErased();
      progress = new Progress(identity, settings.topics, records);
      device = identity.device;
      if (replaces) {
        owner.onAnotherMailbox();
      }
    }
    return progress;
  }

  private Session open() {
    Session session = create();
    if (held) {
      session.hold();
    }
    open.add(session);
    return session;
  }

  private Session create() {
    TokenProvider provider = settings.tokenProvider;
    return new Session(this, settings.token, provider == null ? null : new TokenSource(provider, loop, events));
  }

  /** What must follow a change of user. */
  interface Owner {
    /** The running session got another user's token, and must be closed. */
    void onUserChanged(RamenException error);

    /** The progress has been replaced by another's. */
    void onAnotherMailbox();
  }
}
