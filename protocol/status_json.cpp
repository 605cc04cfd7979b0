#include "protocol/status_json.hpp"

#include <cmath>

#include "protocol/json_text.hpp"
#include "protocol/json_writer.hpp"

namespace ramen {
namespace {

OrderedJson figures_json(const std::vector<GatewayStatus::Figure>& figures) {
  auto object = OrderedJson::object();
  for (const auto& [name, value] : figures) object[name] = value;
  return object;
}

/// Each bucket that is not empty, as its upper bound and its count.
OrderedJson seconds_json(const Histogram& microseconds) {
  auto buckets = OrderedJson::array();
  for (int power = 0; const std::uint64_t count : microseconds.buckets) {
    if (count > 0) buckets.push_back({std::ldexp(1, power) / 1e6, count});
    ++power;
  }
  return buckets;
}

OrderedJson status_json(const GatewayStatus& status, const ClusterStatus& cluster) {
  auto problems = OrderedJson::array();
  for (const auto& [code, message] : status.problems) problems.push_back({{"code", code}, {"message", message}});
  const std::string_view state = status.is_ready ? "ready" : "not_ready";
  return {{"id", status.id},
          {"name", status.name},
          {"answering", status.id == cluster.own_id},
          {"state", status.is_silent(cluster.time) ? "silent" : state},
          {"reported_at", iso_time(status.reported_at)},
          {"uptime_ms", status.uptime / std::chrono::milliseconds(1)},
          {"problems", std::move(problems)},
          {"connections", figures_json(status.connections)},
          {"counts", figures_json(status.counts)},
          {"send_seconds", seconds_json(status.send_time)},
          {"commit_seconds", seconds_json(status.commit_time)}};
}

}  // namespace

std::string gateways_answer(const ClusterStatus& cluster) {
  auto gateways = OrderedJson::array();
  for (const GatewayStatus& each : cluster.gateways) gateways.push_back(status_json(each, cluster));
  return json_text(
      {{"complete", cluster.is_complete},
       {"shared", cluster.is_shared},
       {"store", {{"devices", cluster.devices}, {"pending", cluster.pending}, {"stored_bytes", cluster.stored_bytes}}},
       {"gateways", std::move(gateways)}});
}

std::string busiest_topics_answer(const ClusterStatus& cluster) {
  auto topics = OrderedJson::array();
  for (const auto& [topic, messages, bytes] : cluster.busiest_topics())
    topics.push_back({{"topic", topic}, {"messages", messages}, {"bytes", bytes}});
  return json_text({{"complete", cluster.is_complete}, {"topics", std::move(topics)}});
}

std::string scopes_answer(Scopes scopes) {
  auto names = OrderedJson::array();
  for (std::size_t i = 0; i < scopes.size(); ++i) {
    if (scopes[i]) names.push_back(scope_names[i]);
  }
  return json_text({{"scopes", std::move(names)}});
}

}  // namespace ramen
