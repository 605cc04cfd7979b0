#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/quota.hpp"
#include "gateway/net/address.hpp"
#include "gateway/net/descriptor.hpp"
#include "gateway/net/strangers.hpp"
#include "gateway/net/tls.hpp"

namespace ramen {

/// A connected, non-blocking TCP socket, plain or with TLS. It belongs to no loop, so it can move between them.
struct Socket {
  enum class Outcome : std::uint8_t { done, wants_read, wants_write, ended, failed, timed_out };
  struct Transfer {
    std::size_t bytes = 0;
    Outcome outcome = Outcome::done;
  };

  /// `buffer` must hold a whole TLS record, or the rest would wait where the kernel does not report it.
  Transfer read(std::span<char> buffer);

  /// Writes as much as the kernel takes. What it leaves must be the start of the next write.
  Transfer write(std::string_view bytes);

  bool has_room() const;

  /// The cause of an outcome that ends the connection. Ask at once.
  std::string failure(Outcome outcome);

  /// Lets the kernel take all that it has room for, so that a goodbye can be queued even behind a backlog.
  void lift_unsent_limit();
  void shut_down_output();

  /// Both ways, for all that have a descriptor of it.
  void shut_down();

  Descriptor fd;
  TlsSession tls;
  Address peer;
  std::uint16_t peer_port = 0;
  Charge place;                                 ///< Counts it against the limit on open sockets.
  Charge seat;                                  ///< Counts it against `--max-connections`, once it is let in.
  std::unique_ptr<Strangers::Ticket> stranger;  ///< Until then, lets it be evicted to make room.
};

}  // namespace ramen
