#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/device.hpp"

namespace ramen::encoding {

// How stores write values. Numbers are LEB128; a text is its length and its bytes; a list is its length and its items.
// A struct has one `layout(io, value)`, which serves both the writer and the reader, and is found by its arguments.

template <class T>
concept Number = std::is_unsigned_v<T> || std::is_enum_v<T>;

template <class T, class Plain>
concept Is = std::same_as<std::remove_const_t<T>, Plain>;

struct Damaged : std::runtime_error {
  Damaged() : std::runtime_error("a record in it is damaged") {}
};

// Numbers of a fixed size, lowest byte first.

inline void put_fixed(char* out, std::uint64_t value, std::size_t bytes) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < bytes; ++i) out[i] = static_cast<char>(value >> (8 * i));
}

inline std::uint64_t get_fixed(std::string_view bytes, std::size_t at, std::size_t size) {
  if (at + size > bytes.size()) throw Damaged();
  std::uint64_t value = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < size; ++i) value |= std::uint64_t{static_cast<unsigned char>(bytes[at + i])} << (8 * i);
  return value;
}

class Writer {
 public:
  static constexpr bool reads = false;

  explicit Writer(std::string& out) : out_(out) {}
  void operator()(const auto&... values) {
    (put(values), ...);
    flush();
  }

 private:
  static constexpr std::size_t number_bytes = 10;

  void flush() { out_.append(buffer_.data(), std::exchange(size_, 0)); }

  template <Number T>
  void put(const T& number) {
    if (size_ + number_bytes > buffer_.size()) flush();
    auto value = static_cast<std::uint64_t>(number);
    std::size_t size = size_;
    for (; value >= 0x80; value >>= 7U) buffer_[size++] = static_cast<char>(value | 0x80U);
    buffer_[size++] = static_cast<char>(value);
    size_ = size;
  }
  void put(const Duration& time) { put(static_cast<std::uint64_t>(time.count())); }
  void put(const Time& time) { put(time.time_since_epoch()); }
  void put(const std::string_view& text) {
    put(text.size());
    if (text.empty()) return;
    flush();
    out_ += text;
  }
  void put(const std::string& text) { put(std::string_view(text)); }
  void put(const TopicSet& topics) { put(topics.list()); }

  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  template <class T, std::size_t size>
  void put(const std::array<T, size>& items) {
    for (const T& item : items) put(item);
  }
  template <class T>
  void put(const T& whole) {
    layout(*this, whole);
  }

  std::string& out_;
  std::array<char, 64> buffer_{};  ///< Appending each number by itself costs more than all the rest.
  std::size_t size_ = 0;
};

/// Moves `bytes` past what it reads. Throws `Damaged`.
class Reader {
 public:
  static constexpr bool reads = true;

  explicit Reader(std::string_view& bytes) : bytes_(bytes) {}
  void operator()(auto&... values) { (get(values), ...); }

  /// The length of a list or a text.
  std::size_t length() {
    const auto value = number();
    require(value <= bytes_.size());
    return value;
  }

 private:
  [[noreturn, gnu::noinline]] static void fail() { throw Damaged(); }
  static void require(bool condition) {
    if (!condition) fail();
  }

  std::uint64_t number() {
    std::uint64_t value = 0;
    const std::size_t most = std::min<std::size_t>(bytes_.size(), 10);
    for (std::size_t i = 0; i < most; ++i) {
      const auto byte = static_cast<unsigned char>(bytes_[i]);
      value |= std::uint64_t{byte & 0x7FU} << (7 * i);
      if (byte >= 0x80) continue;
      bytes_.remove_prefix(i + 1);
      return value;
    }
    fail();
  }

  template <Number T>
  void get(T& value) {
    const auto raw = number();
    if constexpr (std::same_as<T, Priority>) require(raw < priority_names.size());
    if constexpr (std::same_as<T, Fate>) require(raw < fate_names.size());
    if constexpr (std::same_as<T, Gap>) require(raw < gap_names.size());
    if constexpr (std::same_as<T, MessageKind>) require(raw <= static_cast<unsigned>(MessageKind::ack));
    value = static_cast<T>(raw);
  }
  void get(Duration& time) { time = Duration(static_cast<Duration::rep>(number())); }
  void get(Time& time) { time = Time(Duration(static_cast<Duration::rep>(number()))); }
  void get(std::string_view& text) {
    const auto size = length();
    text = bytes_.substr(0, size);
    bytes_.remove_prefix(size);
  }
  void get(std::string& text) {
    std::string_view view;
    get(view);
    text = view;
  }
  void get(TopicSet& topics) {
    std::vector<std::string> list;
    get(list);
    topics = TopicSet(std::move(list));
  }

  template <class T>
  void get(std::optional<T>& value) {
    value.reset();
    if (number() != 0) get(value.emplace());
  }
  template <class T>
  void get(std::vector<T>& items) {
    items.resize(length());
    for (T& item : items) get(item);
  }
  template <class T, std::size_t size>
  void get(std::array<T, size>& items) {
    for (T& item : items) get(item);
  }
  template <class T>
  void get(T& whole) {
    layout(*this, whole);
  }

  std::string_view& bytes_;
};

void layout(auto& io, Is<MessageId> auto& id) {
  io(id.high, id.low);
}
void layout(auto& io, Is<MessageRecord> auto& record) {
  io(record.id, record.type, record.time, record.ever_sent, record.fate, record.topic);
}
void layout(auto& io, Is<PendingRecord> auto& record) {
  io(record.id, record.type, record.time, record.ever_sent, record.topic, record.priority, record.expires_at);
}
void layout(auto& io, Is<Replay> auto& replay) {
  io(replay.after);
}

void layout(auto& io, Is<Grants> auto& grants) {
  io(grants.topics, grants.version);
}

/// What every store keeps of a message, besides its texts, id and position.
void message_fields(auto& io, Is<Message> auto& message) {
  io(message.published_at, message.expires_at, message.priority, message.receipt, message.has_default_ttl, message.kind,
     message.once, message.fallback_after, message.retain, message.is_clients);
}

void layout(auto& io, Is<DeviceName> auto& name) {
  io(name.device, name.app);
}
void layout(auto& io, Is<DeviceContext> auto& context) {
  io(context.platform, context.version, context.locale, context.user_agent);
}

std::string encode(const auto& value) {
  std::string out;
  Writer{out}(value);
  return out;
}

template <class T>
T decode(std::string_view bytes) {
  T value;
  Reader{bytes}(value);
  return value;
}

}  // namespace ramen::encoding
