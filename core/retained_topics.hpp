#pragma once

#include <limits>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/delivery.hpp"
#include "core/encoding.hpp"
#include "core/text.hpp"

namespace ramen {

/// For how long a topic that has no retained message left remembers what it has lost.
inline constexpr Duration loss_memory = std::chrono::hours(1);

/// Where there are too many, those of the highest go first: clients', and then the lowest priority's.
inline std::size_t retained_rank(const Message& message) {
  return message.is_clients ? priority_names.size() : static_cast<std::size_t>(message.priority);
}

/// How far some messages reach, in the store's order and by their ids.
struct Reach {
  bool is_empty() const { return position == 0; }
  void extend(const Reach& other) { *this = {std::max(position, other.position), std::max(id, other.id)}; }
  friend void layout(auto& io, encoding::Is<Reach> auto& reach) { io(reach.position, reach.id); }

  Position position = 0;
  MessageId id;
};

/// The retained messages whose loss a replay must tell of.
struct RetainedLosses {
  bool is_empty() const { return overflowed.is_empty() && expired.is_empty(); }

  void extend(const RetainedLosses& other) {
    overflowed.extend(other.overflowed);
    expired.extend(other.expired);
    for (std::size_t i = 0; i < dropped_to.size(); ++i) dropped_to[i] = std::max(dropped_to[i], other.dropped_to[i]);
  }

  friend void layout(auto& io, encoding::Is<RetainedLosses> auto& losses) {
    io(losses.overflowed, losses.expired, losses.dropped_to);
  }

  Reach overflowed;
  Reach expired;                         ///< With the default TTL.
  std::array<Position, 2> dropped_to{};  ///< How far `overflowed` reaches among backends' messages, and among clients'.
};

/// What is retained at and below a topic.
struct RetainedView {
  std::vector<std::shared_ptr<const Message>> messages;  ///< In order.
  RetainedLosses losses;
  Reach left_out;  ///< Those below it that are retained, and too many to give.
};

/// The messages that topics keep, with the rules for their TTL, dedup and bound. Reading costs what it gives, however
/// many topics there are.
class RetainedTopics {
 public:
  /// It must not change the topics.
  class Observer {
   public:
    virtual void on_leave(const Message& message, Fate fate) = 0;

    /// Of just that topic. They are empty once it has forgotten them.
    virtual void on_losses(const std::string& topic, const RetainedLosses& losses) = 0;

   protected:
    ~Observer() = default;
  };

  /// Each topic keeps `most` messages from backends, and as many from clients, who so cannot push out a backend's.
  explicit RetainedTopics(std::size_t most, Observer* observer = nullptr) : most_(most), observer_(observer) {}

  /// Whether `apply` may do anything with it.
  static bool is_concerned_by(const Message& message) {
    return !message.topic().empty() && (message.retain || message.is_note() || !message.dedup_key().empty());
  }

  /// Roughly the most memory that keeping `message` takes, besides the message itself.
  static std::size_t footprint_of(const Message& message);

  /// Keeps a message that has `retain`. Any message replaces the one with its dedup key, and a note withdraws one.
  /// Positions must rise.
  void apply(const std::shared_ptr<const Message>& message, Time now);

  /// Before the topic's messages are applied again.
  void restore_losses(std::string_view topic, const RetainedLosses& losses, Time now);

  void expire(Time now, std::size_t most_work = std::numeric_limits<std::size_t>::max());

  /// The topic's own messages, and of those below it the newest `most` of each priority and of clients. It leaves out
  /// what is after `last`, or below the priority `lowest`.
  RetainedView read(std::string_view topic, std::size_t most, Position last = std::numeric_limits<Position>::max(),
                    Priority lowest = Priority::low) const;

  /// Of just that topic. Null if it has none.
  std::shared_ptr<const Message> find(std::string_view topic, const MessageId& id) const;

  std::size_t size() const { return expiries_.size(); }
  std::size_t footprint() const { return bytes_; }

 private:
  /// Of what is below it, a topic has a list for each priority and one for clients. Its own two come next.
  static constexpr std::uint64_t first_own_list = priority_names.size() + 1;
  static constexpr std::uint64_t list_count = first_own_list + 2;
  static constexpr std::size_t topic_bytes = 128;

  struct Losses {
    RetainedLosses own;
    RetainedLosses all;  ///< With those below it.
    Time forgotten_at = never;
    Time needed_until;  ///< A mailbox may keep what was pushed out in the store, where a start would find it.
  };

  /// It is there for as long as it has a message, a topic below it, or losses of its own.
  struct Topic {
    bool has_messages() const { return messages[0] + messages[1] > 0; }

    const std::string* name = nullptr;
    Topic* parent = nullptr;
    std::uint64_t first_list = 0;
    std::array<std::uint32_t, 2> messages{};  ///< From backends, and from clients.
    std::uint32_t children = 0;
    std::unique_ptr<Losses> losses;
  };

  static std::size_t entry_bytes(const Message& message);
  static std::size_t origin_of(const Message& message) { return message.is_clients ? 1 : 0; }
  static std::uint64_t own_list(const Topic& topic, const Message& message) {
    return topic.first_list + first_own_list + origin_of(message);
  }
  static std::uint64_t list_below(const Topic& above, const Message& message) {
    return above.first_list + retained_rank(message);
  }
  Topic& make_topic(std::string_view name);
  void add(const std::shared_ptr<const Message>& message, Time now);
  void remove(const Message& message, Fate fate, Time now);
  void add_losses(Topic& topic, const RetainedLosses& losses);
  void note_pushed_out(Topic& topic, const Message& message);
  void set_forgotten_at(Topic& topic, Time time);
  void prune(Topic* topic);

  std::size_t most_;
  Observer* observer_;
  TextMap<Topic> topics_;
  std::map<std::pair<std::uint64_t, Position>, std::shared_ptr<const Message>> lists_;
  std::map<std::pair<Time, Position>, const Message*> expiries_;
  TextMap<const Message*> by_dedup_key_;
  std::set<std::pair<Time, std::string_view>> forgetting_;
  std::uint64_t next_list_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace ramen
