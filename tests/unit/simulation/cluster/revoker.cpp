#include "revoker.hpp"

namespace ramen::test::simulation::cluster {

void Revoker::revoke() {
  const std::uint64_t user = 1 + timeline_.dice.below(4);
  const std::uint64_t token = timeline_.dice.one_in(3) ? 1 + timeline_.dice.below(3) : 0;
  scene_.gateways.ask([this, user, token](Gateway& gateway) {
    const Revocation revocation{user, token, gateway.process.now()};
    timeline_.note("revoke", "user {} token {} to {}", user, token, gateway.name);
    const auto on_answer = [this, revocation, asked_at = timeline_.world.moment()](const Result<Nothing>& kept) {
      timeline_.note(kept ? "revoked" : "refusal", "revocation of user {} token {}", revocation.user, revocation.token);
      require(kept || timeline_.faults.any(), "a revocation was refused");
      if (kept) answered_.push_back({revocation, asked_at, timeline_.world.now});
    };
    gateway.revocations.add({&revocation, 1});
    gateway.store->revocations().append({&revocation, 1}, on_answer);
  });
}

bool Revoker::knows(const Gateway& gateway, const Revocation& revocation) {
  return gateway.revocations.refuses(
      {revocation.user, revocation.token, revocation.token == 0 ? revocation.time - 1us : never});
}

void Revoker::check_current() const {
  for (const Gateway& gateway : scene_.gateways.all) {
    if (!gateway.process.is_alive() || !gateway.revocations.is_current(gateway.process.now())) continue;
    for (const auto& [revocation, asked_at, time] : answered_) {
      require(time + 1s >= timeline_.world.now || knows(gateway, revocation) || scene_.is_lost_since(asked_at),
              "{} says it is current, and admits user {} token {}", gateway.name, revocation.user, revocation.token);
    }
  }
}

void Revoker::check_restored() const {
  check_current();
  for (const Gateway& gateway : scene_.gateways.all) {
    if (!gateway.is_ready()) continue;
    require(gateway.revocations.is_current(gateway.process.now()), "{} is not current at rest", gateway.name);
    for (const Answered& each : answered_) {
      const auto has_it = [&](const Gateway& other) { return other.is_ready() && knows(other, each.revocation); };
      require(has_it(gateway) || std::ranges::none_of(scene_.gateways.all, has_it),
              "{} was never given back the revocation of user {} token {}", gateway.name, each.revocation.user,
              each.revocation.token);
    }
  }
}

}  // namespace ramen::test::simulation::cluster
