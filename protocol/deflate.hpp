#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct z_stream_s;

/// DEFLATE (RFC 1951) in pieces that refer to nothing outside themselves, so that one piece can go to many readers,
/// each with something else before it.
namespace ramen {

/// Ends every piece. WebSocket leaves it off the wire.
inline constexpr std::string_view deflate_tail{"\0\0\xFF\xFF", 4};

inline std::string_view without_tail(std::string_view blocks) {
  return blocks.substr(0, blocks.size() - deflate_tail.size());
}

/// A text as blocks that end on a whole byte, with `deflate_tail`. None of them is final.
struct Deflated {
  std::string blocks;
  std::uint32_t text_size = 0;
  std::uint32_t text_crc = 0;
  std::uint32_t crc_shift = 0;  ///< What zlib needs to join `text_crc` to that of the bytes before.
};

/// It holds about 260 KiB, and nothing of one text bears on the next.
class Deflater {
 public:
  Deflater();
  ~Deflater();

  Deflated deflate(std::string_view text);

 private:
  std::unique_ptr<z_stream_s> stream_;
};

/// Turns the bytes of `out` from `start` on into stored blocks, which hold them as they are.
void make_stored_blocks(std::string& out, std::size_t start);

/// Inflates blocks that lack their `deflate_tail`. It stops, and gives a text of `most_bytes` + 1, if there is more
/// than that. None if they are malformed.
std::optional<std::string> inflated(std::string_view blocks, std::size_t most_bytes);

/// The body of an answer in gzip (RFC 1952), written as it goes. It holds no compressor.
class GzipBody {
 public:
  static constexpr std::string_view header{"\x1F\x8B\x08\0\0\0\0\0\0\xFF", 10};

  /// Takes in the plain bytes of `out` from `start` on.
  void store(std::string& out, std::size_t start);

  void append(std::string& out, const Deflated& text);
  std::string ending() const;

 private:
  std::uint32_t crc_ = 0;
  std::uint32_t size_ = 0;  ///< It wraps around, as the format has it.
};

}  // namespace ramen
