package ramen.client;

import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.json.JSONException;
import org.json.JSONObject;

/**
 * All that the client knows of one mailbox. Another user gets another, whose messages these numbers must never
 * acknowledge, nor these ids hide.
 *
 * <p>It is stored as two records, so that the write after each message is small: the state with the latest ids, and
 * the ids before those.
 */
final class Progress {
  private static final int LATEST_IDS = 128;
  private static final int EARLIER_IDS = 2048;

  final Identity identity;
  final AppTopics topics;
  /** Failed attempts at handling, by id. */
  final Map<String, Integer> failures = new HashMap<>();
  /** The last number handled. */
  long seq;
  /** The epoch that the number belongs to. Empty until the gateway has named one. */
  String epoch = "";
  /** The last number that the gateway is known to have taken. An ack frame has no answer, so it does not count. */
  long confirmedSeq;

  private final RecentIds ids = new RecentIds();
  private final Records records;
  private final String stateKey;
  private final String idsKey;
  /** How many of the newest ids the record of earlier ones lacks. */
  private int latest;
  private boolean earlierAreStale;
  private boolean erased;

  /** Takes up what an earlier run saved. */
  Progress(Identity identity, List<String> topicsOption, Records records) {
    this.identity = identity;
    this.records = records;
    topics = new AppTopics(topicsOption);
    stateKey = "ramen:state:" + identity.key;
    idsKey = "ramen:ids:" + identity.key;
    boolean hasIds = records.read(idsKey, record -> ids.restore(record.getJSONArray("ids")));
    earlierAreStale = !hasIds;
    if (!records.read(stateKey, this::restore) || !hasIds) {
      // No device has this epoch, so the gateway answers with a gap.
      epoch = "lost";
    }
  }

  boolean hasHandled(String id) {
    return ids.has(id);
  }

  boolean hasHandledAny(RecentIds.Filter filter) {
    return ids.hasAny(filter);
  }

  void remember(String id, String topic) {
    ids.add(id, topic);
    latest++;
  }

  /** Lets some messages reach the handlers again. */
  void forget(RecentIds.Filter filter) {
    if (ids.forget(filter)) {
      earlierAreStale = true;
      save();
    }
  }

  void save() {
    if (erased || !records.areKept()) {
      return;
    }
    if (latest >= LATEST_IDS || earlierAreStale) {
      earlierAreStale = !records.write(idsKey, Collections.singletonMap("ids", ids.encodeNewest(EARLIER_IDS)));
      latest = earlierAreStale ? Math.min(latest, LATEST_IDS) : 0;
    }
    Map<String, String> record = new LinkedHashMap<>();
    record.put("seq", String.valueOf(seq));
    record.put("epoch", JSONObject.quote(epoch));
    topics.encode(record);
    record.put("ids", ids.encodeNewest(latest));
    records.write(stateKey, record);
  }

  /** Removes the records, and writes none from now on. Answers why one is left, or null. */
  RamenException erase() {
    erased = true;
    RamenException ofIds = records.remove(idsKey);
    RamenException ofState = records.remove(stateKey);
    return ofIds == null ? ofState : ofIds;
  }

  boolean isErased() {
    return erased;
  }

  private void restore(JSONObject record) throws JSONException {
    latest = ids.restore(record.getJSONArray("ids"));
    epoch = record.getString("epoch");
    seq = Math.max(0, record.getLong("seq"));
    topics.restore(record);
    // A topic that is new to the device brings its retained messages, which the app is to get even if it has before.
    earlierAreStale |= ids.forget(topics.gainedBy(topics.wanted));
  }
}
