package ramen.client;

/** Whose mailbox a token and the options lead to. */
final class Identity {
  /** Null if neither names one, which is the gateway's to refuse. */
  final String user;
  final String device;
  /** Tells it from every other mailbox in a storage. */
  final String key;

  Identity(Settings settings, Token token) {
    user = either(token.claim("sub"), settings.user);
    device = either(settings.device, either(token.claim("device"), "default"));
    key = settings.urlWithoutLogin().newBuilder()
        .addQueryParameter("user", user)
        .addQueryParameter("app", either(settings.app, either(token.claim("app"), "default")))
        .addQueryParameter("device", device)
        .toString();
  }

  private static String either(String first, String second) {
    return first == null ? second : first;
  }
}
