#include "protocol/bye.hpp"

#include "protocol/json_writer.hpp"

namespace ramen {

std::string Bye::encode(OrderedJson object) const {
  object["reason"] = name_of(reason);
  object["reconnect"] = reconnect;
  if (reconnect) object["retry_ms"] = retry.count();
  return json_text(object);
}

}  // namespace ramen
