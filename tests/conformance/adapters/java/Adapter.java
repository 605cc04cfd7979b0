import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.json.JSONException;
import org.json.JSONObject;
import ramen.client.RamenClient;
import ramen.client.Registration;

/** Lets the conformance suite drive the Java client. docs/writing-a-client.md has the protocol. */
public final class Adapter {
  private static final Map<String, Consumer<RamenClient>> PLAIN_CALLS = Map.of(
      "connect", RamenClient::connect,
      "enterBackground", RamenClient::enterBackground,
      "enterForeground", RamenClient::enterForeground,
      "networkChanged", RamenClient::networkChanged);

  private final Suite suite = new Suite();
  private final Map<Integer, RamenClient> clients = new HashMap<>();
  /** The presence watchers, by the ref of the call that began each. */
  private final Map<Integer, Registration> watchers = new HashMap<>();
  /** Results are awaited here, since the client's executor may be held by a handler. */
  private final Executor waiters = Executors.newCachedThreadPool();

  private Adapter() {
  }

  /** Serves the suite until standard input ends. */
  public static void main(String[] arguments) throws IOException, JSONException {
    Adapter adapter = new Adapter();
    adapter.suite.tell(new Line().put("abilities", List.of("enterBackground", "networkChanged")));
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String text = input.readLine(); text != null; text = input.readLine()) {
      adapter.take(new JSONObject(text));
    }
    System.exit(0);
  }

  private void take(JSONObject line) {
    if (line.has("answer")) {
      suite.takeAnswer(line);
      return;
    }
    Line outcome = new Line().put("ref", line.optInt("ref"));
    try {
      Object result = call(line.optString("call"), clients.get(line.optInt("client")), line);
      if (result instanceof Future) {
        waiters.execute(() -> suite.tell(await((Future<?>) result, outcome)));
      } else {
        suite.tell(outcome.put("result", result));
      }
    } catch (RuntimeException error) {
      suite.tell(outcome.put("error", Json.of(error)));
    }
  }

  private static Line await(Future<?> result, Line outcome) {
    try {
      return outcome.put("result", result.get());
    } catch (ExecutionException error) {
      return outcome.put("error", Json.of(error.getCause()));
    } catch (InterruptedException error) {
      return outcome.put("error", Json.of(error));
    }
  }

  /** Makes the call, and gives its result, a future of that, or null. */
  private Object call(String name, RamenClient client, JSONObject line) {
    String topic = line.optString("topic");
    switch (name) {
      case "close":
        return client.disconnect();
      case "signOut":
        return client.signOut();
      case "status":
        return Json.statusOf(client);
      case "subscribe":
        return line.has("replay") ? client.subscribe(topic, line.optString("replay")) : client.subscribe(topic);
      case "unsubscribe":
        return client.unsubscribe(topic);
      case "publish":
        return client.publish(Json.toPublication(line.optJSONObject("message")));
      case "presence":
        return client.presence(topic);
      default:
        callWithoutResult(name, client, line);
        return null;
    }
  }

  private void callWithoutResult(String name, RamenClient client, JSONObject line) {
    int number = line.optInt("client");
    int ref = line.optInt("ref");
    switch (name) {
      case "create":
        clients.put(number, create(number, line.optJSONObject("options")));
        break;
      case "onMessage":
        client.onMessage(message ->
            suite.ask(event(number, "message").put("ref", ref).put("message", Json.of(message))));
        break;
      case "watchPresence":
        watchers.put(ref, client.watchPresence(line.optString("topic"), users ->
            suite.tell(event(number, "presence").put("ref", ref).put("users", users))));
        break;
      case "unwatchPresence":
        watchers.remove(line.optInt("watcher")).remove();
        break;
      default:
        PLAIN_CALLS.get(name).accept(client);
    }
  }

  private RamenClient create(int number, JSONObject options) {
    RamenClient.Builder builder = Json.toBuilder(options);
    if (options.optBoolean("tokenFunction")) {
      builder.tokenProvider(() -> suite.ask(event(number, "token")));
    }
    RamenClient client = builder.build();
    client.onGap(gap -> suite.ask(event(number, "gap").put("reason", gap.getReason())));
    client.onWithdrawn(withdrawal -> suite.ask(event(number, "withdrawn").put("id", withdrawal.getMessageId())));
    client.onState((state, cause) -> suite.tell(
        event(number, "state").put("state", Json.of(state)).put("cause", cause == null ? null : cause.getCode())));
    client.onError(error -> suite.tell(event(number, "error").put("error", Json.of(error))));
    client.onTopics(lists ->
        suite.tell(event(number, "topics").put("topics", lists.getTopics()).put("granted", lists.getGranted())));
    return client;
  }

  private static Line event(int client, String name) {
    return new Line().put("client", client).put("event", name);
  }
}
