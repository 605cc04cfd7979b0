#pragma once

#include <limits>

#include "gateway.hpp"
#include "protocol/message_json.hpp"

namespace ramen::test::simulation::cluster {

// Few of each, so that messages often meet.
inline constexpr std::array user_names{"alice", "bob"};
inline constexpr std::array published_topics{"a", "a/x", "a/x/1", "a/y", "b"};
inline constexpr std::array held_topics{"a", "a", "a/x", "a/x", "a/x/1", "a/y", "b", "*"};

/// Nothing expires with this before a history has come to rest.
inline constexpr Duration lasting_ttl = 30min;

/// For what has yet to happen, and may never.
inline constexpr Moment not_yet = std::numeric_limits<Moment>::max();

/// A message as its publisher knows it. The store takes it at some unknown moments between its being posted and
/// accepted.
struct Posted {
  bool is_for(const std::string& user) const { return users.empty() || std::ranges::count(users, user) > 0; }
  bool has_fallback() const { return draft.fallback_after != Duration(); }

  /// Whatever the device subscribes to.
  bool is_addressed_to(const DeviceKey& key) const {
    return is_for(key.user) && key.name.matches(draft.device, draft.app);
  }

  /// Whether the protocol defines their order so.
  bool precedes(const Posted& other) const {
    return accepted_at < other.posted_at || (posted_at == other.posted_at && index < other.index && tries == 1);
  }

  bool shares_key_with(const Posted& other) const {
    return index != other.index && !draft.dedup_key.empty() && draft.dedup_key == other.draft.dedup_key &&
           draft.topic == other.draft.topic;
  }

  bool may_replace(const Posted& other) const { return shares_key_with(other) && (!precedes(other) || tries > 1); }

  std::size_t index = 0;  ///< Its type. Traces show it as `m` and this.
  std::vector<std::string> users;
  MessageDraft draft;
  Time expires_at;  ///< At the earliest.
  Moment posted_at = 0;
  Moment accepted_at = not_yet;
  Time posted_time;
  Time tried_time;  ///< Of the last try.
  Time accepted_time = never;
  std::size_t tries = 0;
  bool is_last_try_refused = false;
  std::optional<MessageId> id;  ///< That it was accepted under.
};

/// Publishes at random, in a mix that is its own, and posts again what has failed or is slow if that is safe.
class Backend {
 public:
  Backend(Timeline& timeline, Gateways& gateways);

  /// Those that it publishes to.
  std::span<const char* const> users() const { return std::span(user_names).first(users_); }

  void publish() { publish_below({}); }

  void publish_on(const std::string& topic);

  /// As `publish`, but all at or below any `topic`.
  void publish_below(std::string_view topic);

  /// Another with its topic and dedup key, retained or not.
  void replace(const Posted& message);

  /// Whether any of its messages has `retain`.
  bool retains() const { return retained_sixths_ > 0; }

  /// One of the last few on topics, if it has been accepted. Or null.
  const Posted* pick_recent() const;

  /// One message that lasts, to each user and topic.
  void publish_to_all();

  const Posted& posted_as(const MessageId& id) const { return *by_id_.at(id); }

  /// Whether each log has had it once at most, under one id, and for good. A later try may reach a topic that has been
  /// held since.
  bool is_single(const Posted& message) const {
    if (timeline_.faults.takes_back()) return message.tries == 1 && message.accepted_at != not_yet;
    return message.tries == 1 || message.users.size() == 1;
  }

  const std::deque<Posted>& posted() const { return posted_; }

 private:
  enum class Retry : std::uint8_t { never, with_key, with_id };

  struct Request {
    std::vector<Posted*> messages;
    Retry retry = Retry::never;
    std::vector<std::shared_ptr<Message>> first_try = {};
  };

  Posted& add();
  void compose(Posted& posted, std::string_view below);
  std::shared_ptr<Message> make(const Posted& posted);
  void start(Request request);
  void post(Request& request);
  void on_answer(const Request& request, const Result<std::vector<MessageId>>& ids);

  Timeline& timeline_;
  Gateways& gateways_;
  IdSource ids_{1};
  std::size_t users_;
  std::size_t topic_odds_;
  std::size_t dedup_odds_;
  std::size_t brief_odds_;
  std::size_t once_odds_;
  std::size_t fallback_odds_;
  bool has_defaults_;
  std::size_t retained_sixths_;  ///< Of its messages on topics.
  std::map<MessageId, const Posted*> by_id_;
  std::deque<Posted> posted_;
  std::deque<Request> requests_;
};

}  // namespace ramen::test::simulation::cluster
