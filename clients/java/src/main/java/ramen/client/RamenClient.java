package ramen.client;

import java.io.Closeable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import okhttp3.HttpUrl;
import okhttp3.OkHttpClient;
import org.jetbrains.annotations.NotNull;
import org.jetbrains.annotations.Nullable;

/**
 * Receives one device's messages: in order, without repeats, and acknowledged only once handled. It also subscribes and
 * publishes.
 *
 * <p>Any thread may call any method, and none but {@link #close} blocks. Calls take effect in the order made, a moment
 * after they return.
 */
public final class RamenClient implements Closeable {
  private final Engine engine;

  private RamenClient(Settings settings) {
    engine = new Engine(settings);
  }

  /**
   * Starts on a client of the gateway at this URL, which may have a path prefix.
   *
   * @throws IllegalArgumentException unless it is an http or https URL
   */
  public static @NotNull Builder builder(@NotNull String url) {
    return new Builder(url);
  }

  /** Adds a handler of messages. Add it before connecting: a message that has no handler counts as handled. */
  public @NotNull Registration onMessage(@NotNull Handler<Message> handler) {
    return engine.events.messages.add(handler);
  }

  /** Adds a handler of gaps, which take their turn among the messages. */
  public @NotNull Registration onGap(@NotNull Handler<Gap> handler) {
    return engine.events.gaps.add(handler);
  }

  /** Adds a handler of withdrawals, which take their turn among the messages. */
  public @NotNull Registration onWithdrawn(@NotNull Handler<Withdrawal> handler) {
    return engine.events.withdrawals.add(handler);
  }

  /** Adds a listener to changes of state. */
  public @NotNull Registration onState(@NotNull StateListener listener) {
    return engine.events.states.add(listener);
  }

  /** Adds a listener to the errors that belong to no call. While there is none, they are logged. */
  public @NotNull Registration onError(@NotNull Listener<RamenException> listener) {
    return engine.events.errors.add(listener);
  }

  /** Adds a listener to changes of the device's subscriptions and the user's grants. */
  public @NotNull Registration onTopics(@NotNull Listener<Topics> listener) {
    return engine.events.topics.add(listener);
  }

  /**
   * Connects, and keeps connecting until disconnected or refused. After that it may be called again, and asks for a new
   * token: the same user resumes, and another starts afresh.
   */
  public void connect() {
    engine.loop.post(engine::connect);
  }

  /**
   * Stops, and fails unfinished calls with {@code closed}. A handler that is running is not waited for, so it may call
   * this; its message is acknowledged when it ends.
   *
   * @return done once the ack of what was handled has been answered or has failed; it never fails itself
   */
  public @NotNull Pending<@Nullable Void> disconnect() {
    Pending<Void> result = pending();
    engine.inbox.postStop(() -> engine.disconnect(result::complete));
    return result;
  }

  /**
   * Stops, erases the stored progress, and has the gateway delete the device. If the gateway could not be told or the
   * storage could not be erased, this fails and may be called again.
   */
  public @NotNull Pending<@Nullable Void> signOut() {
    Pending<Void> result = pending();
    engine.inbox.postStop(() -> engine.signOut(result::complete));
    return result;
  }

  /** Disconnects, and waits up to 2 s for the last ack. On Android's main thread, use {@link #disconnect}. */
  @Override
  public void close() {
    Pending<Void> disconnected = disconnect();
    if (engine.loop.isCurrent()) {
      return;
    }
    try {
      disconnected.get(Threads.LINGER_MILLIS, TimeUnit.MILLISECONDS);
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
    } catch (ExecutionException | TimeoutException unanswered) {
      // The next connection acknowledges too.
    }
  }

  /**
   * Adds a topic. While the client is reconnecting this waits.
   *
   * @return the device's own subscriptions
   */
  public @NotNull Pending<@NotNull List<@NotNull String>> subscribe(@NotNull String topic) {
    return subscribe(topic, null);
  }

  /**
   * Adds a topic, and has its retained messages sent again.
   *
   * @param replay {@code "start"} for all of them, a message's id for those after it, or null for no replay
   * @return the device's own subscriptions
   */
  public @NotNull Pending<@NotNull List<@NotNull String>> subscribe(@NotNull String topic, @Nullable String replay) {
    String name = TopicNames.normal(topic);
    return call(reply -> engine.subscriptions.subscribe(name, replay, reply));
  }

  /**
   * Removes a topic and those beneath it.
   *
   * @return the device's own subscriptions
   */
  public @NotNull Pending<@NotNull List<@NotNull String>> unsubscribe(@NotNull String topic) {
    String name = TopicNames.normal(topic);
    return call(reply -> engine.subscriptions.unsubscribe(name, reply));
  }

  /**
   * Publishes a message. Unless it is volatile, it goes after those before it, and is retried for up to 4 minutes.
   *
   * @return its id
   */
  public @NotNull Pending<@NotNull String> publish(@NotNull Publication publication) {
    Objects.requireNonNull(publication, "publication");
    return call(reply -> engine.publisher.publish(publication, reply));
  }

  /** Reads all the users who are on a topic. */
  public @NotNull Pending<@NotNull List<@NotNull String>> presence(@NotNull String topic) {
    String name = TopicNames.normal(topic);
    return call(reply -> engine.presence.list(name, reply));
  }

  /**
   * Tells the listener the sorted list of a topic's users once the client is connected, and again at each change. A
   * listener that falls behind is told only the latest list.
   */
  public @NotNull Registration watchPresence(
      @NotNull String topic, @NotNull Listener<List<@NotNull String>> listener) {
    String name = TopicNames.normal(topic);
    Watcher watcher = new Watcher(listener);
    engine.loop.post(() -> engine.presence.watch(name, watcher));
    return () -> {
      watcher.stop();
      engine.loop.post(() -> engine.presence.unwatch(name, watcher));
    };
  }

  /** Drops the stream and connects again at once, trying WebSocket first. In the background it connects nothing. */
  public void networkChanged() {
    engine.loop.post(engine::networkChanged);
  }

  /** Acknowledges what was handled, drops the stream, and rests until {@link #enterForeground}, closed or not. */
  public void enterBackground() {
    engine.inbox.postStop(engine::enterBackground);
  }

  /** Connects at once, if the client was in the background or waiting to try again. A closed one stays closed. */
  public void enterForeground() {
    engine.loop.post(engine::enterForeground);
  }

  /** The present state. */
  public @NotNull State getState() {
    return engine.connector.state();
  }

  /** The transport in use, or null unless the state is {@link State#OPEN}. */
  public @Nullable Transport getTransport() {
    return engine.connector.transport();
  }

  /** The device's name. One that a provider's token claims is known only once there is such a token. */
  public @NotNull String getDevice() {
    return engine.sessions.device();
  }

  /** The device's own subscriptions, as the gateway last gave them. */
  public @NotNull List<@NotNull String> getTopics() {
    return engine.holdings.held().getTopics();
  }

  /** The topics that are granted to the user, as the gateway last gave them. */
  public @NotNull List<@NotNull String> getGranted() {
    return engine.holdings.held().getGranted();
  }

  private <T> Pending<T> pending() {
    return new Pending<>(engine.loop, engine.events.lane);
  }

  private <T> Pending<T> call(Listener<Reply<T>> work) {
    Pending<T> result = pending();
    engine.loop.post(() -> work.accept(result::complete));
    return result;
  }

  /** The options of a client. It needs a user, a token or a token provider. */
  public static final class Builder {
    private final Settings settings = new Settings();

    private Builder(String url) {
      HttpUrl parsed = HttpUrl.parse(Objects.requireNonNull(url, "url"));
      if (parsed == null) {
        throw new IllegalArgumentException("url is \"" + url + "\"; it must be an http or https URL");
      }
      settings.url = parsed.newBuilder().query(null).fragment(null).addPathSegment("").build();
    }

    /** Names the user, in open mode or beside an API key. */
    public @NotNull Builder user(@NotNull String user) {
      settings.user = Objects.requireNonNull(user, "user");
      return this;
    }

    /** Gives a JWT or an API key that never changes, in place of any provider. */
    public @NotNull Builder token(@NotNull String token) {
      settings.token = new Token(Objects.requireNonNull(token, "token"));
      settings.tokenProvider = null;
      return this;
    }

    /** Gives the source of tokens, which is asked at each {@code connect()} and before a token expires. */
    public @NotNull Builder tokenProvider(@NotNull TokenProvider provider) {
      settings.tokenProvider = Objects.requireNonNull(provider, "provider");
      settings.token = Token.NONE;
      return this;
    }

    /** Names the device. By default it is the token's claim of that name, or {@code default}. */
    public @NotNull Builder device(@NotNull String device) {
      settings.device = Objects.requireNonNull(device, "device");
      return this;
    }

    /** Names the app, which with the user and the device picks the mailbox. */
    public @NotNull Builder app(@NotNull String app) {
      settings.app = Objects.requireNonNull(app, "app");
      return this;
    }

    /** Sets whether the gateway forgets the device soon after its connection ends. */
    public @NotNull Builder ephemeral(boolean ephemeral) {
      settings.ephemeral = ephemeral;
      return this;
    }

    /** Describes the device to the gateway's operators. */
    public @NotNull Builder context(@Nullable String platform, @Nullable String version, @Nullable String locale) {
      settings.platform = platform;
      settings.version = version;
      settings.locale = locale;
      return this;
    }

    /** Sets the app's topics. Without this, those in the storage go on being the app's. */
    public @NotNull Builder topics(@NotNull String @NotNull ... topics) {
      return topics(Arrays.asList(topics));
    }

    /** Sets the app's topics from a collection, which is copied. */
    public @NotNull Builder topics(@NotNull Collection<@NotNull String> topics) {
      List<String> names = new ArrayList<>();
      for (String topic : topics) {
        names.add(TopicNames.normal(topic));
      }
      settings.topics = names;
      return this;
    }

    /** Has the first connection send retained messages again: {@code "start"} for all, or an id for those after it. */
    public @NotNull Builder replay(@NotNull String replay) {
      settings.replay = Objects.requireNonNull(replay, "replay");
      return this;
    }

    /** Holds the client to one transport. By default it uses WebSocket, and falls back to SSE. */
    public @NotNull Builder transport(@NotNull Transport transport) {
      settings.transport = Objects.requireNonNull(transport, "transport");
      return this;
    }

    /** Sets the silence after which a link counts as dead. By default it is 7 s, or 3 s over a slower heartbeat. */
    public @NotNull Builder silenceMillis(long millis) {
      if (millis <= 0) {
        throw new IllegalArgumentException("silenceMillis must be more than 0");
      }
      settings.silenceMillis = millis;
      return this;
    }

    /** Sets the longest wait before an ack over SSE. By default it is 30 s. */
    public @NotNull Builder ackIntervalMillis(long millis) {
      if (millis < 0) {
        throw new IllegalArgumentException("ackIntervalMillis must not be negative");
      }
      settings.ackIntervalMillis = millis;
      return this;
    }

    /** Keeps the progress across restarts. By default it is only in memory. */
    public @NotNull Builder storage(@NotNull Storage storage) {
      settings.storage = Objects.requireNonNull(storage, "storage");
      return this;
    }

    /** Sets where handlers and listeners run. By default it is on one thread of the client's own. */
    public @NotNull Builder executor(@NotNull Executor executor) {
      settings.executor = Objects.requireNonNull(executor, "executor");
      return this;
    }

    /** Lends the client an OkHttp client's proxy, TLS settings and interceptors. That one is left as it is. */
    public @NotNull Builder httpClient(@NotNull OkHttpClient httpClient) {
      settings.httpClient = Objects.requireNonNull(httpClient, "httpClient");
      return this;
    }

    /**
     * Makes a client, which does nothing until it is called.
     *
     * @throws IllegalStateException if there is no user, token or token provider
     */
    public @NotNull RamenClient build() {
      boolean hasUser = settings.user != null && !settings.user.isEmpty();
      if (!hasUser && settings.token.text.isEmpty() && settings.tokenProvider == null) {
        throw new IllegalStateException("give a user, a token or a token provider");
      }
      return new RamenClient(settings.copy());
    }
  }
}
