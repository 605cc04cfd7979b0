#include "core/changes.hpp"

#include "core/encoding.hpp"
#include "core/states.hpp"

namespace ramen {

std::string device_record_name(std::string_view device, std::string_view app) {
  return encoding::encode(std::array{device, app});
}

std::optional<DeviceName> device_in_record_name(std::string_view name) {
  try {
    return encoding::decode<DeviceName>(name);
  } catch (const encoding::Damaged&) {
    return std::nullopt;
  }
}

std::string merge_topic_records(std::string_view kept, std::string_view fresh) {
  LogMarks marks = decode_marks(kept);
  marks.merge(decode_marks(fresh));
  return encode_state(marks);
}

}  // namespace ramen
