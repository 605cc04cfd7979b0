#pragma once

#include <span>

#include "core/event.hpp"
#include "core/revocations.hpp"
#include "gateway/store/redis/blocking_client.hpp"
#include "gateway/store/redis/imported.hpp"

namespace ramen {

/// Fills a store that no gateway serves yet. A log or a room appears whole or not at all, and one that is there already
/// is left as it is, so all of it is safe to repeat. Every call may throw `Error`.
class RedisImporter {
 public:
  // What the format key has for a version meanwhile.
  static constexpr std::string_view from_format_1 = "1-to-2";
  static constexpr std::string_view from_file = "file-to-2";

  /// Gives what the format key has, after giving it `value` if it had nothing, or had `old`.
  static std::string swap_format(BlockingClient& client, std::string_view old, std::string_view value);

  /// Throws unless it has `value`: another has finished the job, or has taken it over.
  static void check_format(BlockingClient& client, std::string_view value);

  /// It writes only while the format key has `format`. Unless it `may_pass_limit`, it fails once Redis is full.
  RedisImporter(BlockingClient& client, std::string format, bool may_pass_limit);

  // Each of these may be held back until `flush`. A topic's log must come before its subscribers.
  void add(ImportedLog log);
  void add(ImportedRoom room);
  void add_topic_key(const ImportedKey& key, bool is_completed);

  /// Afterwards a replica has all that was added.
  void flush();

  /// To the subscribers that have been added.
  void publish(std::span<const Event> events);

  void add_revocations(std::span<const Revocation> revocations);

  /// Lets gateways serve.
  void finish(std::string_view identity);

 private:
  using Fields = std::vector<std::pair<std::string, std::string>>;

  struct Pending {
    std::string key;
    Duration lifetime;
    Fields fields;         ///< The last is the head.
    ImportedLog log = {};  ///< Its name, and the devices that have yet to join `fields`.
    Time due = never;
    bool is_claimed = false;
    shared::DueNames fallbacks = {};
  };

  void hold_back(Pending pending);
  void claim(Pending& pending);
  void hold_topics(ImportedLog& log);
  redis::Command write_all_but_last(Pending& pending);
  void schedule(const Pending& pending);
  redis::Command import_command(const Pending& pending) const;

  BlockingClient& client_;
  const RedisContext& context_;
  const std::string format_;
  const bool may_pass_limit_;
  const Duration log_lifetime_;
  std::uint64_t run_ = 0;
  std::vector<Pending> pending_;
  std::size_t pending_bytes_ = 0;
};

}  // namespace ramen
