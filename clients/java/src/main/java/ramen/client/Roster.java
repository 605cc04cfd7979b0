package ramen.client;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.concurrent.Executor;

/** Who is on one watched topic: the last list that was read, with the changes since. */
final class Roster {
  final String topic;
  /** Where the gateway publishes the changes. */
  final String eventsTopic;
  final List<Watcher> watchers = new ArrayList<>();
  /** Whether a subscription or a read is under way. */
  boolean busy;
  /** Whether the list may have missed a change, and no read has begun since. */
  boolean stale = true;
  /** Whether the gateway refused it, so that it rests until the next connection or token. */
  boolean refused;
  /** Whether the app knows of a refusal that still stands. */
  boolean reported;

  private final Executor executor;
  private final Alarm telling;
  /** The last change of each user since the read began. */
  private final Map<String, Boolean> changesInRead = new HashMap<>();
  private boolean reading;
  /** Null until the first read. */
  private SortedSet<String> users;

  Roster(String topic, Executor executor, Loop loop) {
    this.topic = topic;
    this.executor = executor;
    telling = new Alarm(loop);
    eventsTopic = TopicNames.PRESENCE + topic;
  }

  void add(Watcher watcher) {
    watchers.add(watcher);
    if (users != null && !telling.isSet()) {
      watcher.tell(snapshot(), executor);
    }
  }

  /** For another user, who may not be allowed to see the list. */
  void forget() {
    telling.cancel();
    users = null;
    reported = false;
  }

  void beginRead() {
    stale = false;
    reading = true;
    changesInRead.clear();
  }

  /** The list is null if the read failed. */
  void endRead(List<String> list) {
    reading = false;
    if (list == null) {
      stale = true;
      return;
    }
    SortedSet<String> read = new TreeSet<>(list);
    for (Map.Entry<String, Boolean> change : changesInRead.entrySet()) {
      apply(read, change.getKey(), change.getValue());
    }
    if (!read.equals(users)) {
      users = read;
      tellAll();
    }
  }

  void change(String user, boolean online) {
    if (reading) {
      changesInRead.put(user, online);
    } else if (users != null && apply(users, user, online)) {
      tellAll();
    }
  }

  private static boolean apply(Set<String> set, String user, boolean online) {
    return online ? set.add(user) : set.remove(user);
  }

  private List<String> snapshot() {
    return Collections.unmodifiableList(new ArrayList<>(users));
  }

  /** Changes that come together are told together, since each telling copies the list. */
  private void tellAll() {
    if (!telling.isSet()) {
      telling.set(0, () -> {
        List<String> list = snapshot();
        for (Watcher watcher : watchers) {
          watcher.tell(list, executor);
        }
      });
    }
  }
}
