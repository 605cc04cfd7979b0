#pragma once

#include "core/triggers/rule.hpp"
#include "gateway/base/join.hpp"
#include "gateway/config/settings.hpp"
#include "gateway/redis/client.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// Reads a rule's Redis Stream as a consumer group, a batch at a time. It acknowledges a batch once it is finished.
class StreamReader {
 public:
  struct Entry {
    std::string_view id;
    std::vector<std::pair<std::string_view, std::string_view>> fields;
    MessageId event_id;
    Time time;
  };
  using OnEntry = std::function<void(const Entry& entry, const Join& handled)>;

  StreamReader(Loop& loop, const Settings& settings, const StoreBackend& store, std::shared_ptr<const Rule> rule,
               OnEntry on_entry);

  /// While it is not wanted, entries wait in the stream.
  void tick(Instant now, bool is_wanted);

  /// Whether it has tried to create the group, which starts at the stream's end.
  bool has_started() const { return has_started_; }

 private:
  void next();
  void call(redis::Command command, std::function<void(redis::Reply)> then);
  void create_group();
  void claim_abandoned();
  void read();
  void on_entries(redis::Reply entries);

  const StoreBackend& store_;
  std::shared_ptr<const Rule> rule_;
  OnEntry on_entry_;
  redis::Client client_;
  bool is_wanted_ = false;
  bool is_busy_ = false;
  bool has_started_ = false;
  bool has_group_ = false;
  bool has_backlog_ = true;  ///< Entries may have been read before, and not acknowledged.
  bool is_failing_ = false;
  std::string group_start_ = "$";  ///< If Redis loses the group, what was added meanwhile must still be read.
  std::string claim_cursor_ = "0-0";
  Instant next_claim_;
  Instant next_try_;
  Lifetime lifetime_;
};

}  // namespace ramen
