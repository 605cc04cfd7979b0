#pragma once

#include "gateway/base/clock.hpp"
#include "gateway/node/users.hpp"
#include "gateway/services/triggers/action.hpp"

namespace ramen {

/// For `only_changed`: what one rule last pushed to each recipient. It is in memory, and forgets after an hour; to
/// forget costs one more push.
class LastPushes {
 public:
  explicit LastPushes(Users& users) : users_(users) {}

  /// Whether the recipient has, or will get, a body with this digest. Nothing if only its mailbox can tell.
  std::optional<bool> is_unchanged(const Action& action, const std::string& digest) const;

  /// After `is_unchanged` gave nothing: whether the recipient has acknowledged the last push, or still has it pending.
  void ask_mailbox(const Action& action, std::function<void(bool)> done);

  /// The push counts as held from now. Call `on_sent` once the store has it, or it has expired.
  void add(const Action& action, const std::string& digest, const Message& message);
  void on_sent(const Action& action, bool is_stored);
  void tick(Instant now);

 private:
  struct Push {
    std::string digest;
    MessageId id;
    std::uint64_t serial;
    Time time;
    Time expires_at;
    bool is_stored = false;
  };

  static bool has(const UserReport& report, const std::string& device_id, const Push& push);

  Users& users_;
  TextMap<Push> by_subject_;
  Interval sweeps_{std::chrono::minutes(1)};
  Lifetime lifetime_;
};

}  // namespace ramen
