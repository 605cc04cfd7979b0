#include <algorithm>
#include <limits>
#include <tuple>

#include "core/error.hpp"
#include "core/shard_observer.hpp"
#include "core/store_errors.hpp"

// How devices come and go, and change between their two forms.
namespace ramen {

Mailbox::Owner Shard::owner_of(const User& user) {
  if (!is_internal(*user.name)) return Mailbox::Owner::device;
  return user.is_queue && !is_relay_queue(*user.name) ? Mailbox::Owner::worker : Mailbox::Owner::subscriber;
}

Source Shard::source_of(Log& log) {
  if (log.is_for_topic()) return {&log, static_cast<TopicLog&>(log).topic(), nullptr, std::nullopt};
  return {&log, {}, &static_cast<UserLog&>(log).address, std::nullopt};
}

std::uint64_t Shard::new_epoch() {
  return scrambled(options_.seed += 0x9E3779B97F4A7C15U);
}

Device& Shard::make_device(const DeviceKey& key, bool is_ephemeral, Time now) {
  if (Device* known = find_device(key)) return *known;
  const User* known_user = find(key.user);
  const bool replaces_one = known_user && known_user->devices.size() >= limits_.user_devices;
  if (!replaces_one && !is_queue(key.user) && quotas_.devices.used() >= limits_.devices)
    throw too_many_devices(limits_.devices);
  User& user = make_user(key.user);
  while (user.devices.size() >= limits_.user_devices) {
    const auto claim_of = [](const Device* device) {
      const bool is_tab = device->loaded ? device->loaded->profile.ephemeral : device->group == ephemeral;
      return claim_to_stay(device->group == connected, is_tab, device->last_used);
    };
    remove_device(**std::ranges::min_element(user.devices, {}, claim_of), now);
  }
  Device& device = add_device(user);
  device.reserved_seq = options_.saved ? seq_block : std::numeric_limits<Seq>::max();
  device.loaded = std::make_unique<LoadedDevice>();
  LoadedDevice& loaded = *device.loaded;
  loaded.mailbox = Mailbox(owner_of(user), {}, {position_, position_, position_});
  loaded.created = position_;
  loaded.is_new = true;
  loaded.epoch = new_epoch();
  loaded.profile.name = key.name;
  loaded.profile.ephemeral = is_ephemeral;
  mark_unsaved(device);
  return device;
}

Device& Shard::add_device(User& user) {
  auto& group = devices_[connected];
  Device& device = group.emplace_back();
  device.place = std::prev(group.end());
  device.user = &user;
  user.devices.push_back(&device);
  if (!user.is_queue) device_count_.resize(++stats_.devices);
  return device;
}

void Shard::remove_device(Device& device, Time now) {
  User& user = *device.user;
  detach(device, CloseReason::revoked, now);
  LoadedDevice& loaded = load(device, now);
  MailboxObserver observer(*this, device, now);
  loaded.mailbox.remove_if([](const LogEntry&) { return Fate::dropped; }, observer);
  if (loaded.fates) fates_.add_frames(loaded.fates->frames());
  if (options_.saved && !options_.is_shared)
    removed_devices_[*user.name].push_back(device_record_name(loaded.profile.name.device, loaded.profile.name.app));
  erase_device(device, now);
}

/// Of a loaded device that has no connection.
void Shard::erase_device(Device& device, Time now) {
  User& user = *device.user;
  drop_volatile(device);
  uncount(device.loaded->mailbox);
  device.loaded->mailbox = Mailbox();
  set_topics(device, {}, now);
  RAMEN_ASSERT(device.memberships.empty());
  std::erase(user.devices, &device);
  devices_[device.group].erase(device.place);
  if (!user.is_queue) device_count_.resize(--stats_.devices);
  // Without this device, a replay would take its messages for ones that wait.
  mark_logs_dirty(user);
  schedule(user, now);
}

void Shard::touch(Device& device, Time now) {
  LoadedDevice& loaded = *device.loaded;
  device.last_used = loaded.profile.last_used = now;
  const DeviceGroup offline = loaded.profile.ephemeral ? ephemeral : lasting;
  if (!loaded.receiver || device.group != connected) move_to_group(device, loaded.receiver ? connected : offline);
  mark_dirty(device);
}

void Shard::move_to_group(Device& device, DeviceGroup group) {
  devices_[group].splice(devices_[group].end(), devices_[std::exchange(device.group, group)], device.place);
}

std::vector<Source> Shard::sources_of(const Device& device, const DeviceHead& head) const {
  std::vector<Source> sources;
  for (const Membership& membership : device.memberships) {
    sources.push_back(source_of(*membership.log));
    if (membership.is_subscription) sources.back().since = membership.since;
  }
  if (!device.user->logs) return sources;
  for (const auto& log : device.user->logs->list()) {
    if (head.matches(log->address)) sources.push_back({log.get(), {}, &log->address, head.created});
  }
  return sources;
}

/// An offline device's record, with what has happened to the store since it was written.
DeviceState Shard::state_for_run(const Device& device) const {
  DeviceState state = decode_device(device.record);
  if (state.generation >= run_.generation) return state;
  void_numbers(state, run_.generation - state.generation);
  if (state.generation < run_.reset_generation) reset_state(state, run_.reset_salt);
  return state;
}

/// Gives the device a mailbox, if it has none. Call `park` afterwards, unless it connects or is removed.
LoadedDevice& Shard::load(Device& device, Time now, bool takes_waiting) {
  if (device.loaded) return *device.loaded;
  User& user = *device.user;
  DeviceState state = state_for_run(device);
  if (device.reserved_seq == 0) device.reserved_seq = state.numbering.last_seq + seq_block;
  const std::vector<Source> sources = sources_of(device, device.head());
  auto loaded = std::make_unique<LoadedDevice>();
  MailboxObserver observer(*this, device, state, now);
  loaded->mailbox = catch_up(state, sources, {limits_of(user), now, owner_of(user), takes_waiting}, observer);
  loaded->created = state.created;
  loaded->is_new = state.is_new;
  loaded->passed_over = std::move(state.passed_over);
  loaded->passed_over.expire(now);
  loaded->epoch = state.epoch;
  loaded->profile = std::move(state.profile);
  work_ += observer.joined / 16;

  device.loaded = std::move(loaded);
  std::string().swap(device.record);
  list_bytes_ -= std::exchange(device.list_bytes, 0);
  topics_.move(device, true);
  for (std::size_t i = device.memberships.size(); i-- > 0;) {
    if (!device.memberships[i].is_subscription) topics_.leave(device, i, now);
  }
  mark_dirty(device);
  return *device.loaded;
}

DeviceState Shard::state_of(const Device& device, bool claims) const {
  const LoadedDevice& loaded = *device.loaded;
  DeviceState state;
  state.profile = loaded.profile;
  state.profile.trim_undelivered();
  state.created = loaded.created;
  state.is_new = loaded.is_new;
  state.passed_over = loaded.passed_over;
  // A device's memberships are in the order of its topics.
  for (const Membership& membership : device.memberships) state.since.push_back(membership.since);
  state.as_of = position_;
  state.epoch = loaded.epoch;
  state.generation = run_.generation;
  state.online = loaded.receiver != nullptr;
  write_positions(loaded.mailbox, sources_of(device, device.head()), source_of, claims, state);
  return state;
}

/// Takes the mailbox from a device that is offline, unless it is a part of the gateway, or the store is shared.
void Shard::park(Device& device, Time now) {
  if (!device.loaded->receiver && !is_internal(*device.user->name) && !options_.is_shared) unload(device, now);
}

/// Has an offline device take note of what its logs have lost.
void Shard::refresh(Device& device, Time now) {
  load(device, now);
  park(device, now);
}

void Shard::unload(Device& device, Time now) {
  Mailbox& mailbox = device.loaded->mailbox;
  MailboxObserver observer(*this, device, now);
  mailbox.expire(now, observer);
  mailbox.remove_if([](const LogEntry& entry) { return entry.fate; }, observer);
  const DeviceState state = state_of(device, true);
  uncount(mailbox);

  topics_.move(device, false);
  device.record = encode_state(state);
  device.record.shrink_to_fit();
  device.loaded.reset();
  join_lists(device, state);
  mark_dirty(device);
}

void Shard::uncount(const Mailbox& mailbox) {
  stats_.pending -= mailbox.size();
  mailbox.for_each([this](const LogEntry& entry, Seq, bool) { slot_bytes_ -= Mailbox::footprint_of(entry.message()); });
}

/// An offline device keeps the logs in which it lists messages, and is charged for its lists.
void Shard::join_lists(Device& device, const DeviceState& state) {
  constexpr std::size_t item_bytes = 4;
  for (const auto& list : state.lists) {
    device.list_bytes += static_cast<std::uint32_t>(list.topic.size() + item_bytes * list.items.size());
    const auto& held = state.profile.topics.list();
    if (!list.topic.empty() && !std::ranges::binary_search(held, list.topic))
      topics_.join(device, list.topic, 0, false);
  }
  device.list_bytes += static_cast<std::uint32_t>(sizeof(Withdrawal) * state.numbering.withdrawals.size());
  list_bytes_ += device.list_bytes;
  if (device.has_long_lists()) schedule(*device.user, state.lists_expire_at);
}

}  // namespace ramen
