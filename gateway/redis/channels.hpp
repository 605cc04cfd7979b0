#pragma once

#include <map>
#include <string>

#include "core/text.hpp"
#include "gateway/redis/client.hpp"

namespace ramen::redis {

/// Keeps subscriptions to sharded channels in place, through failures and moving slots.
class Channels {
 public:
  struct Listener {
    std::function<void(std::string_view)> on_message;

    /// Called each time that the subscription begins: anything before may have been missed.
    std::function<void()> on_subscribed;
  };

  Channels(Loop& loop, Client& client) : loop_(loop), client_(client) {}

  /// A listener must not call these.
  void subscribe(const std::string& name, Listener listener);
  void unsubscribe(const std::string& name);

  void tick(Instant now);

 private:
  struct Channel {
    Listener listener;
    const Node* place = nullptr;  ///< Where it has been asked for.
  };

  void place(const std::string& name, Channel& channel);
  Link& link_to(const Node& node);
  bool on_push(const Node& node, Reply push);

  Loop& loop_;
  Client& client_;
  TextMap<Channel> channels_;
  std::map<const Node*, std::unique_ptr<Link>> links_;
  bool any_unplaced_ = false;
  Interval checks_{std::chrono::seconds(1)};
};

}  // namespace ramen::redis
