#include "gateway/store/shared/shared_store.hpp"

#include "core/notes.hpp"
#include "core/shared/retained_replay.hpp"
#include "gateway/store/shared/log_io.hpp"
#include "gateway/store/stale_presence.hpp"

namespace ramen::shared {
namespace {

/// Passes on an error, or one member of the answer.
template <class T>
Done<Answer> giving(T Answer::* member, Done<T> done) {
  return [member, done = std::move(done)](Result<Answer> answer) {
    done(answer ? Result<T>(std::move((*answer).*member)) : answer.error());
  };
}

}  // namespace

SharedStore::SharedStore(const Limits& limits, Quotas& quotas, Revocations& revocations, const Options& options,
                         Storage& storage, Host host)
    : context_(limits, quotas, options, storage, std::move(host)),
      logs_(context_, {[this](const auto& log, auto entries) { holder_.on_entries(log, entries); },
                       [this](const auto& log, Position born) { holder_.on_reborn(log, born); },
                       [this](const auto& log, const auto& saved) { holder_.on_missed(log, saved); }}),
      publisher_(context_, [this](const auto& log, auto done) { sweeper_.tidy(log, [done](const auto&) { done(); }); }),
      events_(context_, publisher_),
      messenger_(context_, [this](const Request& request, auto done) { holder_.serve(request, std::move(done)); }),
      holder_(context_, logs_, events_,
              [this](const auto& user) { sweeper_.tidy(user_log(user), [](const auto&) {}); }),
      sweeper_(context_, messenger_,
               [this](Request request, auto done) { sweep(std::move(request), std::move(done)); }),
      revocations_(context_, sweeper_, revocations) {
  storage.set_listener(*this);
}

/// Any gateway can tell of a topic's withdrawal by the time that it is answered.
void SharedStore::publish(std::vector<Publication> publications, LogPublisher::Origin origin,
                          Done<std::vector<MessageId>> done) {
  if (!are_notes(publications)) return publisher_.publish(std::move(publications), origin, std::move(done));
  publisher_.publish(
      std::move(publications), LogPublisher::Origin::note,
      [this, done = std::move(done)](const auto& ids) { context_.fates.flush([done, ids] { done(ids); }); });
}

void SharedStore::read_retained(const RetainedQuery& query, Done<Retained> done) {
  const std::string log = topic_log(query.topic);
  read_log(context_, log, 0, 0, [this, log, query, done = std::move(done)](const Result<Snapshot>& read) {
    if (!read) return done(read.error());
    const Time now = context_.host.now();
    Retained page = retained_for(replay_retained(query.topic, read->summary.state, read->entries, context_.limits, now),
                                 query, context_.limits, now);
    if (page.messages.empty()) return done(std::move(page));
    std::vector<Position> positions;
    positions.reserve(page.messages.size());
    for (const auto& message : page.messages) positions.push_back(message->position);
    read_entries(context_, log, std::move(positions), [page, done](const Result<Entries>& whole) mutable {
      if (whole) add_payloads(page, *whole);
      done(whole ? Result(std::move(page)) : whole.error());
    });
  });
}

void SharedStore::visit(Request request, std::optional<Connecting> connecting, Done<Answer> done) {
  const auto place = visits_.emplace(visits_.end());
  auto finish = [this, place, done = std::move(done)](Result<Answer> answer) {
    context_.host.post([this, place] { visits_.erase(place); });
    log::contain([&] { done(std::move(answer)); });
  };
  place
      ->emplace(VisitParts{context_, logs_, events_, messenger_, holder_}, std::move(request), std::move(connecting),
                std::move(finish))
      .start();
}

std::unique_ptr<Feed> SharedStore::connect(const ConnectRequest& request, Receiver& receiver, Done<Opened> opened) {
  auto feed = std::make_unique<DeviceFeed>(holder_, receiver);
  Request asked{Request::Kind::connect, request.key, request.key.id()};
  asked.change.ephemeral = request.ephemeral;
  visit(std::move(asked),
        Connecting{request, feed.get(), feed->attachment.handle(), feed->attachment.guard(std::move(opened))},
        [](const auto&) {});
  return feed;
}

void SharedStore::ack(const Ack& ack, Done<std::size_t> done) {
  if (holder_.find(ack.key)) return events_.ack(ack, done);
  visit({Request::Kind::ack, ack.key, ack.key.id(), {}, ack.seq, ack.epoch}, {},
        giving(&Answer::pending, std::move(done)));
}

void SharedStore::change_topics(const TopicChange& change, Done<DeviceTopics> done) {
  Request request{Request::Kind::change_topics, change.key, change.key.id(), {}, 0, {}, change};
  const Done<Answer> finish = giving(&Answer::topics, std::move(done));
  const HeldDevice* held = holder_.find(change.key);
  if (!held) return visit(std::move(request), {}, finish);
  request.lease = held->lease;
  const auto on_answer = [this, request, finish](Result<Answer> answer) {
    HeldDevice* still = holder_.find(request.key);
    context_.finish_request(request.key.user, still ? std::exchange(still->changed_bytes, 0) : 0);
    answer && !answer->has_device ? visit(request, {}, finish) : finish(std::move(answer));
  };
  if (!context_.requests.add(change.key.user, [this, request, on_answer] { holder_.serve(request, on_answer); }))
    context_.answer_soon(finish, too_busy());
}

void SharedStore::report(const std::string& user, const std::string& device_id, Done<UserReport> done) {
  visit({Request::Kind::report, {user, {}}, device_id}, {}, giving(&Answer::report, std::move(done)));
}

void SharedStore::forget(const std::string& user, const std::string& device_id, Done<bool> done) {
  visit({Request::Kind::forget, {user, {}}, device_id}, {}, giving(&Answer::has_device, std::move(done)));
}

void SharedStore::tick(bool sweeps) {
  constexpr std::size_t users_in_a_tick = 5000;
  context_.shard.sweep(context_.host.now(), users_in_a_tick);
  context_.run_delayed();
  logs_.tick();
  tell_stale_presence(context_.shard, context_.host.now());
  events_.tick();
  holder_.tick();
  context_.fates.flush();
  context_.recipients.flush();
  sweeper_.renew_lease();
  if (sweeps) sweeper_.tick();
}

void SharedStore::add_stats(StoreStats& stats) const {
  MailboxStats own = context_.shard.stats();
  own.devices = own.pending = 0;
  stats.mailboxes += own;
  stats.resident_bytes = context_.quotas.resident_bytes();
  publisher_.add_stats(stats);
}

}  // namespace ramen::shared
