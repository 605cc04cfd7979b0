#include "gateway/app/services.hpp"

#include <set>

#include "gateway/api/http/exposition.hpp"
#include "gateway/app/machine.hpp"
#include "gateway/config/redis_url.hpp"
#include "gateway/config/values.hpp"
#include "gateway/services/regions/region.hpp"
#include "gateway/services/regions/replication.hpp"
#include "gateway/services/triggers/triggers.hpp"

namespace ramen {
namespace {

constexpr auto counter = Exposition::Type::Counter;
constexpr auto gauge = Exposition::Type::Gauge;

/// Empty if the gateway is in no tier.
std::string tier_address(const Settings& settings, std::uint16_t port) {
  if (settings.tier.empty() || !settings.grpc_listen) return "";
  const HostPort& listen = *settings.grpc_listen;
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

Services::Services(const NodeGroup& group, std::deque<Node>& nodes, Health& health, Rules rules,
                   std::uint16_t grpc_port)
    : health_(health), http_(nodes.front().loop, group.settings.http_proxy) {
  const Settings& settings = group.settings;
  Node& first = nodes.front();
  if (auto address = tier_address(settings, grpc_port); settings.is_relay() || !address.empty())
    relay_ = start_relay({first.loop, settings, health, group.store_backend, *first.store, first.publisher},
                         std::move(address));

  if (!settings.triggers.empty()) {
    for (Node& node : nodes) node.sessions.keep_presences();
    triggers_.emplace(TriggerDependencies{first.loop, settings, group.store_backend, *first.store, first.publisher,
                                          first.users, group.sessions, http_},
                      std::move(rules));
  } else if (!is_redis_url(settings.store)) {
    // Rules that have gone must collect no events. On Redis, another gateway may still have them.
    const DeviceKey key = Consumer::key_of(Triggers::event_queue());
    first.store->forget(key.user, key.id(), [](const auto&) {});
  }

  for (std::set<std::string_view> seen; const auto& url : settings.replicate_to) {
    if (seen.insert(region_url(url)).second) regions_.emplace_back(first.loop, *first.store, settings, http_, url);
  }
  if (!regions_.empty()) {
    for (Node& node : nodes)
      node.publisher.add_observer(
          [&urls = settings.replicate_to](const auto& each) { return copy_for_regions(each, urls); });
  }
  tick();
}

void Services::tick() {
  const Instant now = instant_now();
  if (triggers_) triggers_->tick(now);
  for (Region& region : regions_) region.tick(now);
  if (!triggers_ || triggers_->is_settled()) health_.mark_services_started();
  if (relay_) relay_->tick(now);
}

void Services::reload(Rules rules) {
  if (triggers_) triggers_->reload(std::move(rules));
}

void Services::on_expired(const TextMap<std::size_t>& by_queue) {
  for (const auto& expired : by_queue) {
    const auto takes = [&expired](auto& owner) { return owner.on_expired(expired.first, expired.second); };
    expired_in_queues_ += expired.second;
    if ((triggers_ && takes(*triggers_)) || std::ranges::any_of(regions_, takes)) continue;
    log::warn("{} of the messages in the queue {} expired before they were taken", expired.second,
              excerpt(expired.first.substr(1)));
  }
}

void Services::add_metrics(Exposition& out) const {
  out.single("ramen_queue_expired_total", counter, "Messages that expired in the queue of a trigger, relay or region.",
             expired_in_queues_);
  if (triggers_) add_trigger_metrics(out, *triggers_);
  add_peer_metrics(out, "region", region_stats());
  if (relay_) add_peer_metrics(out, "upstream", relay_->stats());
}

void Services::add_problems(Overview::Problems& problems) const {
  const auto add = [&problems](const std::string& kind, const std::vector<PeerStats>& peers) {
    for (const PeerStats& peer : peers) {
      if (!peer.is_up)
        problems.push_back({kind + "_down", fmt::format("the {} {} cannot be reached", kind, peer.name)});
    }
  };
  add("region", region_stats());
  if (relay_) add("upstream", relay_->stats());
}

std::vector<PeerStats> Services::region_stats() const {
  std::vector<PeerStats> regions;
  regions.reserve(regions_.size());
  for (const Region& region : regions_) regions.push_back(region.stats());
  return regions;
}

}  // namespace ramen
