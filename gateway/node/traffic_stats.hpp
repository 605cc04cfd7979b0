#pragma once

#include "core/histogram.hpp"
#include "gateway/base/done.hpp"
#include "gateway/http/http_server.hpp"

namespace ramen {

enum class StreamKind : std::uint8_t { sse, websocket, chat, grpc, transistor };

inline constexpr std::array<std::string_view, 5> stream_kind_names{"sse", "websocket", "chat", "grpc", "transistor"};

/// What is done to a user or a message.
enum class UserAction : std::uint8_t { grant, ungrant, revoke, erase, sign_out, renew, withdraw, lookup };
inline constexpr std::array<std::string_view, 8> user_action_names{"grant",    "ungrant", "revoke",   "erase",
                                                                   "sign_out", "renew",   "withdraw", "lookup"};

/// What it took to send a large message to a reader that accepts compression.
enum class Compression : std::uint8_t { done, reused, skipped };
inline constexpr std::array<std::string_view, 3> compression_names{"done", "reused", "skipped"};

/// What one loop's connections have done. The loops' figures are summed when they are asked for.
struct TrafficStats {
  std::uint64_t& streams_of(StreamKind kind) { return streams[static_cast<std::size_t>(kind)]; }
  std::uint64_t& closes_for(CloseReason reason) { return closes[static_cast<std::size_t>(reason)]; }

  void count(UserAction action) { ++actions[static_cast<std::size_t>(action)]; }

  void count(Compression work) { ++compressions[static_cast<std::size_t>(work)]; }

  /// `done`, but counting a success.
  template <class T>
  Done<T> counting(UserAction action, Done<T> done) {
    return [this, action, done = std::move(done)](Result<T> result) {
      if (result) count(action);
      done(std::move(result));
    };
  }

  TrafficStats& operator+=(const TrafficStats& other) {
    http.connections += other.http.connections;
    for (const auto& [status, count] : other.http.responses) http.responses[status] += count;
    for (std::size_t i = 0; i < streams.size(); ++i) streams[i] += other.streams[i];
    for (std::size_t i = 0; i < closes.size(); ++i) closes[i] += other.closes[i];
    for (std::size_t i = 0; i < actions.size(); ++i) actions[i] += other.actions[i];
    for (std::size_t i = 0; i < compressions.size(); ++i) compressions[i] += other.compressions[i];
    write_latency += other.write_latency;
    round_trip += other.round_trip;
    return *this;
  }

  HttpStats http;
  std::array<std::uint64_t, stream_kind_names.size()> streams{};  ///< Those that are open.
  std::array<std::uint64_t, close_reason_names.size()> closes{};
  std::array<std::uint64_t, user_action_names.size()> actions{};
  std::array<std::uint64_t, compression_names.size()> compressions{};
  Histogram write_latency;  ///< From publishing, for each message sent.
  Histogram round_trip;
};

}  // namespace ramen
