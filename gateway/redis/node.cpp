#include "gateway/redis/node.hpp"

#include "core/store_errors.hpp"

namespace ramen::redis {

Node::Node(Loop& loop, const Server& server, const HostPort& where)
    : address(where),
      plain_(std::make_unique<Link>(loop, server, where)),
      waited_(std::make_unique<Link>(loop, server, where)) {
  // `WAIT` speaks only for the writes of its own connection.
  waited_->on_dropped = [this] {
    confirming_ = unconfirmed_.size();
    finish_confirming(store_unavailable("the connection to Redis ended before a replica had the write"));
  };
}

void Node::confirm(std::function<void(const std::optional<Error>&)> done) {
  unconfirmed_.push_back(std::move(done));
  if (confirming_ == 0) start_confirming();
}

void Node::start_confirming() {
  confirming_ = unconfirmed_.size();
  if (confirming_ == 0) return;
  if (has_replica_) return wait_for_replica();
  waited_->send(Command("ROLE"), [this](const Result<OwnedReply>& answer) {
    if (!answer) return;
    const Reply role(answer->get());
    if (role[0].text() != "master") {
      return finish_confirming(store_unavailable(role.is_error() ? role.text() : "Redis is no longer the primary"));
    }
    has_replica_ = role[2].size() > 0;
    has_replica_ ? wait_for_replica() : finish_confirming(std::nullopt);
  });
}

void Node::wait_for_replica() {
  waited_->send(Command("WAIT", "1", "1500"), [this](const Result<OwnedReply>& answer) {
    if (!answer) return;
    has_replica_ = Reply(answer->get()).integer() > 0;
    if (has_replica_) return finish_confirming(std::nullopt);
    finish_confirming(store_unavailable("no Redis replica confirmed the write in time"));
  });
}

void Node::finish_confirming(const std::optional<Error>& error) {
  const auto end = unconfirmed_.begin() + static_cast<std::ptrdiff_t>(confirming_);
  const std::vector finished(std::make_move_iterator(unconfirmed_.begin()), std::make_move_iterator(end));
  unconfirmed_.erase(unconfirmed_.begin(), end);
  start_confirming();
  for (const auto& done : finished) done(error);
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
