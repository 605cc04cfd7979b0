#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tests/bench/load/tls.hpp"

namespace ramen::load {

/// The connections to a server on loopback, spread evenly over its ports. They share one read buffer, which therefore
/// stays in the cache.
class Poller {
 public:
  Poller(std::vector<std::uint16_t> ports, bool tls);
  ~Poller();
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;

  /// Waits up to `timeout` for input, and reads once from each connection that has some.
  void poll(std::chrono::milliseconds timeout);

 private:
  friend class Connection;

  std::vector<std::uint16_t> ports_;
  int epoll_;
  std::optional<TlsContext> tls_;
  std::uint32_t opened_ = 0;
  std::vector<char> buffer_;
};

/// A TCP connection that never blocks. Its end by the server, like any error, is a failure.
class Connection {
 public:
  explicit Connection(Poller& poller);
  virtual ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// What the socket does not take now, as during a handshake, follows when it can.
  void send(std::string_view bytes);

 private:
  friend class Poller;

  /// Handles what it can of `input` and returns how many bytes that was. The rest comes again, with more after it.
  virtual std::size_t consume(std::string_view input) = 0;

  void flush();
  void read(std::span<char> buffer);
  void watch(int operation, bool writable);

  /// Each returns how many bytes it moved, which is 0 if it would have had to wait.
  std::size_t write_some(std::string_view bytes);
  std::size_t read_some(std::span<char> room);

  int epoll_;
  int socket_;
  bool watches_writable_ = false;
  std::optional<TlsSession> tls_;
  std::string unsent_;
  std::string unconsumed_;
};

}  // namespace ramen::load
