#include "protocol/json_writer.hpp"

#include "protocol/base64.hpp"
#include "protocol/json_text.hpp"

namespace ramen {

std::string json_text(const OrderedJson& value) {
  std::string out;
  append_on_one_line(out, value.dump(-1, ' ', false, OrderedJson::error_handler_t::replace));
  return out;
}

std::string json_text(const OrderedJson& fields, const Payload& payload) {
  std::string out = json_text(fields);
  if (payload.is_json) {
    add_raw_member(out, "data", payload.bytes);
  } else {
    add_raw_member(out, "data_base64", json_string(encode_base64(payload.bytes)));
  }
  return out;
}

}  // namespace ramen
