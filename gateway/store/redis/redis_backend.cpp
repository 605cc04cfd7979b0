#include "gateway/store/redis/redis_backend.hpp"

#include "core/store_errors.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/config/redis_url.hpp"
#include "gateway/store/redis/chat.hpp"
#include "gateway/store/redis/feeds.hpp"
#include "gateway/store/redis/health.hpp"
#include "gateway/store/redis/losses.hpp"
#include "gateway/store/redis/sweeper.hpp"
#include "gateway/store/redis/values.hpp"

namespace ramen {
namespace {

using redis::Command;
using redis::Reply;
using redis::Safety;

/// Passes on an error, or what `read` makes of the reply.
template <class T, class Read>
redis::OnReply reading(Done<T> done, Read read) {
  return [done = std::move(done), read](const Result<Reply>& reply) {
    done(reply ? Result<T>(read(*reply)) : Result<T>(reply.error()));
  };
}

class RedisStore final : public Store {
 public:
  RedisStore(const Settings& settings, const RedisLayout& layout, const redis::Server& server, RedisFindings& findings,
             RedisWrites& writes, std::size_t index, Loop& loop, RoomListener& rooms)
      : index_(index),
        context_(settings, layout, server, loop, writes, index == 0),
        wakes_(context_,
               {[this](auto serial, auto cause) { feeds_.wake(serial, cause); }, [this] { feeds_.wake_all(); }}),
        users_(context_, wakes_,
               [this](auto events, auto done) {
                 publisher_.publish(std::move(events), RedisPublisher::Origin::event, std::move(done));
               }),
        publisher_(context_, users_, wakes_),
        feeds_(context_, users_),
        chat_(context_, publisher_, rooms),
        sweeper_(context_, users_),
        health_(context_, wakes_, findings, index),
        stop_timer_(loop) {}

  void publish(std::vector<Publication> publications, Done<std::vector<MessageId>> done) override {
    if (health_.wrong_format()) return context_.refuse(std::move(done), *health_.wrong_format());
    const auto is_notice = [](const Publication& each) { return each.message->topic() == loss_topic; };
    if (std::ranges::none_of(publications, is_notice)) {
      return publisher_.publish(std::move(publications), RedisPublisher::Origin::request, std::move(done));
    }
    const Join told([this, publications, done = std::move(done)](const std::optional<Error>& error) {
      error ? done(*error) : publisher_.publish(publications, RedisPublisher::Origin::request, done);
    });
    for (const Publication& each : publications) {
      if (is_notice(each)) pass_on_loss(context_, users_, each.message, told);
    }
    told.finish();
  }

  std::unique_ptr<Feed> connect(const ConnectRequest& request, Receiver& receiver, Done<Opened> opened) override {
    return feeds_.connect(request, receiver, std::move(opened));
  }

  void ack(const Ack& ack, Done<std::size_t> done) override {
    users_.call(ack.key.user, users_.function("ack", ack.key.user).add(ack.key.id(), ack.seq, ack.epoch),
                reading(std::move(done), [seq = ack.seq](Reply reply) -> Result<std::size_t> {
                  if (reply.size() == 0) return wrong_epoch();
                  if (seq > reply[0].count()) return unknown_seq(seq, reply[0].count());
                  return reply[1].count();
                }));
  }

  void change_topics(const TopicChange& change, Done<TopicSet> done) override {
    using Kind = TopicChange::Kind;
    const std::string& user = change.key.user;
    const std::string token = context_.make_token();
    Command command = users_.function("change_topics", user);
    command.add(change.key.id(), change.key.name.device, change.key.name.app, change.ephemeral ? "1" : "0",
                std::array{"read", "add", "remove"}[static_cast<std::size_t>(change.kind)], change.topic, token);
    const auto on_reply = reading(std::move(done), [this, kind = change.kind](Reply list) -> Result<TopicSet> {
      const Limits& limits = context_.settings.limits;
      if (kind == Kind::add && list.size() > limits.subscriptions) return too_many_subscriptions(list.size(), limits);
      return redis_values::read_topics(list);
    });
    const Safety safety = change.kind == Kind::read ? Safety::primary : Safety::replica;
    const Join indexed([this, user, command = std::move(command), on_reply, safety](const std::optional<Error>& error) {
      error ? on_reply(*error) : users_.call(user, command, on_reply, safety);
    });
    if (change.kind == Kind::add) users_.index(user, change.topic, token, indexed);
    indexed.finish();
  }

  void report(const std::string& user, const std::string& device_id, Done<UserReport> done) override {
    users_.call(user, users_.function("report", user).add(device_id),
                [this, done = std::move(done)](const Result<Reply>& reply) {
                  reply ? finish_report(*reply, done) : done(reply.error());
                });
  }

  void forget(const std::string& user, const std::string& device_id, Done<bool> done) override {
    users_.call(user, users_.function("forget", user).add(device_id), reading(std::move(done), is_one),
                Safety::replica);
  }

  void post(ChatPost post, Done<ChatMessage> done) override {
    if (health_.wrong_format()) return context_.refuse(std::move(done), *health_.wrong_format());
    chat_.post(std::move(post), std::move(done));
  }

  void history(HistoryQuery query, Done<HistoryPage> done) override { chat_.history(query, std::move(done)); }
  void watch_room(const std::string& room, bool watched) override { chat_.watch(room, watched); }

  void claim_lease(const std::string& lease, Done<bool> done) override {
    leases_.insert(lease);
    context_.call("claim_duty", context_.layout.lease(lease), reading(std::move(done), is_one), context_.loop_id,
                  "4000");
  }

  void tick() override {
    if (stopping_) return;
    const Instant now = instant_now();
    context_.channels.tick(now);
    wakes_.tick();
    context_.memory.tick(now);
    health_.tick(now);
    feeds_.tick();
    chat_.tick(now);
    if (index_ == 0 && !health_.wrong_format()) sweeper_.tick(now);
  }

  /// Waits a little for the devices' disconnections, and their events.
  void stop(std::function<void()> stopped) override {
    stopping_ = true;
    for (const auto& lease : leases_)
      context_.call("claim_duty", context_.layout.lease(lease), {}, context_.loop_id, "0");
    const std::string key = context_.layout.loop(context_.loop_id);
    context_.client.call(key, Command("DEL", key), {});
    wait_until_idle(instant_now() + std::chrono::seconds(2), std::move(stopped));
  }

  TextMap<std::size_t> take_expired() override { return std::exchange(context_.expired_in_queues, {}); }

  void add_stats(StoreStats& stats) override {
    stats.mailboxes += context_.stats.mailboxes;
    stats.published += context_.stats.published;
    stats.commit_time += context_.stats.commit_time;
  }

 private:
  static bool is_one(Reply reply) { return reply.integer() == 1; }

  /// A device is online only if the loop that holds it still lives.
  void finish_report(Reply reply, const Done<UserReport>& done) {
    const auto report = std::make_shared<UserReport>(UserReport{reply[0].count(), {}});
    const Join join(
        [report, done](const std::optional<Error>& error) { done(error ? Result<UserReport>(*error) : *report); });
    for (const Reply fields : reply[1]) {
      report->devices.push_back(redis_values::read_device(fields));
      const auto holder = redis_values::holder_in(fields);
      if (holder.empty()) continue;
      const std::string key = context_.layout.loop(holder.substr(0, RedisContext::token_bytes));
      join.add();
      context_.client.call(key, Command("EXISTS", key),
                           [report, join, index = report->devices.size() - 1](const Result<Reply>& exists) {
                             UserReport::Device& device = report->devices[index];
                             device.online = exists && is_one(*exists);
                             if (device.online) device.profile.last_seen = time_now();
                             join.finish(exists);
                           });
    }
    join.finish();
  }

  void wait_until_idle(Instant deadline, std::function<void()> stopped) {
    stop_timer_.start(std::chrono::milliseconds(10), [this, deadline, stopped = std::move(stopped)] {
      const bool was_idle = std::exchange(idle_, context_.client.is_idle());
      (was_idle && idle_) || instant_now() >= deadline ? stopped() : wait_until_idle(deadline, stopped);
    });
  }

  std::size_t index_;
  RedisContext context_;
  Wakes wakes_;
  UserCalls users_;
  RedisPublisher publisher_;
  RedisFeeds feeds_;
  RedisChat chat_;
  Sweeper sweeper_;
  RedisHealth health_;
  std::set<std::string> leases_;
  Timer stop_timer_;
  bool stopping_ = false;
  bool idle_ = false;
};

class RedisBackend final : public StoreBackend {
 public:
  explicit RedisBackend(const Settings& settings)
      : settings_(settings),
        layout_(settings),
        server_(parse_redis_url(settings.store, settings)),
        findings_(settings.threads) {
    server_.library = layout_.library();
    server_.is_store = true;
  }

  std::unique_ptr<Store> attach(std::size_t index, Loop& loop, RoomListener& rooms) override {
    return std::make_unique<RedisStore>(settings_, layout_, server_, findings_, writes_, index, loop, rooms);
  }

  std::optional<Error> health_error() const override { return findings_.health_error(); }
  std::string identity() const override { return findings_.identity(); }
  bool close() override { return true; }

 private:
  const Settings& settings_;
  RedisLayout layout_;
  redis::Server server_;
  RedisFindings findings_;
  RedisWrites writes_;
};

}  // namespace

std::unique_ptr<StoreBackend> open_redis_backend(const Settings& settings) {
  return std::make_unique<RedisBackend>(settings);
}

}  // namespace ramen
