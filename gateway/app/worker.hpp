#pragma once

#include <memory>
#include <random>
#include <unordered_map>

#include "gateway/app/gateway.hpp"
#include "gateway/app/traffic_stats.hpp"
#include "gateway/app/turns.hpp"
#include "gateway/base/log.hpp"
#include "gateway/net/connection_set.hpp"
#include "gateway/transports/history_reads.hpp"
#include "gateway/transports/rooms.hpp"

namespace ramen {

class RpcHandler;
class Session;

/// One thread's part of the gateway. Other threads only post to its loop.
struct Worker {
  Worker(Gateway& shared, std::size_t place)
      : gateway(shared),
        settings(shared.settings),
        index(place),
        rooms(*this),
        history(*this),
        connections(loop, shared.budget, settings.write_timeout),
        ticker(loop) {}

  /// Runs `task` on `other`'s loop: at once, if that is this one.
  void run_on(Worker& other, std::function<void()> task) {
    if (&other == this) return task();
    other.loop.post(std::move(task));
  }

  /// Runs `call` on the loop of the user or room `name`, and `done` back on this one. `call` may throw `Error`.
  template <class T>
  void ask(std::string_view name, std::function<void(Worker&, Done<T>)> call, Done<T> done) {
    Worker& owner = gateway.worker_of(name);
    if (&owner != this) {
      done = [this, done = std::move(done)](Result<T> result) {
        loop.post([done, result = std::move(result)]() mutable { done(std::move(result)); });
      };
    }
    run_on(owner, [&owner, call = std::move(call), done = std::move(done)] {
      try {
        call(owner, done);
      } catch (const Error& error) {
        done(error);
      } catch (const std::exception& cause) {
        log::unexpected(cause);
        done(internal_error());
      }
    });
  }

  /// As `Store::change_topics`, from any loop. A user's changes are made one at a time, because each holds copies of
  /// all the device's topics until it is answered. `refusal` is asked when its turn comes, on the user's loop.
  void change_topics(const TopicChange& change, std::function<std::optional<Error>()> refusal, Done<TopicSet> done);

  Gateway& gateway;
  const Settings& settings;
  std::size_t index;
  TrafficStats stats;
  Rooms rooms;
  HistoryReads history;
  Loop loop;
  std::unique_ptr<Store> store;
  std::unordered_map<const Session*, std::string> presences;  ///< The connected devices, while there are triggers.
  ConnectionSet connections;
  std::unordered_map<const RpcHandler*, std::shared_ptr<RpcHandler>> rpcs;
  Turns topic_turns;
  std::uint64_t key_generation = 0;  ///< That of the keys which its streams were last checked against.
  Timer ticker;
};

}  // namespace ramen
