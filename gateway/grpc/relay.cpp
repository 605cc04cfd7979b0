#include "gateway/grpc/grpc.hpp"
#include "gateway/grpc/library_log.hpp"
#include "gateway/grpc/upstream.hpp"
#include "gateway/queues/leader_lease.hpp"
#include "gateway/relays/tier.hpp"

namespace ramen {
namespace {

/// Keeps one `Upstream` for each fixed address, and one for each store in the tier that it follows.
class RunningRelay final : public Relay {
 public:
  RunningRelay(Worker& worker, RetryingPublisher& publisher)
      : worker_(worker), publisher_(publisher), lease_(*worker.store, "relay") {
    capture_library_logs();
    if (!worker.settings.upstream_tier.empty()) tier_.emplace(worker, worker.settings.upstream_tier, "");
  }

  void tick(Instant now) override {
    lease_.tick(now);
    if (tier_) tier_->tick(now);
    const std::string identity = worker_.gateway.store_backend->identity();
    auto wanted = tier_ ? tier_->members() : Tier::Members();
    wanted.erase(identity);
    for (const auto& address : worker_.settings.upstreams) wanted[address] = {address};

    std::erase_if(upstreams_, [&wanted](const auto& each) { return !wanted.contains(each.first); });
    for (const auto& [name, addresses] : wanted) {
      Upstream& upstream = upstreams_.try_emplace(name, worker_, publisher_, dialler_, name).first->second;
      upstream.tick(now, addresses, lease_.is_held(now) && !identity.empty());
    }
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
  Worker& worker_;
  RetryingPublisher& publisher_;
  LeaderLease lease_;
  std::optional<Tier> tier_;
  Dialler dialler_;
  std::map<std::string, Upstream> upstreams_;
};

}  // namespace

std::unique_ptr<Relay> start_relay(Worker& worker, RetryingPublisher& publisher) {
  return std::make_unique<RunningRelay>(worker, publisher);
}

}  // namespace ramen
