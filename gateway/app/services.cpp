#include "gateway/app/services.hpp"

#include <list>
#include <set>

#include "gateway/app/machine.hpp"
#include "gateway/config/redis_url.hpp"
#include "gateway/config/values.hpp"
#include "gateway/grpc/grpc.hpp"
#include "gateway/metrics/exposition.hpp"
#include "gateway/queues/retrying_publisher.hpp"
#include "gateway/queues/store_destination.hpp"
#include "gateway/regions/publish.hpp"
#include "gateway/regions/region.hpp"
#include "gateway/relays/tier.hpp"
#include "gateway/triggers/triggers.hpp"

namespace ramen {
namespace {

constexpr auto counter = Exposition::Type::Counter;
constexpr auto gauge = Exposition::Type::Gauge;

std::string tier_address(const Settings& settings, const HostPort& listen, std::uint16_t port) {
  if (!settings.tier_address.empty()) return settings.tier_address;
  return std::string(settings.tls_cert.empty() ? "" : values::tls_upstream_prefix) +
         HostPort{listen.is_any_address() ? host_name() : listen.host, port}.text();
}

void add_trigger_metrics(Exposition& out, const Triggers& triggers) {
  const auto add = [&](const char* name, Exposition::Type type, const char* help, auto value_of) {
    out.family(name, type, help);
    for (const auto& [rule, runner] : triggers.runners()) out.sample(value_of(runner), {{"rule", rule}});
  };
  out.family("ramen_trigger_events_total", counter, "What each rule has done.");
  for (const auto& [rule, runner] : triggers.runners()) {
    for (std::size_t i = 0; i < outcome_names.size(); ++i) {
      out.sample(runner.stats().counts[i], {{"rule", rule}, {"outcome", std::string(outcome_names[i])}});
    }
  }
  out.single("ramen_trigger_event_overflows_total", counter, "Times that events were dropped before they were matched.",
             triggers.overflows());
  add("ramen_trigger_unfinished", gauge, "Events that a rule is working on.",
      [](const auto& each) { return std::uint64_t{each.unfinished()}; });
  add("ramen_trigger_calls_total", counter, "A rule's calls to its backend.",
      [](const auto& each) { return each.stats().calls; });
  add("ramen_trigger_call_seconds_total", counter, "Time that those calls took.",
      [](const auto& each) { return std::chrono::duration<double>(each.stats().call_time).count(); });
}

void add_peer_metrics(Exposition& out, const std::string& kind, const std::vector<PeerStats>& peers) {
  const auto add = [&](const char* name, Exposition::Type type, const char* help, auto PeerStats::* value) {
    out.family(fmt::format("ramen_{}_{}", kind, name).c_str(), type, help);
    for (const auto& peer : peers) out.sample(std::uint64_t{peer.*value}, {{kind, peer.name}});
  };
  if (peers.empty()) return;
  add("up", gauge, "Whether messages pass.", &PeerStats::is_up);
  add("messages_total", counter, "Messages that have passed.", &PeerStats::messages);
  add("losses_total", counter, "Times that one or more messages were given up.", &PeerStats::losses);
}

}  // namespace

struct Services::Parts {
  explicit Parts(Worker& worker)
      : http(worker.loop, worker.settings.http_proxy), publisher(worker.loop, store_destination(worker)) {}

  HttpPool http;
  RetryingPublisher publisher;
  std::optional<Triggers> triggers;
  std::list<Region> regions;
  std::unique_ptr<Relay> relay;
  std::optional<Tier> tier;
};

Services::Services(Worker& worker, Rules rules, std::uint16_t grpc_port)
    : worker_(worker), parts_(std::make_unique<Parts>(worker)) {
  const Settings& settings = worker.settings;
  if (settings.is_relay()) parts_->relay = start_relay(worker, parts_->publisher);
  if (!settings.triggers.empty()) {
    parts_->triggers.emplace(worker, parts_->http, parts_->publisher, std::move(rules));
  } else if (!is_redis_url(settings.store)) {
    // Rules that have gone must collect no events. On Redis, another gateway may still have them.
    const DeviceKey key = Consumer::key_of(Triggers::event_queue());
    worker.store->forget(key.user, key.id(), [](const auto&) {});
  }
  for (std::set<std::string_view> seen; const auto& url : settings.replicate_to) {
    if (seen.insert(region_url(url)).second)
      parts_->regions.emplace_back(worker.loop, *worker.store, settings, parts_->http, url);
  }
  if (!settings.tier.empty() && settings.grpc_listen) {
    parts_->tier.emplace(worker, settings.tier, tier_address(settings, *settings.grpc_listen, grpc_port));
  }
  worker.gateway.services = this;
  tick();
}

Services::~Services() {
  worker_.gateway.services = nullptr;
}

void Services::tick() {
  const Instant now = instant_now();
  if (parts_->triggers) parts_->triggers->tick(now);
  for (Region& region : parts_->regions) region.tick(now);
  auto& started = worker_.gateway.services_started;
  started = started || !parts_->triggers || parts_->triggers->is_settled();
  if (parts_->relay && started) parts_->relay->tick(now);
  if (parts_->tier) parts_->tier->tick(now);
}

void Services::set_rules(Rules rules) {
  if (parts_->triggers) parts_->triggers->reload(std::move(rules));
}

void Services::on_expired(const TextMap<std::size_t>& by_queue) {
  for (const auto& expired : by_queue) {
    const auto takes = [&expired](auto& owner) { return owner.on_expired(expired.first, expired.second); };
    expired_in_queues_ += expired.second;
    if ((parts_->triggers && takes(*parts_->triggers)) || std::ranges::any_of(parts_->regions, takes)) continue;
    log::warn("{} of the messages in the queue {} expired before they were taken", expired.second,
              excerpt(expired.first.substr(1)));
  }
}

void Services::add_metrics(Exposition& out) const {
  out.single("ramen_queue_expired_total", counter, "Messages that expired in the queue of a trigger, relay or region.",
             expired_in_queues_);
  if (parts_->triggers) add_trigger_metrics(out, *parts_->triggers);
  std::vector<PeerStats> regions;
  for (const Region& region : parts_->regions) regions.push_back(region.stats());
  add_peer_metrics(out, "region", regions);
  if (parts_->relay) add_peer_metrics(out, "upstream", parts_->relay->stats());
}

}  // namespace ramen
