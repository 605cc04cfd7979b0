#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "core/fate_records.hpp"
#include "gateway/store/shared/storage.hpp"

namespace ramen::shared {

/// One loop's way to the records of fates. Each user has a ring for each class. Topics share a few rings, since most
/// have nothing else in the store. Records only explain, so they give way when the store's memory is short.
class FateKeeper {
 public:
  /// A connected device saves up to so much with its own record, which spares most saves a second call.
  static constexpr std::size_t most_with_device = 1536;

  FateKeeper(Storage& storage, const Limits& limits, std::function<Time()> now)
      : storage_(storage), limits_(limits), now_(std::move(now)) {}

  /// Calls `then` when it has been tried; at once, if there is nothing to write. After a failure it tries again later.
  void write(const std::string& user, std::string_view frames, std::function<void()> then);

  /// It waits for `flush`.
  void add(const Message& on_topic, MessageState state);

  /// Calls `then` as `write` does.
  void flush(std::function<void()> then = [] {});

  /// Adds what has been recorded.
  void read(Fates fates, Done<Fates> done);
  void erase(const std::string& user, Done<Nothing> done);

  bool is_idle() const { return topics_.empty(); }

 private:
  struct Batch {
    Rings rings;
    Rings::Additions additions;
  };

  struct TopicRecords {
    FateWriter writer;
    FateWriter::Run run = 0;
    std::string owner;
    Time time;
  };

  static Rings rings_of_user(std::string_view user);
  Rings rings_of_topics(std::size_t index) const;
  bool has_room_for(FateClass kind);
  Batch batch_of(Rings rings, std::string_view frames);
  void send(Batch batch, std::function<void()> then);

  Storage& storage_;
  const Limits& limits_;
  std::function<Time()> now_;
  std::map<std::size_t, TopicRecords> topics_;  ///< By the index of their rings.
  std::deque<Batch> failed_;
  Time skipped_at_;  ///< When it last found no room.
};

}  // namespace ramen::shared
