#include "tests/bench/load/options.hpp"

#include <charconv>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "tests/bench/load/failure.hpp"

namespace ramen::load {
namespace {

template <typename Number>
Number positive(std::string_view flag, std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number <= 0) fail("{} needs a number above 0, not '{}'", flag, text);
  return number;
}

template <typename Choice>
Choice choose(std::string_view flag, std::string_view text,
              std::initializer_list<std::pair<std::string_view, Choice>> choices) {
  for (const auto& [name, choice] : choices) {
    if (name == text) return choice;
  }
  fail("{} cannot be '{}'", flag, text);
}

void set(Options& options, std::string_view flag, std::string_view text) {
  if (flag == "--port") {
    options.port.push_back(positive<std::uint16_t>(flag, text));
  } else if (flag == "--server-pid") {
    options.server_pid.push_back(positive<pid_t>(flag, text));
  } else if (flag == "--store-pid") {
    options.store_pid.push_back(positive<pid_t>(flag, text));
  } else if (flag == "--dialect") {
    options.dialect = choose<Dialect>(flag, text, {{"ramen", Dialect::ramen}, {"channels", Dialect::channels}});
  } else if (flag == "--transport") {
    options.transport = choose<Transport>(flag, text, {{"sse", Transport::sse}, {"websocket", Transport::websocket}});
  } else if (flag == "--workload") {
    options.workload = choose<Workload>(flag, text,
                                        {{"fan-out", Workload::fan_out},
                                         {"per-user", Workload::per_user},
                                         {"idle", Workload::idle},
                                         {"reconnect", Workload::reconnect}});
  } else if (flag == "--subscribers") {
    options.subscribers = positive<std::uint32_t>(flag, text);
  } else if (flag == "--array-size") {
    options.array_size = positive<std::uint32_t>(flag, text);
  } else if (flag == "--tls" || flag == "--compress") {
    (flag == "--tls" ? options.tls : options.compress) = choose<bool>(flag, text, {{"on", true}, {"off", false}});
  } else if (flag == "--rate") {
    options.rate = positive<double>(flag, text);
  } else if (flag == "--change-rate") {
    options.change_rate = positive<double>(flag, text);
  } else if (flag == "--changers") {
    options.changers =
        choose<Changers>(flag, text, {{"subscribers", Changers::subscribers}, {"others", Changers::others}});
  } else if (flag == "--backlog") {
    options.backlog = positive<std::uint32_t>(flag, text);
  } else if (flag == "--save-delay") {
    options.save_delay = Seconds{positive<double>(flag, text)};
  } else if (flag == "--warm-up") {
    options.warm_up = Seconds{positive<double>(flag, text)};
  } else if (flag == "--seconds") {
    options.seconds = Seconds{positive<double>(flag, text)};
  } else {
    fail("unknown flag {}", flag);
  }
}

}  // namespace

Options parse_options(int argc, char** argv) {
  Options options;
  for (int i = 1; i < argc; i += 2) set(options, argv[i], i + 1 < argc ? argv[i + 1] : "");

  if (options.port.empty() || options.server_pid.empty()) fail("--port and --server-pid are required");
  if (options.dialect != Dialect::ramen &&
      (options.array_size > 1 || options.change_rate > 0 || options.workload == Workload::reconnect)) {
    fail("--array-size, --change-rate and --workload reconnect need --dialect ramen");
  }
  if (options.array_size > 1 && (options.workload == Workload::fan_out || options.rate > 0)) {
    fail("--array-size goes with neither --workload fan-out nor --rate");
  }
  if (options.workload == Workload::reconnect && options.subscribers % options.array_size != 0) {
    fail("--workload reconnect needs --subscribers to be a multiple of --array-size");
  }
  return options;
}

}  // namespace ramen::load
