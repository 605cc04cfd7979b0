#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "tests/bench/load/connection.hpp"
#include "tests/bench/load/latencies.hpp"
#include "tests/bench/load/ledger.hpp"

namespace ramen::load {

/// What all subscribers of a run share.
struct Audience {
  Poller& poller;
  Ledger& ledger;
  bool acknowledges;
  bool reconnects;
  std::uint32_t connected = 0;                        ///< How many streams the server has accepted.
  std::optional<Latencies> latencies = std::nullopt;  ///< Set while messages are paced.
};

/// One user's stream. A subclass cuts it into messages and acknowledges them in its transport's way.
class Subscriber : public Connection {
 public:
  /// The last sequence number that was worth parsing, or 0.
  std::uint64_t seq() const { return seq_; }

 protected:
  Subscriber(Audience& audience, std::uint32_t user, int accepted_status);

  std::uint32_t user() const { return user_; }

  /// Takes the next message's sequence number from after `label`, if it will be needed.
  void note_seq(std::string_view label, std::string_view text);

  /// Records a message, in any envelope. Anything without a payload, such as a `gap` or a `bye`, is a failure.
  void receive(std::string_view message);

 private:
  static constexpr std::uint32_t ack_every = 256;

  /// Whether the next message is one to acknowledge. Each user starts at its own point in the cycle, so that a short
  /// run holds as many acknowledgements for each delivery as an endless one.
  bool ack_due() const { return audience_.acknowledges && (user_ + received_ + 1) % ack_every == 0; }

  std::size_t consume(std::string_view input) final;

  /// As `consume`, for what follows the response's head. Chunks are read in place, so each must hold whole lines.
  std::size_t consume_body(std::string_view input);

  /// As `consume`, for the body without its chunks' framing.
  virtual std::size_t consume_stream(std::string_view input) = 0;

  /// Acknowledges everything up to `seq()`.
  virtual void acknowledge() = 0;

  Audience& audience_;
  std::uint32_t user_;
  std::uint32_t received_ = 0;
  std::uint64_t seq_ = 0;
  int accepted_status_;
  bool connected_ = false;
  bool chunked_ = false;
};

}  // namespace ramen::load
