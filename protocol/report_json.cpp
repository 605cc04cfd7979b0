#include "protocol/report_json.hpp"

#include "protocol/answers.hpp"
#include "protocol/json_text.hpp"
#include "protocol/json_writer.hpp"

namespace ramen {
namespace {

OrderedJson time_or_null(Time time) {
  return time == Time() ? OrderedJson() : OrderedJson(iso_time(time));
}

OrderedJson device_json(const UserReport::Device& device) {
  const DeviceProfile& profile = device.profile;
  const std::chrono::duration<double, std::milli> round_trip = profile.round_trip;
  return with_topics({{"id", device.id},
                      {"device", profile.name.device},
                      {"app", profile.name.app},
                      {"context", context_json(profile.context)},
                      {"ephemeral", profile.ephemeral},
                      {"online", device.online},
                      {"offline_since", time_or_null(device.online ? Time() : profile.disconnected_at)},
                      {"last_seen", time_or_null(profile.last_seen)},
                      {"last_ack", time_or_null(profile.last_ack)},
                      {"rtt_ms", profile.round_trip == Duration() ? OrderedJson() : OrderedJson(round_trip.count())},
                      {"pending", device.pending_count}},
                     profile.topics_apart());
}

OrderedJson record_json(const MessageRecord& record, const UserReport::Device& device, Time ended_at) {
  OrderedJson object{{"id", record.id.text()},
                     {"type", text_or_null(record.type)},
                     {"topic", text_or_null(record.topic)},
                     {"time", iso_time(record.time)},
                     {"sent", record.ever_sent}};
  if (!record.ever_sent && device.profile.crashes.may_have_sent(record.id, ended_at)) object["maybe_sent"] = true;
  return object;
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
  auto pending = OrderedJson::array();
  for (const PendingRecord& record : device.pending) {
    pending.emplace_back(record_json(record, device, never))
        .update({{"priority", name_of(record.priority)}, {"expires_at", iso_time(record.expires_at)}});
  }
  auto undelivered = OrderedJson::array();
  for (const MessageRecord& record : device.profile.undelivered)
    undelivered.emplace_back(record_json(record, device, record.time))["reason"] = name_of(record.fate);
  return json_text({{"pending", std::move(pending)}, {"undelivered", std::move(undelivered)}});
}

}  // namespace ramen
