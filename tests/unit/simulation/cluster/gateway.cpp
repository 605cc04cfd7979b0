#include "gateway.hpp"

namespace ramen::test::simulation::cluster {

Gateway::Gateway(Timeline& timeline, Redis& redis, const Limits& limits, Duration lease, Duration skew,
                 std::size_t number, bool reads_revocations)
    : name(fmt::format("g{}", number)),
      process(timeline, skew),
      storage(timeline, process, redis, fmt::format("{:_<{}}", name, shared::StoredDevice::loop_bytes)),
      revocations(limits.revocations),
      reads_revocations_(reads_revocations) {
  revocations.expect_checks();
  const std::uint64_t seed = timeline.dice.below(std::numeric_limits<std::size_t>::max());
  store.emplace(limits, quotas, revocations, shared::Options{{0, 1, true, seed, true}, lease, true}, storage,
                shared::Host{[this] { return process.now(); },
                             [&world = timeline.world] { return Instant(world.now - start + 1h); },
                             [this](Task task) { process.after({}, std::move(task)); }});
  process.after(timeline.up_to(tick_interval), [this] { tick(); });
  check_health();
}

void Gateway::tick() {
  if (reads_revocations_) store->revocations().check();
  store->tick(true);
  process.after(tick_interval, [this] { tick(); });
}

void Gateway::check_health() {
  storage.check_run(
      [this](const Result<Nothing>& checked) { process.after(checked ? 500ms : 200ms, [this] { check_health(); }); });
}

Gateway* Gateways::pick() {
  std::vector<Gateway*> ready;
  for (Gateway& gateway : all) {
    if (gateway.is_ready()) ready.push_back(&gateway);
  }
  return ready.empty() ? nullptr : dice_.pick(ready);
}

Duration Gateways::most_skew() const {
  Duration most{};
  for (const Gateway& gateway : all) most = std::max(most, gateway.process.skew());
  return most;
}

bool Gateways::ask(const std::function<void(Gateway&)>& request) {
  Gateway* gateway = pick();
  if (gateway) gateway->process.after({}, [gateway, request] { request(*gateway); });
  return gateway != nullptr;
}

}  // namespace ramen::test::simulation::cluster
