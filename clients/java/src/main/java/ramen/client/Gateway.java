package ramen.client;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import okhttp3.HttpUrl;
import okhttp3.Request;
import org.json.JSONObject;

/** The gateway's HTTP API as one device calls it: the URLs, and where the token goes. */
final class Gateway {
  private final Settings settings;
  private final Http http;

  Gateway(Settings settings, Http http) {
    this.settings = settings;
    this.http = http;
  }

  /** A stream that starts after the last message handled, which also acknowledges that one. */
  Route stream(Transport transport, Progress progress) {
    return new Route("GET", transport == Transport.SSE ? "receive" : "ws", null)
        .with("seq", progress.seq)
        .with("epoch", progress.epoch)
        .with("compress", 1)
        .with("platform", settings.platform)
        .with("version", settings.version)
        .with("locale", settings.locale);
  }

  /** Makes a request with the session's token, and after a 401 once more with a new one, if that can be had. */
  void request(Session session, Route route, Reply<JSONObject> reply) {
    boolean renewable = session.isRenewable();
    session.credentials((token, failure) -> {
      if (failure != null) {
        reply.done(null, failure);
        return;
      }
      send(session.progress, token, route, (answer, error) -> {
        if (error != null && error.getStatus() == 401 && renewable) {
          session.expire(token);
          request(session, route, reply);
        } else {
          reply.done(answer, error);
        }
      });
    });
  }

  void send(Progress progress, Token token, Route route, Reply<JSONObject> reply) {
    http.send(route, prepare(progress, token, route), reply);
  }

  Request.Builder prepare(Progress progress, Token token, Route route) {
    HttpUrl.Builder url = settings.url.newBuilder().addPathSegment("ramen").addPathSegment(route.path);
    List<String> query = new ArrayList<>(route.query);
    if (route.ofDevice) {
      Collections.addAll(query, "user", settings.user, "device", progress.identity.device, "app", settings.app,
          "ephemeral", settings.ephemeral ? "1" : null);
    }
    for (int i = 0; i < query.size(); i += 2) {
      if (query.get(i + 1) != null) {
        url.addQueryParameter(query.get(i), query.get(i + 1));
      }
    }
    Request.Builder request = new Request.Builder().url(url.build());
    return token.text.isEmpty() ? request : request.header("Authorization", "Bearer " + token.text);
  }
}
