#include "core/message_records.hpp"

#include "core/text.hpp"

namespace ramen {

MessageRecord MessageRecord::of(const Message& message, Time time, bool ever_sent, Fate fate) {
  std::string topic(truncated(message.topic(), topic_bytes));
  if (topic.size() < message.topic().size()) topic += "…";
  return {message.id, std::string(message.type()), time, ever_sent, fate, std::move(topic)};
}

}  // namespace ramen
