#include "protocol/hello.hpp"

#include "protocol/answers.hpp"
#include "protocol/json_writer.hpp"

namespace ramen {

std::string Hello::encode(OrderedJson object) const {
  object["epoch"] = device.epoch;
  object = with_topics(std::move(object), device.topics);
  object["heartbeat_ms"] = heartbeat.count();
  return json_text(object);
}

}  // namespace ramen
