#include "protocol/hello.hpp"

#include "protocol/json_writer.hpp"

namespace ramen {

std::string Hello::encode(OrderedJson object) const {
  object["epoch"] = device.epoch;
  object["topics"] = device.topics.list();
  object["heartbeat_ms"] = heartbeat.count();
  return json_text(object);
}

}  // namespace ramen
