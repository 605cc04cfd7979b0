package ramen.client;

import okhttp3.HttpUrl;

/** Explains a failure to connect while the gateway has never been heard from, when the URL is the likely cause. */
final class FirstContact {
  private final HttpUrl url;
  private final Events events;
  private boolean greeted;
  private boolean reported;

  FirstContact(HttpUrl url, Events events) {
    this.url = url.newBuilder().username("").password("").build();
    this.events = events;
  }

  void onHello() {
    greeted = true;
  }

  /** Reports the first failure that may pass. */
  void onFailure(RamenException cause) {
    boolean foreign = cause.is("network") || cause.is("silence") || cause.is(Answers.FOREIGN);
    if (greeted || reported || !foreign) {
      return;
    }
    reported = true;
    int status = cause.getStatus();
    events.report(status == 0 || status >= 500
        ? cause.explainedAs("unreachable", "no gateway answers at " + url + "; the client keeps trying")
        : cause.explainedAs("wrong_url", "what answers at " + url + " is not the gateway: HTTP " + status));
  }

  /** The error to close with after a refusal. */
  RamenException explain(RamenException refusal) {
    return refusal.is("not_found")
        ? refusal.explainedAs("wrong_url", "the gateway has no routes beneath " + url + "; check the URL's path")
        : refusal;
  }
}
