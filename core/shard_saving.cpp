#include <algorithm>

#include "core/shard_observer.hpp"

namespace ramen {

void Shard::mark_dirty(User& user) {
  if (options_.saved && !std::exchange(user.dirty, true)) changes_.users.push_back(*user.name);
}

void Shard::mark_dirty(Device& device) {
  device.dirty = true;
  mark_dirty(*device.user);
}

void Shard::mark_logs_dirty(User& user) {
  if (user.logs) user.logs->dirty = true;
  mark_dirty(user);
}

void Shard::mark_unsaved(Device& device) {
  if (options_.saved) device.unsaved_change = ++stamp_;
  mark_dirty(device);
}

Changes Shard::take_changes(bool numbers) {
  if (numbers) {
    for (auto& group : devices_) {
      for (Device& device : group) {
        if (device.numbered) mark_dirty(device);
      }
    }
  }
  changes_.topics = topics_.take_records();
  changes_.released = pool_.take_released();
  changes_.returned = pool_.take_returned();
  return std::exchange(changes_, {});
}

void Shard::save(const std::string& name, std::vector<Record>& records, SaveTicket* ticket) {
  using Kind = Record::Kind;
  if (ticket) *ticket = {name, stamp_, {}};
  if (auto removed = removed_devices_.extract(name)) {
    for (auto& device : removed.mapped()) records.push_back({Kind::device, name, std::move(device), {}});
  }
  const auto found = users_.find(name);
  if (found == users_.end()) return records.push_back({Kind::user, name, {}, {}});

  User& user = found->second;
  user.dirty = false;
  const bool have_logs_changed = user.logs && std::exchange(user.logs->dirty, false);
  if (std::exchange(user.is_record_stale, false) || have_logs_changed) {
    UserState state = user.logs ? user.logs->state(position_) : UserState{position_, {}, {}};
    if (user.grants) state.grants = *user.grants;
    user.has_record = user.logs || user.grants;
    records.push_back({Kind::user, name, {}, user.has_record ? encode_state(state) : ""});
  }
  for (Device* device : user.devices) {
    const bool is_awaited = ticket && (device->unsaved_change != 0 || is_low_on_numbers(*device));
    if (!device->dirty && !is_awaited) continue;
    device->dirty = device->numbered = false;
    const DeviceHead head = device->head();
    records.push_back({Kind::device, name, device_record_name(head.device, head.app),
                       device->loaded ? encode_state(state_of(*device, false)) : device->record});
    if (!is_awaited) continue;
    const Seq last_seq =
        device->loaded ? device->loaded->mailbox.last_seq() : decode_device(device->record).numbering.last_seq;
    ticket->last_seqs.emplace_back(DeviceName{std::string(head.device), std::string(head.app)}, last_seq);
  }
}

bool Shard::has_unsaved_ack(const DeviceKey& key) {
  const Device* device = find_device(key);
  return device && device->has_unsaved_ack;
}

void Shard::confirm_saved(const SaveTicket& ticket) {
  for (const auto& [name, last_seq] : ticket.last_seqs) {
    Device* device = find_device({ticket.user, name});
    if (!device || device->unsaved_change > ticket.stamp) continue;
    device->unsaved_change = 0;
    device->has_unsaved_ack = false;
    device->reserved_seq = std::max(device->reserved_seq, last_seq + seq_block);
    if (device->loaded && device->loaded->receiver) device->loaded->receiver->on_ready(false);
  }
}

}  // namespace ramen
