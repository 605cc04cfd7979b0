#pragma once

#include <map>

#include "gateway/store/redis/witness.hpp"

namespace ramen {

/// Finds the losses that no witness's count can show. After a primary has restarted, each gateway checks its own last
/// writes there. If one has died too, no one knows what it had written, so that is taken for a loss.
///
/// Every gateway signs each primary's witness, once a second, with the server process that it has found sound.
class RedisRollCall {
 public:
  RedisRollCall(RedisContext& context, RedisWitness& witness) : context_(context), witness_(witness) {}

  /// The leader reads the others' signatures.
  void tick(Instant now, bool is_leader);

  /// For a gateway that stops.
  void leave();

 private:
  struct Server {
    std::string process;
    Time started = {};                     ///< To the second.
    std::optional<Instant> signing_since;  ///< With no failure. Whenever this gateway can sign, the others can.
    std::uint64_t run = 0;                 ///< The store's, when this gateway last signed.
    bool is_busy = false;
    std::uint64_t last_process_run = 0;  ///< `run` under the last process, or 0 if this gateway never met one.
    std::string cursor = "0";
  };

  void ask(const std::string& key, Server& server, bool is_leader);
  void sign(const std::string& key, Server& server, bool is_leader);
  void read(const std::string& key, Server& server);
  void strike_own(const std::string& key);

  RedisContext& context_;
  RedisWitness& witness_;
  std::map<std::string, Server> servers_;  ///< By the key of its witness.
  Interval rounds_{std::chrono::seconds(1)};
  bool has_left_ = false;
};

}  // namespace ramen
