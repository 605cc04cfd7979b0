#pragma once

#include <map>
#include <set>

#include "core/event.hpp"
#include "core/retained_topics.hpp"
#include "core/revocations.hpp"
#include "gateway/store/embedded/chat_history.hpp"
#include "gateway/store/embedded/message_table.hpp"
#include "gateway/store/embedded/store_file.hpp"
#include "gateway/store/redis/imported.hpp"

namespace ramen {

/// A single node's file, read as the logs and rooms of a shared store. Positions stay as they are, and nothing is
/// replayed: the shared store does that as a start would. Throws `std::runtime_error`.
class StoppedStore {
 public:
  /// Locks the file and opens it as a gateway does, and loads all but payloads and chat.
  StoppedStore(const std::string& path, const Limits& limits);

  const std::string& identity() const { return file_.identity(); }

  /// How many `take_topic`, `take_user` and `take_room` have yet to give.
  std::size_t left() const { return topics_.size() + users_.size() + rooms_.size(); }

  // Each gives nothing after the last. Topics come before users.
  std::optional<ImportedLog> take_topic();
  std::optional<ImportedLog> take_user();
  std::optional<ImportedRoom> take_room();

  const std::vector<ImportedKey>& topic_keys() const { return topic_keys_; }

  /// The ends of the connections that a crash cut, of the users taken so far.
  const std::vector<Event>& events() const { return events_; }

  std::size_t key_count() const { return key_count_; }
  std::vector<Revocation> revocations();

 private:
  struct User {
    std::vector<std::string> devices;
    std::string state;
    shared::Entries headers;
    std::vector<ImportedKey> keys;
  };

  struct Topic {
    /// For devices, and for parts of the gateway: the position after which any needs its messages.
    std::array<std::optional<Position>, 2> needed_after;
    std::array<LogMarks, 2> marks;
    shared::Entries headers;
  };

  void load_devices();
  bool load_records();
  bool load_messages();
  void load_keys();
  void add_retaining(std::string_view topic);
  void withdraw_posts(const Message& note);
  void note_needs(const std::string& user, const DeviceState& state);
  DeviceState state_for_run(const std::string& user, std::string_view bytes);
  void add_owed_receipts(shared::DeviceRecord& record) const;

  /// Leaves out those whose payloads are damaged.
  shared::Entries with_payloads(const shared::Entries& headers);

  StoreFile file_;
  MessageTable messages_;
  const Limits& limits_;
  Position last_ = 0;
  std::map<std::string, User, std::less<>> users_;
  std::map<std::string, Topic, std::less<>> topics_;
  std::map<std::string, std::vector<ImportedKey>, std::less<>> rooms_;
  std::vector<Position> replaced_;                                    ///< Topics' messages, in order.
  std::set<MessageId> withdrawn_;                                     ///< Topics' messages.
  std::map<Position, std::shared_ptr<const Message>> with_receipts_;  ///< The headers of topics' messages.
  RetainedTopics retained_;                                           ///< Their headers.
  std::vector<ImportedKey> topic_keys_;
  std::vector<Event> events_;
  std::set<std::string, std::less<>> damaged_topics_;
  std::optional<ChatHistory> history_;
  std::size_t key_count_ = 0;
};

}  // namespace ramen
