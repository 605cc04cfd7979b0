#include "gateway/access/throttle.hpp"

#include "gateway/base/clock.hpp"

namespace ramen {

Throttle::Throttle(std::string_view action, const RateSettings& given, const UsualRates& usual, bool open_mode)
    : action_(action),
      enabled_(!open_mode || given.per_user || given.per_address),
      by_user_(given.per_user.value_or(open_mode ? Rate() : usual.per_user)),
      by_address_(given.per_address.value_or(open_mode ? Rate() : usual.per_address)) {}

void Throttle::check(const Admission& admission, std::string_view user, std::size_t uses) {
  if (!enabled_ || admission.principal.role == Principal::Role::backend) return;
  const std::scoped_lock lock(mutex_);
  // The user first, so that one who is over their rate does not use up that of their neighbours.
  if (!user.empty()) check(by_user_, "user", user, uses);
  check(by_address_, "address", admission.address.party(), uses);
}

void Throttle::check(RateLimiter& limiter, std::string_view party, std::string_view key, std::size_t uses) {
  if (!limiter.can_allow(uses)) {
    throw Error(Status::too_large, "request_too_large", "this is more than one {0} may send at once (--{0}-{1})", party,
                action_);
  }
  const Duration wait = limiter.use(key, instant_now().time_since_epoch(), uses);
  if (wait == Duration::zero()) return;
  Error error(Status::too_many, "rate_limited", "this {0} is over its rate (--{0}-{1})", party, action_);
  error.retry_after = std::chrono::ceil<std::chrono::seconds>(wait);
  throw Error(std::move(error));
}

}  // namespace ramen
