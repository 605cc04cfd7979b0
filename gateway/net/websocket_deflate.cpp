#include "gateway/net/websocket_deflate.hpp"

#include <algorithm>
#include <boost/beast/http/rfc7230.hpp>
#include <limits>
#include <set>

#include "core/assert.hpp"
#include "core/text.hpp"

namespace ramen {
namespace {

constexpr unsigned most_window_bits = 15;

std::optional<DeflateTerms> terms_of(const boost::beast::http::param_list& parameters) {
  DeflateTerms terms;
  std::set<std::string> seen;
  for (const auto& [given_name, value] : parameters) {
    const std::string name = lower_case(given_name);
    const auto bits = parse_unsigned(value).value_or(0);
    const bool is_window = bits >= 8 && bits <= most_window_bits;
    const bool is_valid = name == "server_max_window_bits"   ? is_window
                          : name == "client_max_window_bits" ? is_window || value.empty()
                                                             : value.empty() && (name == "server_no_context_takeover" ||
                                                                                 name == "client_no_context_takeover");
    if (!is_valid || !seen.insert(name).second) return std::nullopt;
    if (name == "server_max_window_bits") terms.window_bits = static_cast<unsigned>(bits);
  }
  return terms;
}

}  // namespace

std::string DeflateTerms::answer() const {
  return "permessage-deflate; server_no_context_takeover; client_no_context_takeover" +
         (window_bits == 0 ? "" : "; server_max_window_bits=" + std::to_string(window_bits));
}

std::uint32_t DeflateTerms::most_text_bytes() const {
  return window_bits == 0 || window_bits == most_window_bits ? std::numeric_limits<std::uint32_t>::max()
                                                             : 1U << window_bits;
}

std::optional<DeflateTerms> agree_to_deflate(std::string_view offers) {
  // One at a time, since Beast gives an offer with no parameters those of the one before.
  for (const auto offer : split(offers, ',')) {
    for (const auto& [name, parameters] : boost::beast::http::ext_list(offer)) {
      if (const auto terms = equal_ignoring_case(name, "permessage-deflate") ? terms_of(parameters) : std::nullopt)
        return terms;
    }
  }
  return std::nullopt;
}

void DeflateMarks::remove_from(std::span<char> bytes) {
  while (!bytes.empty()) {
    if (header_read_ == 0 && payload_left_ > 0) {
      const auto skipped = std::min<std::uint64_t>(payload_left_, bytes.size());
      payload_left_ -= skipped;
      bytes = bytes.subspan(skipped);
    } else {
      read_header_byte(bytes.front());
      bytes = bytes.subspan(1);
    }
  }
}

/// RFC 6455, section 5.2.
void DeflateMarks::read_header_byte(char& byte) {
  constexpr unsigned final_bit = 0x80, mark_bit = 0x40, other_bits = 0x30, text = 1, binary = 2;
  const unsigned bits = static_cast<unsigned char>(byte);
  const unsigned place = header_read_++;
  if (place == 0) {
    const unsigned opcode = bits & 0xFU;
    if (opcode != text && opcode != binary) return;
    const Kind kind = (bits & mark_bit) == 0 ? Kind::plain
                      : opcode == text       ? Kind::deflated_text
                                             : Kind::deflated_binary;
    kinds_ += static_cast<char>(kind);
    if (kind != Kind::plain) byte = static_cast<char>((bits & (final_bit | other_bits)) | binary);
    return;
  }
  if (place == 1) {
    const unsigned length = bits & 0x7FU;
    payload_left_ = length < 126 ? length : 0;
    length_end_ = length < 126 ? 2 : length == 126 ? 4 : 10;
    header_end_ = static_cast<std::uint8_t>(length_end_ + (bits == length ? 0 : 4));
  } else if (place < length_end_) {
    payload_left_ = payload_left_ << 8U | bits;
  }
  if (header_read_ == header_end_) header_read_ = 0;
}

DeflateMarks::Kind DeflateMarks::take() {
  RAMEN_ASSERT(taken_ < kinds_.size());
  const auto kind = static_cast<Kind>(kinds_[taken_++]);
  if (taken_ > kinds_.size() / 2) kinds_ = kinds_.substr(std::exchange(taken_, 0));
  return kind;
}

}  // namespace ramen
