#include "gateway/app/http_front.hpp"

#include "gateway/api/http/route_table.hpp"

namespace ramen {
namespace {

std::size_t compressor_bytes(const Settings& settings) {
  return std::min(8 * mib, settings.buffered_bytes / 8 / settings.threads);
}

}  // namespace

HttpFront::HttpFront(Node& node, const NodeGroup& group, const Gate& gate, PerLoop<StreamHost>& stream_hosts,
                     const MetricsPage& metrics, Overview& overview)
    : access_(group.access),
      connections_(node.loop, group.budget, group.settings.write_timeout),
      streams_{node.loop,
               connections_,
               node.sessions,
               node.stats,
               group.settings.limits,
               {group.settings.compress_min_bytes, compressor_bytes(group.settings), node.stats}},
      router_(node.loop, gate, group.health, group.settings.limits,
              route_table(node, group.health, streams_, stream_hosts, metrics, overview)),
      server_(connections_, group.budget.strangers(),
              {group.settings.header_bytes, group.settings.body_bytes, group.settings.request_timeout,
               group.settings.idle_timeout},
              router_, node.stats.http) {
  stream_hosts.add(node.loop, streams_);
}

void HttpFront::tick() {
  const auto generation = access_.generation();
  if (std::exchange(key_generation_, generation) != generation) connections_.on_keys_changed();
  connections_.tick();
}

}  // namespace ramen
