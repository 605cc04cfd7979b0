#pragma once

#include <optional>
#include <span>

#include "core/revocations.hpp"
#include "gateway/store/shared/context.hpp"
#include "gateway/store/shared/log_io.hpp"
#include "gateway/store/shared/sweeper.hpp"

namespace ramen::shared {

/// Carries revocations between gateways, through a log that each of them reads several times a second. Asking, unlike
/// listening, also shows that there is nothing new.
class RevocationFeed {
 public:
  RevocationFeed(Context& context, Sweeper& sweeper) : context_(context), sweeper_(sweeper) {}

  void append(std::span<const Revocation> revocations, Done<Nothing> done);

  /// On one loop of the gateway, at each tick.
  void check(Revocations& known);

 private:
  void read(Revocations& known, const LogHead& head, Time started_at);
  void restore(const Revocations& known, const std::vector<Revocation>& stored, Done<Nothing> done);
  void finish(Revocations& known, std::optional<Time> started_at);

  Context& context_;
  Sweeper& sweeper_;
  Interval checks_{std::chrono::milliseconds(150)};
  bool is_checking_ = false;
  bool may_lack_some_ = false;  ///< The store, of what this gateway knows.
  LogHead head_;                ///< As far as it has been read.
  std::uint64_t run_ = 0;
};

}  // namespace ramen::shared
