#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "gateway/base/clock.hpp"
#include "gateway/base/lifetime.hpp"
#include "gateway/net/host_port.hpp"
#include "gateway/net/loop.hpp"
#include "gateway/net/socket.hpp"

namespace ramen {

/// The address that listening on `host`, which may be a name, would bind. Throws `std::runtime_error` if it has none.
Address listening_address(const std::string& host);

/// What all listeners share. With `most` open, a new socket takes the place of one that has shown no credential, or
/// waits in the kernel's queue.
struct Sockets {
  std::size_t most;
  Quota open = {};
  Strangers strangers = {};
};

class Listener {
 public:
  struct Options {
    HostPort address;
    std::string_view flag;  ///< The flag that gave the address, for error messages.

    /// After which the kernel gives up on a peer that acknowledges nothing.
    std::chrono::milliseconds silence_limit{};
  };

  /// Binds at once; throws `std::runtime_error`. Each socket is charged to `open`, which is a part of `sockets.open`.
  Listener(Loop& loop, const Options& options, Sockets& sockets, Quota& open, std::function<void(Socket)> on_accept);

  ~Listener();

  std::uint16_t port() const;

 private:
  struct Acceptor;

  void wait();
  void accept_waiting();
  void pause();

  std::unique_ptr<Acceptor> acceptor_;
  Timer timer_;
  Sockets& sockets_;
  Quota& open_;
  std::function<void(Socket)> on_accept_;
  Interval warnings_{std::chrono::seconds(10)};
  Lifetime lifetime_;
};

}  // namespace ramen
