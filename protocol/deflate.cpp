#include "protocol/deflate.hpp"

#define ZLIB_CONST
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <new>

#include "core/assert.hpp"

namespace ramen {
namespace {

/// Negative asks zlib for bare blocks, with no header.
constexpr int raw_window_bits = -MAX_WBITS;

/// With zlib's own, fan-out of small messages over gzip is a sixth slower.
std::uint32_t crc_after(std::uint32_t crc, std::string_view text) {
  return libdeflate_crc32(crc, text.data(), text.size());
}

void read_from(z_stream& stream, std::string_view bytes) {
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
}

/// Makes `out` this large, and has the stream write on after what it has written.
void write_to(z_stream& stream, std::string& out, std::size_t size) {
  out.resize(size);
  stream.next_out = reinterpret_cast<Bytef*>(out.data()) + stream.total_out;
  stream.avail_out = static_cast<uInt>(size - stream.total_out);
}

}  // namespace

Deflater::Deflater() : stream_(std::make_unique<z_stream>()) {
  constexpr int memory_level = 8;
  if (deflateInit2(stream_.get(), Z_DEFAULT_COMPRESSION, Z_DEFLATED, raw_window_bits, memory_level,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
}

Deflater::~Deflater() {
  deflateEnd(stream_.get());
}

Deflated Deflater::deflate(std::string_view text) {
  z_stream& stream = *stream_;
  Deflated result{{},
                  static_cast<std::uint32_t>(text.size()),
                  crc_after(0, text),
                  static_cast<std::uint32_t>(crc32_combine_gen(static_cast<z_off_t>(text.size())))};
  deflateReset(&stream);
  read_from(stream, text);
  constexpr std::size_t room_to_flush = 16;
  write_to(stream, result.blocks, deflateBound(&stream, text.size()) + room_to_flush);
  const int status = ::deflate(&stream, Z_SYNC_FLUSH);
  RAMEN_ASSERT(status == Z_OK && stream.avail_in == 0 && stream.avail_out > 0);
  result.blocks.resize(stream.total_out);
  result.blocks.shrink_to_fit();
  return result;
}

void make_stored_blocks(std::string& out, std::size_t start) {
  while (start < out.size()) {
    const std::size_t size = std::min<std::size_t>(out.size() - start, 0xFFFF);
    const std::array<char, 5> header{0, static_cast<char>(size), static_cast<char>(size >> 8U),
                                     static_cast<char>(~size), static_cast<char>(~size >> 8U)};
    out.insert(start, header.data(), header.size());
    start += header.size() + size;
  }
}

std::optional<std::string> inflated(std::string_view blocks, std::size_t most_bytes) {
  z_stream stream{};
  if (inflateInit2(&stream, raw_window_bits) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ends(&stream, inflateEnd);
  const std::string input = std::string(blocks).append(deflate_tail);
  read_from(stream, input);
  std::string text;
  const auto is_whole = [&stream] {
    constexpr unsigned between_blocks = 128;
    return stream.avail_in == 0 && (static_cast<unsigned>(stream.data_type) & between_blocks) != 0;
  };
  int status = Z_OK;
  do {
    write_to(stream, text, std::min(most_bytes + 1, 4 * std::max(input.size(), text.size())));
    status = inflate(&stream, Z_SYNC_FLUSH);
    if (stream.total_out > most_bytes) return text;
  } while (status == Z_OK && stream.avail_out == 0 && !is_whole());
  text.resize(stream.total_out);
  // A sender may end with a final block, and then one byte that stands for an empty block.
  if (status == Z_STREAM_END && stream.avail_in <= 1 + deflate_tail.size()) return text;
  return is_whole() && status == Z_OK ? std::optional(std::move(text)) : std::nullopt;
}

void GzipBody::store(std::string& out, std::size_t start) {
  const std::string_view plain = std::string_view(out).substr(start);
  crc_ = crc_after(crc_, plain);
  size_ += static_cast<std::uint32_t>(plain.size());
  make_stored_blocks(out, start);
}

void GzipBody::append(std::string& out, const Deflated& text) {
  crc_ = static_cast<std::uint32_t>(crc32_combine_op(crc_, text.text_crc, text.crc_shift));
  size_ += text.text_size;
  out += text.blocks;
}

std::string GzipBody::ending() const {
  std::string out("\x03\0", 2);  // An empty final block.
  for (const std::uint32_t number : {crc_, size_}) {
    for (unsigned shift = 0; shift < 32; shift += 8) out += static_cast<char>(number >> shift);
  }
  return out;
}

}  // namespace ramen
