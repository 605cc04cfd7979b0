// The part of `SharedStore` that is about a user as a whole, or about one message: grants, erasing and fates.

#include <memory>

#include "core/shared/retained_replay.hpp"
#include "core/shared/topic_replay.hpp"
#include "core/topic_changes.hpp"
#include "gateway/store/shared/shared_store.hpp"

namespace ramen::shared {

/// The user's log has them first, and then the devices follow. Should this gateway die between, a sweep does the rest.
void SharedStore::change_grants(const GrantChange& change, Done<TopicSet> done) {
  Request request{Request::Kind::change_grants, {change.user, {}}};
  request.change = {request.key, change.kind, change.topic};
  if (change.kind == TopicChange::Kind::remove) {
    context_.storage.schedule_safely(
        fallback_agenda, {visit_on_agenda(context_.host.now() + std::chrono::milliseconds(500), change.user)},
        Safety::primary, [](const auto&) {});
  }
  visit(std::move(request), {}, [this, change, done = std::move(done)](const Result<Answer>& answer) {
    if (!answer) return done(answer.error());
    tell_followers(change, *answer, [done, topics = answer->topics.granted.topics](const Result<Nothing>& told) {
      done(told ? Result(topics) : told.error());
    });
  });
}

void SharedStore::sweep(Request request, Done<Answer> done) {
  const GrantChange none{request.key.user};
  visit(std::move(request), {}, [this, none, done = std::move(done)](Result<Answer> answer) {
    if (answer && !answer->followers.empty()) tell_followers(none, *answer, [](const auto&) {});
    done(std::move(answer));
  });
}

/// The holders are all asked at once. A visit may have to wait, so the other devices come afterwards.
void SharedStore::tell_followers(const GrantChange& change, const Answer& answer, const Done<Nothing>& done) {
  const auto left = std::make_shared<std::vector<DeviceName>>();
  const Join join([this, change, left, done](const std::optional<Error>& error) {
    error ? done(*error) : regrant_each(change, std::move(*left), done);
  });
  for (const auto& [device, lease] : answer.followers) {
    if (lease.empty()) {
      left->push_back(device);
      continue;
    }
    TopicChange regrant = regrant_of(change, device);
    regrant.grants = answer.topics.granted;
    join.add();
    messenger_.ask({Request::Kind::change_topics, regrant.key, regrant.key.id(), lease, 0, {}, regrant},
                   [name = device, left, join](const Result<Answer>& told) {
                     if (told && !told->has_device) left->push_back(name);
                     join.finish(told);
                   });
  }
  join.finish();
}

/// One at a time, so that the user's other requests get their turns.
void SharedStore::regrant_each(const GrantChange& change, std::vector<DeviceName> devices, const Done<Nothing>& done) {
  if (devices.empty()) return done(Nothing());
  const TopicChange regrant = regrant_of(change, devices.back());
  devices.pop_back();
  visit({Request::Kind::change_topics, regrant.key, regrant.key.id(), {}, 0, {}, regrant}, {},
        [this, change, rest = std::move(devices), done](const Result<Answer>& changed) {
          changed ? regrant_each(change, rest, done) : done(changed.error());
        });
}

void SharedStore::erase(const std::string& user, Done<Nothing> done) {
  visit({Request::Kind::erase, {user, {}}}, {}, [this, user, done = std::move(done)](const Result<Answer>& erased) {
    erased ? context_.fates.erase(user, done) : done(erased.error());
  });
}

/// The records are read last, so that a message which ends meanwhile is in one of the two.
void SharedStore::read_fates(const FateQuery& query, Done<Fates> done) {
  if (!query.topic.empty()) return read_topic_fates(query, true, done);
  if (query.is_brief) return find_message(query, done);
  Request request{Request::Kind::report, {query.user, {}}};
  request.query = query;
  visit(std::move(request), {}, [this, query, done = std::move(done)](const Result<Answer>& answer) {
    if (!answer) return done(answer.error());
    Fates fates(query, context_.host.now());
    const auto error = error_of([&] {
      fates.add(answer->report.fates);
      for (const auto& device : answer->report.devices) fates.add(device);
    });
    error ? done(*error) : context_.fates.read(std::move(fates), done);
  });
}

/// A gateway writes its part of the index at its next tick, so a message that is missing is looked for once more.
void SharedStore::find_recipients(const MessageId& id, Done<RecipientSearch> done) {
  context_.recipients.find(id, [this, id, done = std::move(done)](const Result<RecipientSearch>& found) {
    if (!found || !found->users.empty() || !found->topic.empty()) return done(found);
    context_.after(3 * tick_interval, [this, id, done] { context_.recipients.find(id, done); });
  });
}

/// A message leaves its user's log only with or after the record of its end. That may be with a device.
void SharedStore::find_message(const FateQuery& query, const Done<Fates>& done) {
  read_log(context_, user_log(query.user), 0, 0, [this, query, done](const Result<Snapshot>& read) {
    if (!read) return done(read.error());
    const Time now = context_.host.now();
    Fates fates(query, now);
    FateWriter found;
    for (const auto& entry : read->entries) {
      if (entry->id == query.id) found.add({query.user, now}, MessageState::waiting, *entry);
    }
    const auto error = error_of([&] {
      fates.add(found.frames());
      for (std::size_t i = 0; i < read->devices.size() && fates.messages().empty(); ++i)
        fates.add(decode_record(read->devices[i].record()).fates);
    });
    if (error) return done(*error);
    fates.messages().empty() ? context_.fates.read(std::move(fates), done) : done(std::move(fates));
  });
}

/// A gateway writes its topics' records at its next tick, so one that is missing is looked for once more.
void SharedStore::read_topic_fates(const FateQuery& query, bool may_wait, const Done<Fates>& done) {
  const auto kept = std::make_shared<FateWriter>();
  const Join join([this, query, may_wait, kept, done](const std::optional<Error>& error) {
    if (error) return done(*error);
    Fates fates(query, context_.host.now());
    fates.add(kept->frames());
    context_.fates.read(std::move(fates), [this, query, may_wait, done](Result<Fates> read) {
      if (!read || !read->messages().empty() || !may_wait) return done(std::move(read));
      context_.after(3 * tick_interval, [this, query, done] { read_topic_fates(query, false, done); });
    });
  });
  for (const auto topic : covering_topics(query.topic)) {
    join.add();
    read_log(context_, topic_log(topic), 0, 0,
             [this, query, name = std::string(topic), kept, join](const Result<Snapshot>& read) {
               const Time now = context_.host.now();
               for (const bool is_internal : {false, true}) {
                 if (!read || (is_internal && !read->head.has_internal_readers)) break;
                 if (read->head.readers == 0 && read->head.retains) break;
                 TopicReplay replay(context_.sharing.workspace(), name, is_internal);
                 replay.add_all(read->summary.state, read->entries, [](const Message&) { return false; }, now);
                 write_if_kept(replay.log(), query, now, *kept);
               }
               if (read && name == query.topic) {
                 const auto view = replay_retained(name, read->summary.state, read->entries, context_.limits, now);
                 for (const auto& message : view.messages) {
                   if (message->id == query.id && message->topic() == name)
                     write_if_retained(message.get(), query, now, *kept);
                 }
               }
               join.finish(read);
             });
  }
  join.add();
  context_.fates.flush([join] { join.finish(); });
  join.finish();
}

}  // namespace ramen::shared
