#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "tests/bench/load/dialect.hpp"
#include "tests/bench/load/pace.hpp"

namespace ramen::load {

enum class Workload : std::uint8_t {
  fan_out,    ///< Every message goes to one topic, which all subscribers hold.
  per_user,   ///< Each subscriber is a user, and messages go to them in turn.
  idle,       ///< Users connect and wait; then each is sent one message, to show that it was really connected.
  reconnect,  ///< Users lose their connections, are sent a backlog, and all come back at once.
};

/// Whose subscriptions change.
enum class Changers : std::uint8_t {
  subscribers,
  others,  ///< As many users again, who are not connected.
};

/// Each member is set by the flag of the same name.
struct Options {
  std::vector<std::uint16_t> port;  ///< On 127.0.0.1. Repeatable: connections go to each in turn.
  std::vector<pid_t> server_pid;    ///< Repeatable: the processes whose CPU time and memory count as the server's.
  std::vector<pid_t> store_pid;     ///< Repeatable: those whose CPU time for a message is also reported apart.
  Dialect dialect = Dialect::ramen;
  Transport transport = Transport::websocket;
  Workload workload = Workload::fan_out;
  std::uint32_t subscribers = 1000;
  std::uint32_t array_size = 1;  ///< Messages in each per-user request.
  bool tls = false;              ///< `on` or `off`.
  bool compress = false;         ///< The same: whether streams ask for compression. No message is large enough for it.
  double rate = 0;  ///< Messages a second, whose latency is then measured. Without it, as many as the server takes.
  double change_rate = 0;  ///< Changes of subscription a second, beside the publishing.
  Changers changers = Changers::subscribers;
  std::uint32_t backlog = 10;  ///< Messages that wait for each user in `reconnect`.
  Seconds save_delay{0};       ///< How long the server may put off work for its store.
  Seconds warm_up{1};          ///< Unmeasured traffic first; for `idle`, the wait before connecting.
  Seconds seconds{3};          ///< How long the measured publishing goes on; for `idle`, the wait after connecting.
};

/// Throws on an unknown flag or a bad value, naming it.
Options parse_options(int argc, char** argv);

}  // namespace ramen::load
