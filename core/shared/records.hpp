#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/late_arrivals.hpp"
#include "core/shared/owed_receipts.hpp"
#include "core/states.hpp"
#include "core/topic.hpp"

/// The engine on a store that several gateways share. Such a store keeps a log for each user, and for each topic that
/// is held. It only appends to them, so a log is right once it has been replayed through the rules.
///
/// A position is unique within its log, and higher than that of any message which was accepted before it was published.
/// A device has a position in each log, since nothing shows that all logs have been heard up to some position.
namespace ramen::shared {

/// Messages of one log, in order.
using Entries = MessagePool::Messages;

// The names of logs, which are stored.

inline std::string user_log(std::string_view user) {
  return std::string("user:").append(user);
}

inline std::string topic_log(std::string_view topic) {
  return std::string("topic:").append(topic);
}

/// The topics whose logs take a message on `topic`.
inline std::vector<std::string_view> logged_topics(std::string_view topic) {
  return topic == loss_topic ? std::vector{loss_topic} : covering_topics(topic);
}

/// Whether the log of a topic that covers the message keeps it even with no hold. The root gains nothing.
inline bool is_retained_in(std::string_view topic, const Message& message) {
  return message.retain && topic != root_topic;
}

/// A log with no entries. Its holds are those that queues have on the topic, which would be hard to find among all.
inline std::string queues_log(std::string_view topic) {
  return std::string("queues:").append(topic);
}

/// Each entry's type is an encoded `Revocation`.
inline const std::string revocations_log = "revocations:all";

inline bool is_user_log(std::string_view log) {
  return log.starts_with("user:");
}

inline bool is_topic_log(std::string_view log) {
  return log.starts_with("topic:");
}

/// The user or topic.
inline std::string_view subject_of(std::string_view log) {
  return log.substr(log.find(':') + 1);
}

/// What a store has lost may have included crashes, each of which skipped a block of numbers. Skipping this many gives
/// the gap a number that the client has not had, so that no old ack removes it.
inline constexpr std::uint64_t blocks_in_a_loss = 16;

/// A subscription's claim on its topic's log, which takes messages only while it has one.
struct Hold {
  std::uint64_t token = 0;  ///< New at each subscribing, so that a late release never undoes a later hold.
  Position born = 0;        ///< Of the log. Another shows that the store has lost it.
  Time made_at = {};
  Position made_after = 0;  ///< The highest position, of any log, that its gateway had seen by then.
};

/// The hold on a topic that a device has dropped. It stays while the device lists a message there that may be replaced.
struct KeptHold {
  std::string topic;
  std::uint64_t token = 0;
};

struct DeviceRecord {
  /// When it must catch up if it is offline: to give a receipt, or to be rid of a topic that it has dropped.
  Time catch_up_due() const;

  /// Its `since` are its positions in its topics' logs, and its `generation` is the store's run.
  DeviceState state;
  Position position = 0;       ///< In its user's log.
  Position loss_position = 0;  ///< In the log of `loss_topic`, which every subscriber reads.
  std::vector<Hold> holds;     ///< For each of its topics.
  Time held_at;                ///< When those were last renewed.
  Time connected_at;
  RecentKeys recent_keys;
  OwedReceipts receipts;
  std::vector<KeptHold> kept_holds;
  std::string fates;  ///< Of a connected device: the last few, as a `FateWriter` has them.
};

/// What the last replay of a log came to.
struct LogSummary {
  /// The positions that are still needed, of those up to `state.as_of`.
  std::vector<Position> members() const;

  /// A topic has two `logs`: as devices see it, and as parts of the gateway do.
  UserState state;
  std::vector<Position> trash;  ///< Entries that may have yet to be deleted.
  std::vector<Position> owed;   ///< A topic's members that have left it, and stay for its offline devices' receipts.
};

bool is_withdrawn(const UserState& saved, Position position);

/// What an entry counts for in its log's size, besides its bytes.
inline constexpr std::size_t entry_overhead = 128;

/// Starts with three fields that the store reads: the sizes of the header and the payload, as 32 bits each, and the id.
std::string encode_entry(const Message& message);
std::size_t weight_of(const Message& message);

/// Where an entry's id is, and where its header starts.
inline constexpr std::size_t entry_id_at = 8;
inline constexpr std::size_t entry_header_at = 24;

/// The size of the entry that `bytes` start with, or of all of them if they are too few to say.
std::size_t entry_bytes(std::string_view bytes);

/// After the id in a topic's idempotency key: every log has the message. Without it, a repeat finishes the job.
inline constexpr char completed_mark = '+';

std::string encode_id(MessageId id);
std::string encode_record(const DeviceRecord& record);
std::string encode_summary(const LogSummary& summary);

// Each throws `encoding::Damaged`.

/// Reads the first entry of `bytes`, and moves past it. If they end after its header, it has no payload.
std::shared_ptr<Message> take_entry(std::string_view& bytes, Position position);
MessageId decode_id(std::string_view bytes);
DeviceRecord decode_record(std::string_view bytes);
LogSummary decode_summary(std::string_view bytes);

}  // namespace ramen::shared
