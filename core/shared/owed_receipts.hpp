#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/encoding.hpp"
#include "core/limits.hpp"
#include "core/message.hpp"
#include "core/text.hpp"

namespace ramen::shared {

/// What a device keeps of the topics' messages that it lists and that want a receipt. A topic's log does not know who
/// lists a message, and so may let it go first. Every subscriber stores this, so a message takes about 25 bytes.
class OwedReceipts {
 public:
  /// Past this many bytes of different types, a message's is left out.
  static constexpr std::size_t most_type_bytes = 32 * kib;

  struct Item {
    std::size_t list = 0;  ///< Of the device's.
    Position position = 0;
    Time expires_at;
    MessageId id;
    Priority priority = Priority::medium;
    bool has_dedup_key = false;
    std::size_t type = 0;  ///< With `trail`, an index of the texts.
    std::size_t trail = 0;
  };

  void add(std::size_t list, const Message& message);

  const std::vector<Item>& items() const { return items_; }

  /// With no more than a receipt needs.
  std::unique_ptr<Message> message_of(const Item& item) const;

  void write(encoding::Writer& writer) const;

  /// Throws `encoding::Damaged`.
  void read(encoding::Reader& reader);

 private:
  std::size_t index_of(std::string_view text);

  std::vector<Item> items_;
  std::vector<std::string> texts_;
  TextMap<std::size_t> indexes_;  ///< Of the texts that `add` has met.
  std::size_t text_bytes_ = 0;
};

}  // namespace ramen::shared
