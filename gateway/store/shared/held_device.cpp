#include "gateway/store/shared/held_device.hpp"

#include <algorithm>
#include <set>

#include "gateway/store/shared/device_feed.hpp"

namespace ramen::shared {

namespace {

/// Only a replay can tell when a note or a message with a fallback may go.
std::size_t trimmed_weight_of(const Message& message) {
  return message.is_note() || message.has_fallback() ? 0 : weight_of(message);
}

}  // namespace

void Untrimmed::start(const Mailbox& mailbox) {
  mailbox.for_each([this](const LogEntry& entry, Seq, bool) {
    if (!entry.log->is_for_topic()) entries_.push_back({entry.message().position, trimmed_weight_of(entry.message())});
  });
  std::ranges::sort(entries_, {}, &Entry::position);
}

void Untrimmed::add(const Message& message, bool is_own) {
  const std::size_t weight = is_own ? trimmed_weight_of(message) : 0;
  if (weight == 0 && !entries_.empty() && entries_.back().weight == 0) entries_.pop_back();
  entries_.push_back({message.position, weight});
}

Untrimmed::Trash Untrimmed::trash(const std::vector<Position>& pending, const PassedOver& passed_over) const {
  Trash trash;
  bool is_blocked = false;
  for (const auto& [position, weight] : entries_) {
    const bool is_done =
        weight > 0 && !std::ranges::binary_search(pending, position) && !passed_over.may_have(position);
    is_blocked = is_blocked || !is_done;
    if (is_done) trash.all_weight += weight;
    if (is_blocked) continue;
    trash.positions.push_back(position);
    trash.weight += weight;
  }
  return trash;
}

void Untrimmed::erase(Position position, const std::vector<Position>& pending) {
  std::erase_if(entries_, [&](const Entry& each) {
    return each.position <= position && !std::ranges::binary_search(pending, each.position);
  });
  if (entries_.capacity() > 4 * entries_.size()) entries_.shrink_to_fit();
}

HeldDevice::~HeldDevice() {
  if (!left.empty()) context.leavers.erase(leaver);
  if (feed) feed->unlink();
  if (device) context.sharing.release(*device, context.host.now());
}

DeviceRecord HeldDevice::record(Position loss_position) {
  DeviceRecord record = context.sharing.record_of(*device, context.host.now());
  record.state.generation = run;
  record.position = user_log->delivered;
  record.loss_position = loss_position;
  record.held_at = held_at;
  record.connected_at = connected_at;
  for (const Subscription& each : subscriptions) {
    record.state.since.push_back(each.log->delivered);
    record.holds.push_back(each.hold);
  }
  sort_dropped();
  sort_left();
  for (const Subscription& each : kept) record.kept_holds.push_back({each.topic, each.hold.token});
  return record;
}

Subscriptions HeldDevice::all_holds() const {
  Subscriptions all = subscriptions;
  all.insert(all.end(), dropped.begin(), dropped.end());
  all.insert(all.end(), kept.begin(), kept.end());
  return all;
}

void HeldDevice::sort_dropped() {
  if (dropped.empty() && kept.empty()) return;
  std::set<std::string_view> needed;
  device->loaded->mailbox.for_each([&needed](LogEntry& entry, Seq, bool) {
    if (entry.log->is_for_topic() && !entry.log->is_internal() && !entry.message().dedup_key().empty())
      needed.insert(static_cast<TopicLog*>(entry.log)->topic());
  });
  for (const Subscription& each : subscriptions) needed.erase(each.topic);
  Subscriptions all = std::exchange(kept, {});
  std::ranges::move(std::exchange(dropped, {}), std::back_inserter(all));
  for (Subscription& each : all) (needed.erase(each.topic) > 0 ? kept : dropped).push_back(std::move(each));
}

void HeldDevice::add_left(LiveLogs::Ref log) {
  if (left.empty()) leaver = context.leavers.insert(context.leavers.end(), this);
  left.push_back(std::move(log));
}

void HeldDevice::sort_left() {
  if (left.empty()) return;
  std::set<std::string_view> needed;
  device->loaded->mailbox.for_each([&needed](LogEntry& entry, Seq, bool) {
    if (entry.log->is_for_topic()) needed.insert(static_cast<TopicLog*>(entry.log)->topic());
  });
  for (const Subscription& each : subscriptions) needed.erase(each.topic);
  std::erase_if(left, [&needed](const LiveLogs::Ref& log) { return needed.erase(subject_of(log->name)) == 0; });
  if (left.empty()) context.leavers.erase(leaver);
}

std::size_t HeldDevice::record_bytes() const {
  std::size_t bytes = kib;
  for (const Subscription& each : subscriptions) bytes += each.topic.size() + 40;
  device->loaded->mailbox.for_each([&bytes](const LogEntry& entry, Seq, bool) {
    bytes += entry.message().receipt && entry.log->is_for_topic() ? 32U : 6U;
  });
  return bytes;
}

StoredDevice HeldDevice::stored(const DeviceRecord& record, bool is_held) const {
  return {key.id(), fmt::format("{:{}}{:08x}{}", is_held ? lease : "", StoredDevice::lease_bytes,
                                static_cast<std::uint32_t>(context.random()), encode_record(record))};
}

std::vector<Position> HeldDevice::pending_for_user() const {
  std::vector<Position> positions;
  device->loaded->mailbox.for_each([&positions](const LogEntry& entry, Seq, bool) {
    if (!entry.log->is_for_topic()) positions.push_back(entry.message().position);
  });
  std::ranges::sort(positions);
  return positions;
}

void HeldDevice::on_ready(bool urgent) {
  if (receiver && (!std::exchange(is_told, true) || urgent)) receiver->on_ready(urgent);
}

bool HeldDevice::is_reading() const {
  return receiver && receiver->is_reading();
}

void HeldDevice::on_renewed(const Principal& token) {
  if (receiver) receiver->on_renewed(token);
}

void HeldDevice::on_topics_changed(const std::string& user, const DeviceTopics& topics) {
  if (receiver) receiver->on_topics_changed(user, topics);
}

void HeldDevice::on_detached(CloseReason reason) {
  Receiver* told = receiver;
  if (feed) feed->unlink();
  if (told) told->on_detached(reason);
}

}  // namespace ramen::shared
