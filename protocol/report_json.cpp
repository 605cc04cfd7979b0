#include "protocol/report_json.hpp"

#include "protocol/answers.hpp"
#include "protocol/json_text.hpp"
#include "protocol/json_writer.hpp"

namespace ramen {
namespace {

OrderedJson device_json(const UserReport::Device& device) {
  const DeviceProfile& profile = device.profile;
  const std::chrono::duration<double, std::milli> round_trip = profile.round_trip;
  return with_topics({{"id", device.id},
                      {"device", profile.name.device},
                      {"app", profile.name.app},
                      {"context", context_json(profile.context)},
                      {"ephemeral", profile.ephemeral},
                      {"online", device.online},
                      {"last_seen", iso_time(profile.last_seen)},
                      {"last_ack", text_or_null(profile.last_ack == Time() ? "" : iso_time(profile.last_ack))},
                      {"rtt_ms", profile.round_trip == Duration() ? OrderedJson() : OrderedJson(round_trip.count())},
                      {"pending", device.pending_count}},
                     profile.topics_apart());
}

OrderedJson records_json(const std::vector<MessageRecord>& records) {
  auto list = OrderedJson::array();
  for (const MessageRecord& record : records) {
    list.push_back({{"id", record.id.text()},
                    {"type", text_or_null(record.type)},
                    {"time", iso_time(record.time)},
                    {"sent", record.ever_sent}});
    if (record.fate != Fate::acked) list.back()["reason"] = name_of(record.fate);
  }
  return list;
}

}  // namespace

OrderedJson context_json(const DeviceContext& context) {
  auto object = OrderedJson::object();
  add_unless_empty(object, "platform", context.platform);
  add_unless_empty(object, "version", context.version);
  add_unless_empty(object, "locale", context.locale);
  add_unless_empty(object, "user_agent", context.user_agent);
  return object;
}

std::string devices_answer(const UserReport& report) {
  auto devices = OrderedJson::array();
  for (const auto& device : report.devices) devices.push_back(device_json(device));
  return json_text({{"waiting", report.waiting}, {"devices", std::move(devices)}});
}

std::string messages_answer(const UserReport::Device& device) {
  return json_text(
      {{"pending", records_json(device.pending)}, {"undelivered", records_json(device.profile.undelivered)}});
}

}  // namespace ramen
