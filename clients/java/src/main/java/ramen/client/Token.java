package ramen.client;

import okio.ByteString;
import org.json.JSONObject;

/** A credential, with what it claims if it is a JWT. Nothing is verified: that is the gateway's work. */
final class Token {
  /** For open mode. */
  static final Token NONE = new Token("");

  final String text;
  private final JSONObject claims;

  /** Refuses what a header cannot carry, since OkHttp's own refusal would quote it. */
  Token(String given) {
    text = given.trim();
    if (!text.matches("[ -~]*")) {
      throw new IllegalArgumentException("a token must be one line of printable ASCII");
    }
    String[] parts = text.split("\\.", -1);
    ByteString payload = parts.length == 3 ? ByteString.decodeBase64(parts[1]) : null;
    claims = payload == null ? new JSONObject() : Json.parseOrEmpty(payload.utf8());
  }

  /** Null if it has no such claim. */
  String claim(String name) {
    return Json.text(claims, name);
  }

  /** In Unix milliseconds, or 0 if it does not say. */
  long expiresAtMillis() {
    return (long) (1000 * claims.optDouble("exp", 0));
  }
}
