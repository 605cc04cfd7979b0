#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "gateway/base/clock.hpp"
#include "gateway/net/loop.hpp"
#include "gateway/net/socket.hpp"

namespace ramen {

/// The addresses of a host, which may be a name. Throws `std::runtime_error` if it has none.
std::vector<Address> resolve(const std::string& host);

/// What all listeners share. With `most` open, a new socket takes a stranger's place, or waits in the kernel's queue.
struct Sockets {
  std::size_t most;
  Quota open = {};
  Strangers strangers = {};
};

class Listener final : Watch::Watcher {
 public:
  struct Options {
    std::string host;
    std::uint16_t port = 0;
    std::string_view flag;  ///< That gave the address.

    /// After which the kernel gives up on a peer that acknowledges nothing.
    std::chrono::milliseconds silence_limit{};
  };

  /// Binds at once; throws `std::runtime_error`. Each socket is charged to `open`, which is a part of `sockets.open`.
  Listener(Loop& loop, const Options& options, Sockets& sockets, Quota& open, std::function<void(Socket)> on_accept);

  std::uint16_t port() const;

 private:
  void on_readable() override;
  void pause();

  Descriptor fd_;
  Watch watch_;
  Timer timer_;
  Sockets& sockets_;
  Quota& open_;
  std::function<void(Socket)> on_accept_;
  Interval warnings_{std::chrono::seconds(10)};
};

}  // namespace ramen
