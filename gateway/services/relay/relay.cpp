#include "gateway/services/relay/relay.hpp"

#include "gateway/rpc/library_log.hpp"
#include "gateway/services/queue/leader_lease.hpp"
#include "gateway/services/queue/store_destination.hpp"
#include "gateway/services/relay/tier.hpp"
#include "gateway/services/relay/upstream.hpp"

namespace ramen {
namespace {

/// Keeps one `Upstream` for each fixed address, and one for each store in the tier that it follows.
class RunningRelay final : public Relay {
 public:
  RunningRelay(const Dependencies& given, std::string tier_address)
      : given_(given),
        tier_address_(std::move(tier_address)),
        outbox_(given.loop, store_destination(given.publisher)),
        lease_(given.store, "relay") {
    const Settings& settings = given.settings;
    capture_library_logs();
    if (!tier_address_.empty()) own_tier_.emplace(given.loop, settings, settings.tier);
    if (!settings.upstream_tier.empty()) upstream_tier_.emplace(given.loop, settings, settings.upstream_tier);
  }

  void tick(Instant now) override {
    const std::string identity = given_.store_backend.identity();
    if (own_tier_) own_tier_->tick(now, identity, given_.health.error() ? "" : tier_address_);
    // What is relayed before the triggers have started would not meet their rules.
    if (given_.settings.is_relay() && given_.health.have_services_started()) follow_upstreams(now, identity);
  }

  std::vector<PeerStats> stats() const override {
    std::vector<PeerStats> all;
    for (const auto& [name, upstream] : upstreams_) {
      // An address may be known under two names, and a label's value may come only once.
      if (std::ranges::count(all, upstream.stats().name, &PeerStats::name) == 0) all.push_back(upstream.stats());
    }
    return all;
  }

 private:
  void follow_upstreams(Instant now, const std::string& identity) {
    lease_.tick(now);
    if (upstream_tier_) upstream_tier_->tick(now, identity, "");
    auto wanted = upstream_tier_ ? upstream_tier_->members() : Tier::Members();
    wanted.erase(identity);
    for (const auto& address : given_.settings.upstreams) wanted[address] = {address};
    std::erase_if(upstreams_, [&wanted](const auto& each) { return !wanted.contains(each.first); });
    for (const auto& [name, addresses] : wanted) {
      const auto entry =
          upstreams_.try_emplace(name, given_.loop, given_.settings, given_.publisher, outbox_, dialler_, name);
      entry.first->second.tick(now, addresses, lease_.is_held(now) ? identity : "");
    }
  }

  Dependencies given_;
  std::string tier_address_;
  RetryingPublisher outbox_;
  LeaderLease lease_;
  std::optional<Tier> own_tier_;
  std::optional<Tier> upstream_tier_;
  Dialler dialler_;
  std::map<std::string, Upstream> upstreams_;
};

}  // namespace

std::unique_ptr<Relay> start_relay(const Relay::Dependencies& dependencies, std::string tier_address) {
  return std::make_unique<RunningRelay>(dependencies, std::move(tier_address));
}

}  // namespace ramen
