package ramen.client;

import java.util.ArrayList;
import java.util.List;

/** Has the gateway and the storage forget the device. Calls that overlap share one attempt. */
final class SignOut {
  private final Sessions sessions;
  private final Acknowledger acknowledger;
  private final Gateway gateway;
  private final LastDelivery lastDelivery;
  private final List<Reply<Void>> waiting = new ArrayList<>();
  /** Why the latest erasing left something, or null. */
  private RamenException notErased;

  SignOut(Sessions sessions, Acknowledger acknowledger, Gateway gateway, LastDelivery lastDelivery) {
    this.sessions = sessions;
    this.acknowledger = acknowledger;
    this.gateway = gateway;
    this.lastDelivery = lastDelivery;
  }

  /** The client must have been stopped. */
  void run(Reply<Void> reply) {
    waiting.add(reply);
    if (waiting.size() > 1) {
      return;
    }
    sessions.hold(true);
    attempt(sessions.forSignOut(), null);
  }

  /** The refusal is that of an earlier token, or null on the first attempt. */
  private void attempt(Session session, RamenException refusal) {
    session.credentials((token, error) -> {
      if (session.progress != null) {
        notErased = session.progress.erase();
      }
      if (error == null) {
        // Unless it is acknowledged, a message for the user is kept for their next device.
        lastDelivery.whenSettled(
            () -> acknowledger.confirm(session, (none, failure) -> delete(session, token, refusal == null)));
      } else {
        end(refusal == null ? error : refusal);
      }
    });
  }

  private void delete(Session session, Token token, boolean mayRenew) {
    gateway.send(session.progress, token, new Route("DELETE", "device", "deleted"), (answer, error) -> {
      if (error != null && error.getStatus() == 401 && mayRenew) {
        attempt(sessions.successorOf(session), error);
      } else {
        end(error == null ? notErased : error);
      }
    });
  }

  private void end(RamenException error) {
    List<Reply<Void>> replies = new ArrayList<>(waiting);
    waiting.clear();
    for (Reply<Void> reply : replies) {
      reply.done(null, error);
    }
    sessions.hold(false);
  }
}
