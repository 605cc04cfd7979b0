// ramen-load: puts one workload on one server and prints what it measured as a JSON object.
// It exits with 1 if any delivery is missing, repeated or damaged. The flags are in options.hpp.

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "tests/bench/load/options.hpp"
#include "tests/bench/load/socket.hpp"
#include "tests/bench/load/traffic.hpp"
#include "tests/bench/load/usage.hpp"

namespace ramen::load {
namespace {

using Report = std::map<std::string, double>;

/// What `step` delivered, and what that took. A step starts and ends with no request under way, so its span holds
/// all the work of the deliveries that it counts.
Report meter(const Options& options, const Traffic& traffic, const std::function<void()>& step) {
  const auto read = [&] {
    return Report{{"deliveries", traffic.deliveries()},
                  {"changes", traffic.changes()},
                  {"seconds", Seconds(Clock::now().time_since_epoch()).count()},
                  {"server_cpu_seconds", cpu_seconds(options.server_pid)},
                  {"load_cpu_seconds", cpu_seconds(std::array{::getpid()})}};
  };
  const Report before = read();
  step();
  Report report = read();
  for (auto& [name, value] : report) value -= before.at(name);
  return report;
}

Report measure_throughput(const Options& options, Traffic& traffic) {
  traffic.connect();
  traffic.wait(options.save_delay);
  const double store_before = cpu_seconds(options.store_pid);
  traffic.publish_for(options.warm_up);
  Report report = meter(options, traffic, [&] { traffic.publish_for(options.seconds); });
  if (options.store_pid.empty()) return report;

  // Saves lag behind their messages, so the store is timed from rest to rest, with the warm-up.
  traffic.wait(options.save_delay);
  report["store_cpu_seconds_per_message"] = (cpu_seconds(options.store_pid) - store_before) / traffic.messages();
  return report;
}

Report measure_latency(const Options& options, Traffic& traffic) {
  traffic.connect();
  traffic.publish_paced_for(options.warm_up);
  std::optional<Latencies> latencies;
  Report report = meter(options, traffic, [&] { latencies = traffic.publish_paced_for(options.seconds); });
  report["p50_seconds"] = latencies->quantile(0.5).count();
  report["p99_seconds"] = latencies->quantile(0.99).count();
  return report;
}

Report measure_idle_memory(const Options& options, Traffic& traffic) {
  traffic.wait(options.warm_up);
  const std::uint64_t before = resident_bytes(options.server_pid);
  traffic.connect();
  traffic.wait(options.seconds);
  const std::uint64_t after = resident_bytes(options.server_pid);
  traffic.publish_messages(options.subscribers);
  return {{"resident_bytes_before", before}, {"resident_bytes_after", after}};
}

Report measure_reconnect(const Options& options, Traffic& traffic) {
  traffic.connect();
  // Gives each user a sequence number to come back with. Getting this message again would be a failure.
  traffic.publish_messages(options.subscribers);
  traffic.disconnect_and_publish();
  return meter(options, traffic, [&] { traffic.reconnect(); });
}

Report measure(const Options& options) {
  Traffic traffic(options);
  if (options.workload == Workload::idle) return measure_idle_memory(options, traffic);
  if (options.workload == Workload::reconnect) return measure_reconnect(options, traffic);
  return options.rate > 0 ? measure_latency(options, traffic) : measure_throughput(options, traffic);
}

void print(const Report& report) {
  std::string members;
  for (const auto& [name, value] : report)
    members += fmt::format(R"({}"{}":{})", members.empty() ? "" : ",", name, value);
  fmt::print("{{{}}}\n", members);
}

}  // namespace
}  // namespace ramen::load

int main(int argc, char** argv) {
  using namespace ramen::load;
  std::signal(SIGPIPE, SIG_IGN);
  try {
    const Options options = parse_options(argc, argv);
    raise_open_file_limit();
    print(measure(options));
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "ramen-load: {}\n", error.what());
    return 1;
  }
}
