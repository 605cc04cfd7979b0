#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "gateway/net/loop.hpp"
#include "gateway/net/websocket_deflate.hpp"

namespace ramen {

/// What a client's handshake asks for.
struct WebSocketOffer {
  std::string key;
  std::string subprotocol;  ///< The one to agree to, or empty.
  std::optional<DeflateTerms> deflate;
};

/// The part of a WebSocket that Beast does: the handshake's answer, reading, and the answers to pings and closes.
/// It touches no socket: its output joins the connection's one queue, and so never lands inside another frame.
class WebSocketReader {
 public:
  class Owner {
   public:
    /// Whole frames, or the handshake's answer.
    virtual void on_output(std::string_view bytes) = 0;

    /// All that was fed has been read.
    virtual void on_input_needed() = 0;

    /// No other message is read until `read_next`.
    virtual void on_message(std::string_view payload) = 0;

    /// The owner is to send a close frame with this code: the peer's own, or the one for the rule that it broke.
    virtual void on_close(unsigned code, bool is_peers) = 0;

   protected:
    ~Owner() = default;
  };

  /// Outputs the answer to the handshake, with this `Date`. `max_message_bytes` holds for a message as inflated.
  WebSocketReader(Loop& loop, Owner& owner, const WebSocketOffer& offer, std::string_view date,
                  std::size_t max_message_bytes);
  ~WebSocketReader();

  void feed(std::string_view bytes);
  void read_next();

  /// Whether the last message inflated to far more than its client had to send.
  bool was_swollen() const;

  /// What was fed and has not been given as a message.
  std::size_t held_bytes() const;

 private:
  struct State;

  void give(std::string_view payload);

  std::shared_ptr<State> state_;  ///< Shared with Beast's read, which writes to its buffer until it completes.
  Owner& owner_;
  Lifetime lifetime_;
};

}  // namespace ramen
