// The part of `SharedStore` that is about a user as a whole, or about one message: grants, erasing and fates.

#include <memory>

#include "core/shared/topic_replay.hpp"
#include "core/topic_changes.hpp"
#include "gateway/store/shared/shared_store.hpp"

namespace ramen::shared {

/// The user's log has them first. A device that is then left out, by a failure, follows when it next connects.
void SharedStore::change_grants(const GrantChange& change, Done<TopicSet> done) {
  Request request{Request::Kind::change_grants, {change.user, {}}};
  request.change = {request.key, change.kind, change.topic};
  visit(std::move(request), {}, [this, change, done = std::move(done)](const Result<Answer>& answer) {
    if (!answer) return done(answer.error());
    const Join join([done, topics = answer->topics.granted.topics](const std::optional<Error>& error) {
      done(error ? Result<TopicSet>(*error) : topics);
    });
    for (const DeviceName& device : answer->devices) {
      const TopicChange regrant = regrant_of(change, device);
      visit({Request::Kind::change_topics, regrant.key, regrant.key.id(), {}, 0, {}, regrant}, {}, join.step());
    }
    join.finish();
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
  Request request{Request::Kind::report, {query.user, {}}};
  request.query = query;
  visit(std::move(request), {}, [this, query, done = std::move(done)](const Result<Answer>& answer) {
    if (!answer) return done(answer.error());
    Fates fates(query, context_.host.now());
    const auto error = error_of([&] {
      fates.add(answer->report.fates);
      for (const auto& device : answer->report.devices) fates.add(device.fates);
    });
    error ? done(*error) : context_.fates.read(std::move(fates), done);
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
                 TopicReplay replay(context_.sharing.workspace(), name, is_internal);
                 replay.add_all(read->summary.state, read->entries, [](const Message&) { return false; }, now);
                 write_if_kept(replay.log(), query, now, *kept);
               }
               join.finish(read);
             });
  }
  join.add();
  context_.fates.flush([join] { join.finish(); });
  join.finish();
}

}  // namespace ramen::shared
