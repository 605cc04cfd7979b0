#include "protocol/hello.hpp"

#include "protocol/answers.hpp"
#include "protocol/json_writer.hpp"

namespace ramen {

std::string Hello::encode(OrderedJson object) const {
  object["epoch"] = device.epoch;
  object = with_topics(std::move(object), device.topics);
  object["heartbeat_ms"] = heartbeat.count();
  if (now) object["now_ms"] = std::chrono::floor<std::chrono::milliseconds>(*now).time_since_epoch().count();
  return json_text(object);
}

}  // namespace ramen
