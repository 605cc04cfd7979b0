#pragma once

#include <nlohmann/json.hpp>

#include "protocol/message_json.hpp"

namespace ramen {

/// JSON off the hot path is built as this, which keeps members in the order added. Only JSON that is already encoded,
/// such as a payload, is joined as text, because parsing it would round its numbers.
using OrderedJson = nlohmann::ordered_json;

/// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const OrderedJson& value);

inline void add_unless_empty(OrderedJson& object, const char* name, std::string_view text) {
  if (!text.empty()) object[name] = text;
}

inline OrderedJson text_or_null(std::string_view text) {
  return text.empty() ? OrderedJson() : OrderedJson(text);
}

/// `fields`, and then the payload as `data` or `data_base64`.
std::string json_text(const OrderedJson& fields, const Payload& payload);

}  // namespace ramen
