#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/device.hpp"
#include "core/encoding.hpp"

namespace ramen {

// What became of messages. What is pending is read from logs and mailboxes. What has ended was recorded as it left.

/// For how long a record is kept, if there is room.
inline constexpr Duration fate_time = std::chrono::hours(1);

/// The first five are the values of `Fate`. They are stored.
enum class MessageState : std::uint8_t {
  acked,
  expired,
  replaced,
  dropped,
  withdrawn,
  sent,
  queued,
  waiting,  ///< A log keeps it: a user's for a device that has yet to come, or a topic's.
  heard,    ///< It was published to a topic that had a subscriber,
  unheard,  ///< or that had none.
};

inline MessageState state_of(Fate fate) {
  return static_cast<MessageState>(fate);
}

inline bool has_ended(MessageState state) {
  return state <= MessageState::withdrawn;
}

std::string_view name_of(MessageState state);

/// Whose records are asked for: a user's or a topic's.
struct FateQuery {
  /// The name that they are kept under.
  std::string owner() const { return topic.empty() ? user : topic_owner(topic); }
  static std::string topic_owner(std::string_view topic) { return std::string(topic_mark).append(topic); }
  static constexpr std::string_view topic_mark = "\xFD";

  bool asks_for(const MessageId& other) const { return (!id || other == *id) && (!before || other < *before); }

  friend void layout(auto& io, encoding::Is<FateQuery> auto& query) {
    io(query.user, query.topic, query.id, query.before, query.limit);
  }

  std::string user = {};
  std::string topic = {};
  std::optional<MessageId> id = {};
  std::optional<MessageId> before = {};
  std::size_t limit = 1;
  bool is_brief = false;  ///< It asks only whether a user's message is known, which needs no device to catch up.
};

/// Whom one message was published to, as that is put together.
struct RecipientSearch {
  static constexpr std::size_t most_users = 100;

  /// Takes a `FateQuery::owner`.
  void add(std::string_view owner);
  void add(const RecipientSearch& other);

  MessageId id;
  std::set<std::string, std::less<>> users = {};
  std::string topic = {};
  bool has_more = false;  ///< It has left out some users.
};

/// All that is known of one message.
struct MessageFate {
  struct Device {
    DeviceName name;
    MessageState state = MessageState::queued;
    bool was_sent = false;
    Time time;  ///< When it ended, if it has.
  };

  /// For the user as a whole.
  MessageState state() const;

  /// Whether a record that is for no device has it.
  bool has(MessageState wanted) const;

  std::string type;
  DeviceName address;
  Priority priority = Priority::medium;
  Time published_at;
  Time expires_at;
  std::vector<Device> devices;  ///< Sorted by name.
  std::vector<Device> of_logs;  ///< Those that are for no device, one for each state.
};

/// The answer to a query, as it is put together from records in any order.
class Fates {
 public:
  Fates() = default;
  Fates(FateQuery query, Time now) : query_(std::move(query)), known_since_(now - fate_time) {}

  /// Takes those that were asked for, of what a `FateWriter` has written. Throws `encoding::Damaged`.
  void add(std::string_view frames);
  void add(const Fates& other);

  /// Takes what is pending for a device, and what a crash has left unknown of it.
  void add(const UserReport::Device& device);

  /// Some records from before `time` are no longer there.
  void note_forgotten(Time time) { known_since_ = std::max(known_since_, time); }

  /// Of a message that is not known to have been sent.
  bool may_have_been_sent(const MessageId& id, const MessageFate::Device& device) const;

  const FateQuery& query() const { return query_; }
  Time known_since() const { return known_since_; }

  /// Newest first, with one more than the limit if there is one.
  const std::map<MessageId, MessageFate, std::greater<>>& messages() const { return messages_; }

 private:
  bool wants(const MessageId& id) const;
  void add(const MessageId& id, const MessageFate& facts, const MessageFate::Device& device);

  FateQuery query_;
  Time known_since_;
  std::vector<std::pair<DeviceName, CrashTimes>> crashes_;
  std::map<MessageId, MessageFate, std::greater<>> messages_;
};

}  // namespace ramen
