#pragma once

#include <optional>
#include <span>

#include "core/revocations.hpp"
#include "gateway/store/shared/context.hpp"
#include "gateway/store/shared/log_io.hpp"
#include "gateway/store/shared/sweeper.hpp"

namespace ramen::shared {

/// Carries revocations between gateways, through a log. Each loop listens to it, and so hears of a revocation before
/// the messages that follow it. Each gateway also reads it several times a second, since notices can be lost.
class RevocationFeed {
 public:
  RevocationFeed(Context& context, Sweeper& sweeper, Revocations& known);

  void append(std::span<const Revocation> revocations, Done<Nothing> done);

  /// On one loop of the gateway, at each tick.
  void check();

  void on_notice(const Notice& notice);

 private:
  void read(const LogHead& head, Time started_at);
  void restore(const std::vector<Revocation>& stored, Done<Nothing> done);
  void finish(std::optional<Time> started_at);

  Context& context_;
  Sweeper& sweeper_;
  Revocations& known_;
  Interval checks_{std::chrono::milliseconds(150)};
  bool is_checking_ = false;
  bool may_lack_some_ = false;  ///< The store, of what this gateway knows.
  LogHead head_;                ///< As far as it has been read.
  std::uint64_t run_ = 0;
};

}  // namespace ramen::shared
