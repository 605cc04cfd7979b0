#include "gateway/store/redis/feeds.hpp"

#include <stdexcept>

#include "core/internal_users.hpp"
#include "core/store_errors.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/log.hpp"
#include "gateway/store/redis/values.hpp"

namespace ramen {
namespace {

using redis::Command;
using redis::Reply;

constexpr std::size_t batch_bytes = 32 * kib;

void add_topics(Command& command, const std::optional<TopicSet>& topics) {
  if (!topics) {
    command.add("-1");
    return;
  }
  command.add(topics->list().size());
  for (const auto& topic : topics->list()) command.add(topic);
}

}  // namespace

/// A connection's claim on its device. It outlives the connection while a call is under way.
class RedisFeeds::Holder : public std::enable_shared_from_this<Holder> {
 public:
  Holder(RedisFeeds& feeds, std::uint64_t serial, const DeviceKey& key, Receiver& receiver)
      : feeds_(feeds), serial_(serial), user_(key.user), device_id_(key.id()), receiver_(&receiver) {}

  void connect(const ConnectRequest& request, Done<Opened> opened) {
    const std::string token = feeds_.context_.make_token();
    Command command = function("connect");
    command.add(request.key.name.device, request.key.name.app, request.ephemeral ? "1" : "0",
                redis_values::encode_context(request.context), name(), request.seq, token);
    command.add(request.epoch.value_or(""), request.epoch ? feeds_.context_.make_token() : "");
    add_topics(command, request.topics);
    add_topics(command, request.allowed);

    const bool subscribes = request.topics && !request.topics->list().empty();
    const auto on_reply = [this, self = shared_from_this(), seq = request.seq,
                           opened = std::move(opened)](const Result<Reply>& reply) {
      calling_ = false;
      epoch_ = reply ? (*reply)[0].count() : 0;
      overtakes_ = reply && (*reply)[1].integer() == 1;
      if (!receiver_) return disconnect();
      if (epoch_ == 0) return opened(reply ? unknown_seq(seq, 0) : reply.error());
      opened(Opened{std::string((*reply)[2].text()), redis_values::read_topics((*reply)[3])});
      pull();
    };
    const Join indexed([this, subscribes, command = std::move(command), on_reply](const std::optional<Error>& error) {
      if (error || !receiver_) return on_reply(error ? Result<Reply>(*error) : Reply());
      feeds_.users_.call(user_, command, on_reply, subscribes ? redis::Safety::replica : redis::Safety::primary);
    });
    calling_ = true;
    if (subscribes) {
      for (const auto& topic : request.topics->list()) feeds_.users_.index(user_, topic, token, indexed);
    }
    indexed.finish();
  }

  std::optional<Delivery> take(Time now) {
    // Redis counts the batch as sent, so the gap for what has expired here takes such a message's number.
    Seq missed = 0;
    for (; next_ < batch_.size() && batch_[next_].has_expired(now); ++next_) {
      if (is_queue(user_)) ++feeds_.context_.expired_in_queues[user_];
      if (batch_[next_].message->has_default_ttl) missed = batch_[next_].seq;
    }
    if (missed != 0 && (!is_queue(user_) || is_relay_queue(user_))) return Delivery{missed, nullptr, Gap::expired};
    if (next_ < batch_.size()) {
      const Taken& taken = batch_[next_++];
      return Delivery{taken.seq, taken.message.get(), taken.gap};
    }
    std::vector<Taken>().swap(batch_);
    next_ = 0;
    pull();
    return std::nullopt;
  }

  void wake(Wakes::Cause cause) {
    may_have_more_ = true;
    must_check_ = must_check_ || cause == Wakes::Cause::ownership;
    pull();
  }

  /// The first is stored at once. Later ones go with the next take or renewal, and so cost no call.
  void set_round_trip(Duration time) {
    if (std::exchange(round_trip_, time) == Duration::zero()) wake(Wakes::Cause::ownership);
  }

  void close(CloseReason reason) {
    if (!receiver_) return;
    close_reason_ = reason;
    leave();
    if (!calling_) disconnect();
  }

 private:
  struct Taken {
    bool has_expired(Time now) const { return message && message->expires_at <= now; }

    Seq seq;
    Gap gap;
    std::shared_ptr<Message> message;
  };

  std::string name() const { return feeds_.context_.loop_id + std::to_string(serial_); }
  Command function(std::string_view which) const {
    return std::move(feeds_.users_.function(which, user_).add(device_id_));
  }

  Receiver* leave() {
    feeds_.holders_.erase(serial_);
    return std::exchange(receiver_, nullptr);
  }

  /// If this fails, the lease runs out.
  void disconnect() {
    feeds_.users_.call(user_, function("disconnect").add(name(), static_cast<std::uint64_t>(close_reason_)), {});
  }

  /// The mailbox is not as this connection left it, and a new connection sorts that out.
  void give_up() {
    close_reason_ = CloseReason::overloaded;
    disconnect();
    leave()->on_detached(close_reason_);
  }

  void pull() {
    const bool takes = may_have_more_ && batch_.empty();
    if (calling_ || !receiver_ || epoch_ == 0 || !(takes || must_check_)) return;
    calling_ = true;
    must_check_ = false;
    if (takes) may_have_more_ = false;
    Command command = function("take");
    command.add(name(), epoch_, handed_, takes ? batch_bytes : 0, static_cast<std::uint64_t>(round_trip_.count()));
    auto on_reply = [this, self = shared_from_this(), takes](const Result<Reply>& reply) {
      calling_ = false;
      if (!receiver_) return disconnect();
      if (!reply && overtakes_) return give_up();
      if (!reply) return feeds_.failed_.push_back(serial_);
      on_taken(*reply, takes);
    };
    feeds_.users_.call(user_, std::move(command), std::move(on_reply),
                       overtakes_ ? redis::Safety::replica : redis::Safety::primary);
  }

  void on_taken(Reply reply, bool asked_for_messages) {
    const auto state = reply[0].text();
    if (state == "lost") return give_up();
    if (state == "replaced") return leave()->on_detached(CloseReason::replaced);
    if (state == "revoked") return leave()->on_detached(CloseReason::revoked);
    may_have_more_ = may_have_more_ || (asked_for_messages && state == "more");
    if (state == "done") overtakes_ = false;
    const Time now = time_now();
    for (std::size_t i = 1; i < reply.size(); i += 4) {
      handed_ = reply[i].count();
      keep(static_cast<Gap>(reply[i + 1].count()), now + Duration(reply[i + 2].integer()), reply[i + 3].text());
    }
    if (reply.size() > 1) receiver_->on_ready(true);
    pull();
  }

  void keep(Gap gap, Time expires_at, std::string_view body) {
    try {
      batch_.push_back({handed_, gap, gap == Gap::none ? redis_values::message_in(body) : nullptr});
      if (gap == Gap::none) batch_.back().message->expires_at = expires_at;
    } catch (const std::runtime_error& error) {
      log::error("a message in Redis cannot be sent: {}", error.what());
      batch_.push_back({handed_, Gap::reset, nullptr});
    }
  }

  RedisFeeds& feeds_;
  std::uint64_t serial_;
  std::string user_;
  std::string device_id_;
  Receiver* receiver_;  ///< Null once it has ended.
  std::uint64_t epoch_ = 0;
  Seq handed_ = 0;
  Duration round_trip_{};
  std::vector<Taken> batch_;
  std::size_t next_ = 0;
  CloseReason close_reason_ = CloseReason::closed;
  bool calling_ = false;
  bool may_have_more_ = true;
  bool must_check_ = false;

  /// An old number is to be sent ahead of a lower one. If a failover lost that this voids the lower one, the client's
  /// next ack would remove a message that it never saw. New numbers need no such care: a lost one shows as a reset.
  bool overtakes_ = false;
};

class RedisFeeds::HeldFeed final : public Feed {
 public:
  explicit HeldFeed(std::shared_ptr<Holder> holder) : holder_(std::move(holder)) {}
  ~HeldFeed() override { holder_->close(CloseReason::closed); }

  std::optional<Delivery> take(Time now) override { return holder_->take(now); }
  void set_round_trip(Duration time) override { holder_->set_round_trip(time); }
  void close(CloseReason reason) override { holder_->close(reason); }

 private:
  std::shared_ptr<Holder> holder_;
};

std::unique_ptr<Feed> RedisFeeds::connect(const ConnectRequest& request, Receiver& receiver, Done<Opened> opened) {
  const auto holder = std::make_shared<Holder>(*this, ++last_serial_, request.key, receiver);
  holders_.emplace(last_serial_, holder);
  holder->connect(request, std::move(opened));
  return std::make_unique<HeldFeed>(holder);
}

void RedisFeeds::wake(std::uint64_t serial, Wakes::Cause cause) {
  if (const auto found = holders_.find(serial); found != holders_.end()) found->second->wake(cause);
}

void RedisFeeds::wake_all() {
  for (const auto& [serial, holder] : holders_) holder->wake(Wakes::Cause::ownership);
}

void RedisFeeds::tick() {
  if (const Instant now = instant_now(); now >= next_retry_) {
    next_retry_ = now + std::chrono::milliseconds(500);
    for (const auto serial : std::exchange(failed_, {})) wake(serial, Wakes::Cause::ownership);
  }
  const double ticks_in_a_round = context_.settings.redis_lease / 3.0 / tick_interval;
  renewals_owed_ += static_cast<double>(holders_.size()) / ticks_in_a_round;
  for (; renewals_owed_ >= 1 && !holders_.empty(); --renewals_owed_) {
    auto next = holders_.upper_bound(last_renewed_);
    if (next == holders_.end()) next = holders_.begin();
    last_renewed_ = next->first;
    next->second->wake(Wakes::Cause::ownership);
  }
}

}  // namespace ramen
