#include "gateway/store/redis/message_pack.hpp"

#include <bit>

#include "core/encoding.hpp"

namespace ramen::message_pack {
namespace {

class Parser {
 public:
  explicit Parser(std::string_view bytes) : bytes_(bytes) {}

  Value value(unsigned depth = 0) {
    constexpr unsigned deepest = 16;
    if (depth > deepest) throw encoding::Damaged();
    const std::uint64_t tag = integer(1);
    if (tag < 0x80) return number(static_cast<double>(tag));
    if (tag < 0x90) return table(tag - 0x80, true, depth);
    if (tag < 0xA0) return table(tag - 0x90, false, depth);
    if (tag < 0xC0) return text(tag - 0xA0);
    if (tag == 0xC0) return {};
    if (tag == 0xC2 || tag == 0xC3) return number(tag == 0xC3 ? 1 : 0);
    if (tag == 0xCA) return number(static_cast<double>(std::bit_cast<float>(static_cast<std::uint32_t>(integer(4)))));
    if (tag == 0xCB) return number(std::bit_cast<double>(integer(8)));
    if (tag < 0xCC) throw encoding::Damaged();
    if (tag < 0xD0) return number(static_cast<double>(integer(1U << (tag - 0xCC))));
    if (tag < 0xD4) return number(static_cast<double>(signed_integer(1U << (tag - 0xD0))));
    if (tag < 0xD9) throw encoding::Damaged();
    if (tag < 0xDC) return text(integer(1U << (tag - 0xD9)));
    if (tag < 0xE0) return table(integer(tag % 2 == 0 ? 2 : 4), tag >= 0xDE, depth);
    return number(static_cast<double>(tag) - 256);
  }

 private:
  static Value number(double value) { return {false, value, {}, {}, {}}; }
  Value text(std::size_t size) { return {false, 0, take(size), {}, {}}; }

  Value table(std::size_t size, bool is_map, unsigned depth) {
    Value result = number(0);
    while (result.items.size() < size) {
      if (is_map) result.keys.push_back(value(depth + 1));
      result.items.push_back(value(depth + 1));
    }
    return result;
  }

  std::string_view take(std::size_t size) {
    if (size > bytes_.size()) throw encoding::Damaged();
    return std::exchange(bytes_, bytes_.substr(size)).substr(0, size);
  }

  std::uint64_t integer(std::size_t size) {
    std::uint64_t result = 0;
    for (const char byte : take(size)) result = result << 8U | static_cast<unsigned char>(byte);
    return result;
  }

  std::int64_t signed_integer(std::size_t size) {
    const std::uint64_t sign = std::uint64_t{1} << (8 * size - 1);
    return static_cast<std::int64_t>((integer(size) ^ sign) - sign);
  }

  std::string_view bytes_;
};

}  // namespace

const Value& Value::operator[](std::string_view name) const {
  static const Value nil;
  const auto found = std::ranges::find(keys, name, &Value::text);
  return found == keys.end() ? nil : items[static_cast<std::size_t>(found - keys.begin())];
}

std::vector<Value> unpack(std::string_view bytes, std::size_t count) {
  Parser parser(bytes);
  std::vector<Value> values(count);
  if (!bytes.empty()) std::ranges::generate(values, [&parser] { return parser.value(); });
  return values;
}

}  // namespace ramen::message_pack
