#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/text.hpp"
#include "gateway/redis/client.hpp"

namespace ramen::redis {

/// Keeps subscriptions to sharded channels in place, through failures and moving slots.
class Channels {
 public:
  /// Each is given the channel first. `on_lost` must not call this object.
  struct Listener {
    std::function<void(std::string_view, std::string_view)> on_message;

    /// Called each time that a subscription begins: anything before may have been missed.
    std::function<void(std::string_view)> on_subscribed;

    /// It has ended, or could not begin. It will be tried again.
    std::function<void(std::string_view, const Error&)> on_lost = {};
  };

  Channels(Loop& loop, Client& client, Listener listener)
      : loop_(loop), client_(client), listener_(std::move(listener)) {}

  void subscribe(const std::string& name);
  void unsubscribe(const std::string& name);

  /// Calls `done` once all has come that was published before this call, on the channels that have not been lost.
  void flush(std::function<void()> done);

  /// Whether the connection to some primary has failed, and is not back yet.
  bool is_cut_off() const;

  /// Dials every node again: a name may by now lead to another.
  void reconnect(const Error& cause);

  void tick(Instant now);

 private:
  /// The connection to one node.
  struct Line {
    struct Question {
      std::string channel;  ///< Empty for a ping.
      bool unsubscribes = false;
    };

    Line(Loop& loop, const Server& server, const Node& to) : node(to), link(loop, server, to.address) {}

    const Node& node;
    Link link;
    std::deque<Question> unanswered;
    std::size_t placed = 0;
    std::size_t subscribed = 0;
    bool is_down = false;  ///< It gets its channels back only once it has answered a ping.
  };

  struct Channel {
    Line* line = nullptr;  ///< Where it has been asked for.
    std::uint32_t serial = 0;
    bool is_subscribed = false;
  };

  Line& line_to(const Node& node);
  void place(const std::string& name, Channel& channel, Line& line, int redirections = 0);
  void on_refused(const std::string& name, Channel& channel, std::string_view text, int redirections);
  void unplace(Channel& channel);
  void leave(const std::string& name, Channel& channel);
  void lose(const std::string& name, Channel& channel, const Error& error);
  static void ask(Line& line, Line::Question question, const Command& command, Link::Callback callback);
  bool on_push(Line& line, Reply push);
  Channel* subscription_on(const Line& line, std::string_view name);
  void on_dropped(Line& line, const Error& error);
  void place_all();

  Loop& loop_;
  Client& client_;
  Listener listener_;
  TextMap<Channel> channels_;
  std::map<const Node*, Line> lines_;
  std::uint32_t last_serial_ = 0;
  std::uint64_t routing_version_ = 0;
  bool any_unplaced_ = false;
  Interval checks_{std::chrono::seconds(1)};
};

}  // namespace ramen::redis
