package ramen.client;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Future;

/** Calls the app's token provider off the loop, and gives up on a call that takes too long. */
final class TokenSource {
  private static final long FIRST_TIMEOUT_MILLIS = 10_000;
  private static final long LONGEST_TIMEOUT_MILLIS = 80_000;

  private final TokenProvider provider;
  private final Loop loop;
  private final Events events;
  private final Set<Question> open = new LinkedHashSet<>();
  private long timeoutMillis = FIRST_TIMEOUT_MILLIS;

  TokenSource(TokenProvider provider, Loop loop, Events events) {
    this.provider = provider;
    this.loop = loop;
    this.events = events;
  }

  /** A failure is reported to the app too. */
  void ask(Reply<Token> reply) {
    Question question = new Question(reply);
    open.add(question);
    question.start();
  }

  /** Fails the calls that are under way. */
  void close() {
    for (Question question : new ArrayList<>(open)) {
      question.settle(null, RamenException.closed());
    }
  }

  /** One call. Whatever it gives after its timeout or a close is ignored. */
  private final class Question {
    private final Reply<Token> reply;
    private final Alarm timeout = new Alarm(loop);
    private Future<?> call;

    Question(Reply<Token> reply) {
      this.reply = reply;
    }

    void start() {
      call = Threads.BLOCKING.submit(() -> {
        try {
          Token token = new Token(Objects.requireNonNull(provider.getToken(), "the token is null"));
          loop.post(() -> settle(token, null));
        } catch (Throwable failure) {
          loop.post(() -> fail("the token provider failed", failure));
        }
      });
      long allowed = timeoutMillis;
      timeout.setTimeout(allowed, () -> {
        // So that a provider which is merely slow gets through in the end.
        timeoutMillis = Math.min(2 * allowed, LONGEST_TIMEOUT_MILLIS);
        fail("the token provider did not answer within " + allowed + " ms", null);
      });
    }

    void settle(Token token, RamenException error) {
      if (open.remove(this)) {
        timeout.cancel();
        call.cancel(error != null);
        reply.done(token, error);
      }
    }

    private void fail(String message, Throwable cause) {
      if (open.contains(this)) {
        RamenException error = RamenException.temporary("token_failed", message, cause);
        events.report(error);
        settle(null, error);
      }
    }
  }
}
