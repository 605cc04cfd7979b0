package ramen.client;

import java.io.IOException;
import java.util.regex.Pattern;
import okhttp3.Response;
import org.json.JSONObject;

/** Reads HTTP answers, which may be the gateway's or a proxy's. It blocks, so it runs on OkHttp's threads. */
final class Answers {
  /** The code of a failure status that did not come from the gateway. */
  static final String FOREIGN = "http_error";

  private static final Pattern CODE = Pattern.compile("[a-z][a-z0-9_]*");
  private static final Pattern SECONDS = Pattern.compile("[0-9]{1,6}");
  private static final int MOST_ERROR_BYTES = 64 << 10;

  private Answers() {
  }

  /** The body's JSON object, or an empty one if it has none. */
  static JSONObject body(Response response, int mostBytes) throws IOException {
    return Json.parseOrEmpty(response.peekBody(mostBytes).string());
  }

  /**
   * The error in an answer that is not the one hoped for. Only the gateway's own refusal can be permanent, since a
   * proxy may give any status during a deploy.
   */
  static RamenException error(Response response) {
    int status = response.code();
    if (status < 300) {
      return RamenException.answered("network", "the answer is not the gateway's", status, false, 0);
    }
    String retryAfter = response.header("Retry-After", "");
    long retryMillis = SECONDS.matcher(retryAfter).matches() ? 1000 * Long.parseLong(retryAfter) : 0;
    JSONObject error = errorMember(response);
    String code = Json.text(error, "code");
    String message = Json.text(error, "message");
    if (code == null || message == null || !CODE.matcher(code).matches()) {
      return RamenException.answered(FOREIGN, "the answer was HTTP " + status, status, false, retryMillis);
    }
    return RamenException.answered(code, message, status, status < 500 && status != 408 && status != 429, retryMillis);
  }

  private static JSONObject errorMember(Response response) {
    try {
      JSONObject error = body(response, MOST_ERROR_BYTES).optJSONObject("error");
      return error == null ? new JSONObject() : error;
    } catch (IOException | RuntimeException unreadable) {
      return new JSONObject();
    }
  }
}
