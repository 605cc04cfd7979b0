#pragma once

#include <boost/endian/conversion.hpp>
#include <span>
#include <string>
#include <string_view>

#include "gateway/store/shared/storage.hpp"

/// Values as Lua's `struct` has them, which costs Redis less than arguments as text. A number is a double, so it is
/// exact up to 2^53, and that stands for anything higher.
namespace ramen::packing {

inline constexpr std::uint64_t highest = std::uint64_t{1} << 53U;

inline void put(std::string& out, std::uint64_t number) {
  std::array<unsigned char, sizeof(double)> bytes{};
  boost::endian::endian_store<double, sizeof(double), boost::endian::order::little>(
      bytes.data(), static_cast<double>(std::min(number, highest)));
  out.append(bytes.begin(), bytes.end());
}

inline void put(std::string& out, bool flag) {
  out += static_cast<char>(flag);
}

inline void put(std::string& out, Duration time) {
  put(out, static_cast<std::uint64_t>(time.count()));
}

inline void put(std::string& out, Time time) {
  put(out, time.time_since_epoch());
}

inline void put(std::string& out, std::span<const Position> positions) {
  for (const Position position : positions) put(out, position);
}

std::string pack(const auto&... values) {
  std::string out;
  out.reserve(sizeof...(values) * sizeof(double));
  (put(out, values), ...);
  return out;
}

/// Each takes a number from the front of `bytes`; 0 if there is none.
inline double take_double(std::string_view& bytes) {
  std::array<unsigned char, sizeof(double)> own{};
  if (bytes.size() < own.size()) return 0;
  std::copy_n(bytes.begin(), own.size(), own.begin());
  bytes.remove_prefix(own.size());
  return boost::endian::endian_load<double, sizeof(double), boost::endian::order::little>(own.data());
}

inline std::uint64_t take_number(std::string_view& bytes) {
  return static_cast<std::uint64_t>(take_double(bytes));
}

/// For Redis's own commands, rounded up.
inline std::uint64_t milliseconds_of(Duration time) {
  return static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::milliseconds>(time).count());
}

inline std::uint64_t milliseconds_of(Time time) {
  return milliseconds_of(time.time_since_epoch());
}

inline Time time_of(std::uint64_t number) {
  return number >= highest ? never : Time(Duration(number));
}

/// A number for a user, of which a topic's head has the sum over its holds. Its low bits check the rest, so the mean of
/// different ones is seldom another.
inline std::uint64_t checked_owner(std::uint64_t hash) {
  constexpr std::uint64_t check_bits = 0xFFF;
  const std::uint64_t number = hash & ((std::uint64_t{1} << 46U) - 1) & ~check_bits;
  return number | (scrambled(number) & check_bits);
}

/// The field `head` of a log or a room, as `head.lua` has it. What a short one leaves out is 0.
struct Head {
  explicit Head(std::string_view bytes, Time now = {}) {
    std::array<std::uint64_t, 20> fields{};
    for (auto& field : fields) field = take_number(bytes);
    const auto [born, last, version, as_of, added, size, tidy_at, count, readers, due, soonest, kept_until, internal,
                internal_until, owners, receipts, waiting, first_key, next_key, retains] = fields;
    dropped = as_of;
    log = {born,       last,         version,
           added,      size,         count,
           readers,    time_of(due), internal > 0 || time_of(internal_until) > now,
           retains > 0};
    constexpr std::uint64_t most_devices = 64;
    const std::uint64_t mean = readers == 0 || readers > most_devices ? 0 : owners / readers;
    if (mean * readers == owners && mean == checked_owner(mean)) owner = mean;
  }

  shared::LogHead log;
  std::uint64_t dropped = 0;  ///< Of a room.
  std::uint64_t owner = 0;    ///< Stands for the user who has all of a topic's holds, if one has.
};

}  // namespace ramen::packing
