#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

/// permessage-deflate (RFC 7692), with no context kept on either side. Beast's own would hold a compressor and an
/// inflater for the life of each connection.
namespace ramen {

struct DeflateTerms {
  /// The value of `Sec-WebSocket-Extensions` that agrees to them.
  std::string answer() const;

  /// The largest text that may be deflated. In one that fits the client's window, nothing can refer further back.
  std::uint32_t most_text_bytes() const;

  unsigned window_bits = 0;  ///< The limit that the client has set, or 0.
};

/// The first offer in a `Sec-WebSocket-Extensions` that is permessage-deflate, and well formed.
std::optional<DeflateTerms> agree_to_deflate(std::string_view offers);

/// Has a client's deflated messages pass through Beast as binary ones, and remembers which they were. It checks
/// nothing: a mark in the wrong place stays there, for Beast to refuse.
class DeflateMarks {
 public:
  enum class Kind : char { plain, deflated_text, deflated_binary };

  /// Takes the marks off the client's next bytes.
  void remove_from(std::span<char> bytes);

  /// What the next message that Beast gives had been.
  Kind take();

 private:
  void read_header_byte(char& byte);

  std::string kinds_;
  std::uint32_t taken_ = 0;
  std::uint8_t header_read_ = 0;
  std::uint8_t length_end_ = 0;
  std::uint8_t header_end_ = 0;
  std::uint64_t payload_left_ = 0;
};

}  // namespace ramen
