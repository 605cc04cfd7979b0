#include "gateway/redis/node.hpp"

#include "core/store_errors.hpp"
#include "gateway/base/log.hpp"
#include "gateway/redis/info.hpp"

namespace ramen::redis {

Node::Node(Loop& loop, const Server& server, const HostPort& where)
    : address(where),
      loop_(loop),
      plain_(std::make_unique<Link>(loop, server, where)),
      waited_(std::make_unique<Link>(loop, server, where)) {
  // `WAIT` speaks only for the writes of its own connection.
  waited_->on_dropped = [this](const Error&) {
    is_waiting_ = is_question_owed_ = has_replica_ = false;
    lagging_until_ = {};
    finish_confirming(store_unavailable("the connection to Redis ended before a replica had the write"));
  };
}

void Node::expect_confirming() {
  if (!std::exchange(is_question_owed_, true)) loop_.post(lifetime_.guard([this] { start_confirming(); }));
}

void Node::confirm(std::function<void(const std::optional<Error>&)> done) {
  unconfirmed_.push_back(std::move(done));
}

/// Answers come in order, so a question's covers all that have come before it.
void Node::start_confirming() {
  if (!is_question_owed_ || is_waiting_) return;
  has_replica_ ? wait_for_replica() : ask_for_replicas();
}

void Node::ask_for_replicas() {
  is_question_owed_ = false;
  waited_->send(Command("INFO", "replication"), [this](const Result<OwnedReply>& answer) {
    if (!answer) return;
    const Reply info(answer->get());
    if (info.is_error() || info_field(info.text(), "role") == "slave") {
      lagging_until_ = {};
      return finish_confirming(store_unavailable(info.is_error() ? info.text() : "Redis is no longer the primary"));
    }
    has_replica_ = info.text().find("state=online") != std::string_view::npos;
    if (!has_replica_) {
      lagging_until_ = {};
      return finish_confirming(std::nullopt);
    }
    if (!is_waiting_) wait_for_replica();
  });
}

void Node::wait_for_replica() {
  is_question_owed_ = false;
  is_waiting_ = true;
  waited_->send(Command("WAIT", "1", "1500"), [this](const Result<OwnedReply>& answer) {
    if (!answer) return;
    is_waiting_ = false;
    has_replica_ = Reply(answer->get()).integer() > 0;
    const bool is_confirmed = has_replica_;
    const Instant now = instant_now();
    lagging_until_ = is_confirmed || Reply(answer->get()).is_error() ? Instant() : now + std::chrono::seconds(3);
    if (is_lagging() && lag_warnings_.is_due(now))
      log::warn("no replica of Redis at {} confirms its writes, so what waits for one is refused", address.text());
    start_confirming();
    finish_confirming(is_confirmed ? std::nullopt
                                   : std::optional(store_unavailable("no Redis replica confirmed the write in time")));
  });
}

void Node::finish_confirming(const std::optional<Error>& error) {
  for (const auto& done : std::exchange(unconfirmed_, {})) log::contain([&] { done(error); });
}

void Node::drop(const Error& error) {
  plain_->drop(error);
  waited_->drop(error);
}

void Node::tick(Instant now) {
  plain_->tick(now);
  waited_->tick(now);
}

}  // namespace ramen::redis
