package ramen.client;

import java.util.ArrayList;
import java.util.List;

/** One user's use of the client, until the next close. It gets and holds a token, which no later session uses. */
final class Session {
  /** Null until the first token has named the user. */
  Progress progress;

  private final Sessions sessions;
  private final Token fixedToken;
  /** Null if the token is fixed. */
  private final TokenSource source;
  private final List<Reply<Token>> waiting = new ArrayList<>();
  private Token token;
  private boolean valid;
  private boolean closed;
  private boolean held;

  Session(Sessions sessions, Token fixedToken, TokenSource source) {
    this.sessions = sessions;
    this.fixedToken = fixedToken;
    this.source = source;
  }

  /**
   * Gives the token, by which time the progress is known. Callers that overlap share one call of the provider. After
   * the close it gives the last token and asks for none, as someone else may have signed in.
   */
  void credentials(Reply<Token> reply) {
    if (valid || closed) {
      reply.done(token, token == null ? RamenException.closed() : null);
      return;
    }
    waiting.add(reply);
    if (waiting.size() == 1 && !held) {
      fetch();
    }
  }

  /** Asks the provider for a token of the same user, which is not used until it is adopted. */
  void askForToken(Reply<Token> reply) {
    source.ask((given, error) -> {
      RamenException failure = error == null ? sessions.admit(this, given) : error;
      reply.done(given, failure);
    });
  }

  void adopt(Token newer) {
    token = newer;
    valid = true;
  }

  boolean isClosed() {
    return closed;
  }

  /** Whether it holds a token that could be exchanged for a newer one. */
  boolean isRenewable() {
    return valid && source != null && !closed;
  }

  /** Stops using a token that was refused, unless it has been replaced already. */
  void expire(Token refused) {
    if (refused == token) {
      valid = false;
    }
  }

  /** Makes callers wait for their token until {@link #release}. */
  void hold() {
    held = true;
  }

  void release() {
    boolean wasHeld = held;
    held = false;
    if (wasHeld && !waiting.isEmpty()) {
      fetch();
    }
  }

  void close() {
    closed = true;
    if (source != null) {
      source.close();
    }
    answer(RamenException.closed());
  }

  private void fetch() {
    Reply<Token> take = (given, error) -> {
      if (error == null) {
        adopt(given);
      }
      answer(error);
    };
    if (source == null) {
      take.done(fixedToken, sessions.admit(this, fixedToken));
    } else {
      askForToken(take);
    }
  }

  private void answer(RamenException error) {
    List<Reply<Token>> replies = new ArrayList<>(waiting);
    waiting.clear();
    for (Reply<Token> reply : replies) {
      reply.done(token, error);
    }
  }
}
