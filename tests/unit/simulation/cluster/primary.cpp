#include "primary.hpp"

namespace ramen::test::simulation::cluster {
namespace {

using shared::Saved;
using shared::StoredDevice;
using Retaining = shared::Append::Retaining;
using StoredLog = Primary::StoredLog;

Position floor_in(const StoredLog& log, const Stamp& stamp) {
  return std::max({stamp.floor, log.head.last + 1, log.as_of + 1});
}

const std::string* recall(const StoredLog& log, const std::string& scope, Time now) {
  const auto kept = log.keys.find(scope);
  return kept != log.keys.end() && kept->second.ends > now ? &kept->second.value : nullptr;
}

/// Gives when the log is due for the sake of its keys.
Time forget_keys(StoredLog& log, std::size_t most, Time now) {
  for (; !log.key_queue.empty(); log.key_queue.pop_front(), --most) {
    const auto& [ends, scope] = log.key_queue.front();
    if (ends > now || most == 0) return ends + 60s;
    if (!recall(log, scope, now)) log.keys.erase(scope);
  }
  return never;
}

void delete_entries(StoredLog& log, std::span<const Position> positions) {
  require(positions.size() <= shared::Storage::most_trash, "one call deletes {} entries", positions.size());
  for (const Position position : positions) log.head.count -= log.entries.erase(position);
  if (log.head.count > 0) return;
  log.head.size = 0;
  log.has_receipts = false;
}

std::optional<Time> lower_due(StoredLog& log, Time due) {
  if (due >= log.head.due) return std::nullopt;
  return log.head.due = due;
}

}  // namespace

shared::Page Primary::OwnedPage::view() const {
  shared::Page viewed = page;
  viewed.summary = summary;
  viewed.entries.assign(entries.begin(), entries.end());
  return viewed;
}

bool Primary::publish(const std::string& channel, const Broadcast& broadcast) const {
  const auto found = listeners.find(channel);
  if (found == listeners.end()) return false;
  for (const auto& [loop, listener] : found->second) listener(broadcast);
  return !found->second.empty();
}

void Primary::commit(const std::string& name, const Stamp& stamp) {
  StoredLog& log = data.logs.at(name);
  const bool is_empty =
      log.head.readers == 0 && log.head.count == 0 && !log.has_waiting && !log.head.retains && log.key_queue.empty();
  if (is_empty != (log.head.born == 0)) {
    log.head.born = is_empty ? 0 : tick(floor_in(log, stamp));
    log.tidy_at = sizes_.least_growth;
    publish(name, {log.head.born});
  }
  if (is_empty) data.logs.erase(name);
}

shared::Appended Primary::append(const std::string& name, const Stamp& stamp, const Batch& batch) {
  const auto found = data.logs.find(name);
  const shared::LogHead before = found == data.logs.end() ? shared::LogHead() : found->second.head;
  const bool may_replace = batch.retaining == Retaining::may_replace && before.retains;
  if (before.readers == 0 && !batch.needs_no_hold && !may_replace) return {};
  StoredLog& log = data.logs[name];
  shared::LogHead& head = log.head;
  head.retains = head.retains || batch.retaining == Retaining::retains;
  const Position floor = floor_in(log, stamp);
  if (head.born == 0) {
    head.born = tick(floor);
    log.tidy_at = sizes_.least_growth;
  }
  shared::Appended appended{true, {}, 0, {}, head.readers == 0 && batch.retaining != Retaining::nothing};
  Broadcast notice{head.born, head.last};
  Time due = batch.first_expiry;
  for (std::size_t i = 0; i < batch.items.size(); ++i) {
    const auto& [scope, entry] = batch.items[i];
    if (const std::string* first_id = scope.empty() ? nullptr : recall(log, scope, stamp.now)) {
      appended.repeats.emplace_back(i, shared::decode_id(*first_id));
      continue;
    }
    if (!scope.empty()) {
      log.keys[scope] = {stamp.now + idempotency_window, entry.substr(shared::entry_id_at, StoredDevice::id_bytes)};
      log.key_queue.emplace_back(stamp.now + idempotency_window, scope);
      due = std::min(due, forget_keys(log, 2, stamp.now));
    }
    log.entries[tick(floor)] = {head.last, entry};
    head.last = clock;
    ++head.count;
    head.size += entry.size() + shared::entry_overhead;
    head.added += entry.size() + shared::entry_overhead;
    notice.bytes += entry;
    std::string_view bytes = entry;
    on_append(name, *shared::take_entry(bytes, head.last));
  }
  log.has_receipts = log.has_receipts || batch.has_receipts;
  if (head.count > 1 && log.has_receipts) due = std::min<Time>(due, stamp.now + 1s);
  log.soonest = std::min(log.soonest.value_or(Duration::max()), due - stamp.now);
  appended.due = lower_due(log, due);
  appended.fullness = static_cast<double>(head.size) / static_cast<double>(log.tidy_at);
  notice.first = head.last - (batch.items.size() - appended.repeats.size()) + 1;
  publish(name, notice);
  return appended;
}

Primary::OwnedPage Primary::read(const std::string& name, const shared::Read& read) const {
  static const StoredLog none;
  const auto found = data.logs.find(name);
  const StoredLog& log = found == data.logs.end() ? none : found->second;
  OwnedPage owned;
  shared::Page& page = owned.page;
  page.head = log.head;
  Position walk_from = read.walk_from;
  std::span<const Position> positions = read.positions;
  if (read.wants_summary && read.version != log.head.version) {
    page.has_summary = true;
    page.devices = log.devices;
    owned.summary = log.summary;
    positions = {};
    if (walk_from > 0) walk_from = log.head.last;
  }
  const auto has_room = [&] { return owned.entries.size() < sizes_.page_entries; };
  const auto add = [&](Position position) -> Position {
    const auto stored = log.entries.find(position);
    if (stored == log.entries.end()) return 0;
    const auto& [previous, entry] = stored->second;
    std::string_view bytes = entry;
    const std::size_t payload = shared::take_entry(bytes, position)->payload_bytes();
    owned.entries.emplace_back(position, entry.substr(0, entry.size() - (payload > read.payload_bytes ? payload : 0)));
    return previous;
  };
  const Position walk_to = std::max(read.after, log.as_of);
  while (walk_from > walk_to && has_room()) walk_from = add(walk_from);
  page.walk_from = walk_from > walk_to ? walk_from : 0;
  for (; page.positions_read < positions.size() && has_room(); ++page.positions_read)
    add(positions[page.positions_read]);
  return owned;
}

Saved Primary::save(const shared::DeviceSave& save) {
  const auto found = data.logs.find(save.log);
  if (found == data.logs.end()) return {Saved::Outcome::conflict, {}};
  StoredLog& log = found->second;
  const auto device = std::ranges::find(log.devices, save.device.id, &StoredDevice::id);
  const std::string_view holder = device == log.devices.end() ? "" : device->lease();
  if (holder != save.lease) return {holder.empty() ? Saved::Outcome::conflict : Saved::Outcome::held_by_another, {}};
  const bool trims = log.head.readers == 1 && !log.has_waiting && log.as_of >= save.tidied_to;
  if (trims) {
    log.head.size -= std::min<std::uint64_t>(log.head.size, save.trash_weight);
    log.tidy_at = std::min(log.tidy_at, 2 * log.head.size + sizes_.least_growth);
    delete_entries(log, save.trash);
  }
  *device = save.device;
  return {trims ? Saved::Outcome::trimmed : Saved::Outcome::saved, lower_due(log, save.due), log.head.size};
}

Saved Primary::save(const Stamp& stamp, const shared::LogSave& save) {
  StoredLog& log = data.logs[save.log];
  shared::LogHead& head = log.head;
  const auto is_unchanged = [&log](const shared::LogSave::Device& each) {
    const auto device = std::ranges::find(log.devices, each.stored.id, &StoredDevice::id);
    return (device == log.devices.end() ? "" : device->tag()) == each.old_tag;
  };
  if (save.version != head.version || !std::ranges::all_of(save.devices, is_unchanged)) {
    if (head.born == 0) data.logs.erase(save.log);
    return {Saved::Outcome::conflict, {}};
  }
  for (const auto& [old_tag, stored] : save.devices) {
    const auto device = std::ranges::find(log.devices, stored.id, &StoredDevice::id);
    if (device != log.devices.end() && !device->lease().empty() && device->lease() != stored.lease())
      taken_over.insert(save.log);
    if (device == log.devices.end() && !stored.bytes.empty())
      log.devices.push_back(stored);
    else if (!stored.bytes.empty())
      *device = stored;
    else if (device != log.devices.end())
      log.devices.erase(device);
    head.readers = log.devices.size();
  }
  if (const auto& summary = save.summary) {
    if (summary->as_of >= head.last) {
      log.soonest.reset();
      head.retains = summary->retains;
      log.has_receipts = false;
    }
    log.as_of = summary->as_of;
    head.size = summary->size + head.added - std::min(head.added, summary->added);
    log.has_waiting = summary->has_waiting;
    log.tidy_at = 2 * summary->size + sizes_.least_growth;
    log.has_receipts = log.has_receipts || summary->has_receipts;
    head.due = forget_keys(log, 256, stamp.now);
    if (log.soonest)
      head.due = std::min(head.due, stamp.now + std::clamp<Duration>(*log.soonest, 1s, never - stamp.now));
    delete_entries(log, save.trash);
    log.summary = summary->bytes;
  }
  head.version = tick(floor_in(log, stamp));
  head.due = std::min(head.due, save.due);
  Saved saved{Saved::Outcome::saved, head.due, head.size};
  commit(save.log, stamp);
  if (!data.logs.contains(save.log)) saved.due.reset();
  return saved;
}

void Primary::drop(const std::string& name, const Stamp& stamp, std::span<const Position> positions) {
  delete_entries(data.logs[name], positions);
  commit(name, stamp);
}

Position Primary::hold(const std::string& name, const Stamp& stamp, const std::string& user, std::uint64_t token) {
  StoredLog& log = data.logs[name];
  if (log.holds.emplace(token, user).second) ++log.head.readers;
  commit(name, stamp);
  return log.head.born;
}

void Primary::unhold(const std::string& name, const Stamp& stamp, const std::string& user, std::uint64_t token) {
  StoredLog& log = data.logs[name];
  log.head.readers -= log.holds.erase({token, user});
  commit(name, stamp);
}

shared::Storage::HoldPage Primary::read_holds(const std::string& name, const std::string& cursor) const {
  shared::Storage::HoldPage page;
  const auto found = data.logs.find(name);
  if (found == data.logs.end()) return page;
  const auto& holds = found->second.holds;
  auto next = holds.lower_bound({cursor.empty() ? 0 : std::stoull(cursor), ""});
  for (; next != holds.end() && page.users.size() < sizes_.page_entries; ++next) page.users.push_back(next->second);
  if (next != holds.end()) page.cursor = std::to_string(next->first);
  return page;
}

std::string Primary::claim_key(const std::string& scope, const Stamp& stamp, const std::string& value, bool replaces) {
  Key& key = data.keys[scope];
  if (key.ends > stamp.now) return replaces ? std::exchange(key.value, value) : key.value;
  if (!replaces) key = {stamp.now + idempotency_window, value};
  return {};
}

void Primary::schedule(const std::string& agenda, const std::string& name, Time due, shared::Storage::Move move) {
  auto& names = data.agendas[agenda];
  if (due == never) return void(names.erase(name));
  Time& time = names.try_emplace(name, due).first->second;
  time = move == shared::Storage::Move::earlier ? std::min(time, due) : due;
}

std::vector<std::string> Primary::claim_due(const std::string& agenda, const Stamp& stamp) {
  auto& names = data.agendas[agenda];
  std::vector<std::pair<Time, std::string>> due;
  for (const auto& [name, time] : names) {
    if (time <= stamp.now) due.emplace_back(time, name);
  }
  std::ranges::sort(due);
  due.resize(std::min(due.size(), sizes_.page_entries));
  std::vector<std::string> claimed;
  for (const auto& [time, name] : due) {
    names.erase(name);
    names["!" + claimed.emplace_back(name.substr(name.starts_with('!') ? 1 : 0))] =
        stamp.now + (agenda == shared::fallback_agenda ? fallback_claim_time : claim_time);
  }
  return claimed;
}

void Primary::add_to_rings(const shared::Rings& rings, const Stamp& stamp, const shared::Rings::Additions& additions) {
  StoredRings& stored = data.rings[rings.name];
  if (stored.ends <= stamp.now) stored = {{}, {rings.count, {0, std::vector<std::string>(rings.pages)}}};
  stored.ends = stamp.now + rings.lifetime;
  for (const auto& [index, bytes] : additions) {
    auto& [last, pages] = stored.rings.at(index);
    if (pages[last % rings.pages].size() >= shared::Rings::page_bytes) pages[++last % rings.pages].clear();
    pages[last % rings.pages] += bytes;
  }
}

std::vector<shared::Rings::Ring> Primary::read_rings(const shared::Rings& rings, const Stamp& stamp) const {
  std::vector<shared::Rings::Ring> read(rings.count);
  const auto found = data.rings.find(rings.name);
  if (found == data.rings.end() || found->second.ends <= stamp.now) return read;
  for (std::size_t index = 0; index < rings.count; ++index) {
    const auto& [last, pages] = found->second.rings[index];
    read[index] = {last >= rings.pages, pages};
  }
  return read;
}

}  // namespace ramen::test::simulation::cluster
