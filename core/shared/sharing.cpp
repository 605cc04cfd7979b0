#include "core/shared/sharing.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/notes.hpp"
#include "core/prefetch_mail.hpp"
#include "core/shard_observer.hpp"

namespace ramen {

using shared::DeviceRecord;

void shared::Backlog::shrink() {
  std::erase_if(topics, [](TopicReplay& each) { return each.log().is_empty(); });
  if (user && std::ranges::all_of(user->logs().list(), [](const auto& log) { return log->is_empty(); })) user.reset();
}

DeviceRecord Shard::Sharing::new_device(const DeviceName& name, bool is_ephemeral, Position position, Time now) {
  DeviceRecord record;
  record.state.profile.name = name;
  record.state.profile.ephemeral = is_ephemeral;
  record.state.profile.last_used = record.held_at = now;
  record.state.created = record.position = position;
  record.state.epoch = shard_.new_epoch();
  record.state.is_new = true;
  return record;
}

Device& Shard::Sharing::adopt(const std::string& name, DeviceRecord record, std::span<const shared::TopicSource> topics,
                              const shared::Entries& losses, const ConnectRequest* connecting, shared::Backlog& backlog,
                              Time now) {
  DeviceState& state = record.state;
  const auto& held = state.profile.topics.list();
  User& user = shard_.make_user(name);
  Device& device = shard_.add_device(user);
  device.loaded = std::make_unique<LoadedDevice>();
  LoadedDevice& loaded = *device.loaded;
  shard_.set_topics(device, state.profile.topics, now);
  if (!record.fates.empty()) shard_.fates_of(device).add_frames(record.fates);

  std::vector<Source> sources;
  for (const auto& [topic, saved, entries, is_gone] : topics) {
    const auto found = std::ranges::lower_bound(held, topic);
    std::optional<Position> since;
    if (found != held.end() && *found == topic) since = state.since[static_cast<std::size_t>(found - held.begin())];
    shared::TopicReplay& replay = backlog.topics.emplace_back(workspace(), topic, is_internal(name));
    replay.add_for(state, since, *saved, *entries);
    if (is_gone && !since) replay.mark_all_expired();
    count(name, replay.fates);
    give_receipts(user, record, replay.log(), now);
    sources.push_back({&replay.log(), topic, nullptr, since});
  }
  UserLogs& logs = backlog.user->logs();
  // Messages wait only while no device matches, so a device that finds some has never been sent anything.
  const auto has_waiting = [&] { return connecting && logs.has_waiting_for(state.profile.name, state.is_new); };
  if (has_waiting()) backlog.user->expire(now);
  const bool takes_waiting = has_waiting();
  for (const auto& log : logs.list()) {
    if (state.profile.name.matches(log->address))
      sources.push_back({log.get(), {}, &log->address, std::max(state.created, record.position)});
  }

  MailboxObserver observer(shard_, device, state, now);
  loaded.mailbox =
      catch_up(state, sources, {shard_.limits_of(user), now, owner_of(user), takes_waiting, true}, observer);
  backlog.user->set_caught_up(state.profile.name);
  for (shared::TopicReplay& replay : backlog.topics) replay.log().drop_claims();
  const auto is_concerned = [&held](const auto& notice) {
    return std::ranges::any_of(held, [&](const auto& topic) { return overlap(topic, notice->dedup_key()); });
  };
  if ((observer.minds_losses() &&
       std::ranges::any_of(shared::entries_after(losses, record.loss_position), is_concerned)) ||
      (connecting && logs.owes_gap(*connecting, state.profile, takes_waiting, now))) {
    loaded.mailbox.lose(Gap::overflow);
  }

  loaded.created = state.created;
  loaded.is_new = state.is_new;
  loaded.passed_over = std::move(state.passed_over);
  loaded.epoch = state.epoch;
  loaded.profile = std::move(state.profile);
  device.last_used = loaded.profile.last_used;
  if (!backlog.user->recent_keys().empty()) {
    if (!user.recent_keys) user.recent_keys = std::make_unique<RecentKeys>();
    user.recent_keys->merge(backlog.user->recent_keys());
  }
  shard_.schedule(user, loaded.mailbox.next_expiry());
  shard_.update_charges();
  return device;
}

/// Those of the listed messages that `log` no longer has.
void Shard::Sharing::give_receipts(const User& user, const DeviceRecord& record, TopicLog& log, Time now) {
  const auto& lists = record.state.lists;
  const auto list = std::ranges::find(lists, log.topic(), &DeviceState::List::topic);
  if (list == lists.end()) return;
  for (const auto& owed : record.receipts.items()) {
    if (owed.list != static_cast<std::size_t>(list - lists.begin())) continue;
    const auto message = record.receipts.message_of(owed);
    const std::size_t lane = log.lane_of(*message);
    if (log.find(lane, owed.position)) continue;
    const LogMarks& marks = log.marks();
    Fate fate = owed.position <= marks.overflowed[lane] ? Fate::dropped : Fate::expired;
    if (fate == Fate::expired && owed.expires_at > now && owed.has_dedup_key) fate = Fate::replaced;
    const auto departure = std::ranges::find(marks.departures, owed.position, &LogMarks::Departure::position);
    if (departure != marks.departures.end()) fate = departure->record.fate;
    shard_.report_fate(user, &record.state.profile.name, *message, fate);
  }
}

void Shard::Sharing::add_missed(Device& device, std::string_view topic, const shared::Entries& entries,
                                shared::Backlog& backlog, Time now) {
  if (entries.empty()) return;
  shared::TopicReplay& replay = backlog.topics.emplace_back(workspace(), topic, is_internal(*device.user->name));
  for (const auto& message : entries) {
    const EntryRef entry = replay.add_claimless(message);
    shard_.enqueue(device, {&entry, 1}, now);
  }
}

void Shard::Sharing::gain(Device& device, std::span<const Gain> gains, const std::function<Retained(const Gain&)>& read,
                          shared::Backlog& backlog, Time now) {
  shard_.gain(device, gains, now, [&](const Gain& gain) {
    const Retained retained = read(gain);
    Gained gained{{}, retained.gap};
    if (retained.messages.empty()) return gained;
    shared::TopicReplay& replay = backlog.topics.emplace_back(workspace(), gain.topic, is_internal(*device.user->name));
    for (const auto& message : retained.messages) gained.entries.push_back(replay.add_claimless(message));
    return gained;
  });
  shard_.update_charges();
}

DeviceRecord Shard::Sharing::record_of(Device& device, Time now) {
  LoadedDevice& loaded = *device.loaded;
  DeviceRecord record;
  DeviceState& state = record.state;
  state.profile = loaded.profile;
  state.profile.trim_undelivered();
  if (loaded.receiver) state.profile.last_used = now;
  state.created = loaded.created;
  state.is_new = loaded.is_new;
  loaded.passed_over.expire(now);
  state.passed_over = loaded.passed_over;
  if (loaded.fates) record.fates = loaded.fates->frames();
  state.epoch = loaded.epoch;
  state.as_of = std::numeric_limits<Position>::max();
  write_positions(loaded.mailbox, {}, source_of, false, state);
  state.as_of = 0;
  state.passed = {};

  // A log's messages may have come in a backlog, and live.
  std::vector<DeviceState::List> lists;
  for (auto& list : state.lists) {
    const auto same = std::ranges::find_if(
        lists, [&](const auto& each) { return each.topic == list.topic && each.address == list.address; });
    same == lists.end() ? lists.push_back(std::move(list))
                        : void(same->items.insert(same->items.end(), list.items.begin(), list.items.end()));
  }
  state.lists = std::move(lists);
  std::unordered_map<const Log*, std::size_t> list_of;
  loaded.mailbox.for_each([&](LogEntry& entry, Seq, bool) {
    if (!entry.message().receipt || !entry.log->is_for_topic() || entry.log->is_internal()) return;
    const auto [list, is_new] = list_of.try_emplace(entry.log);
    if (is_new) {
      const auto found = std::ranges::find(state.lists, source_of(*entry.log).topic, &DeviceState::List::topic);
      list->second = static_cast<std::size_t>(found - state.lists.begin());
    }
    record.receipts.add(list->second, entry.message());
  });
  if (device.user->recent_keys) record.recent_keys = *device.user->recent_keys;
  device.dirty = false;
  return record;
}

std::string Shard::Sharing::take_fates(Device& device) {
  const auto fates = std::move(device.loaded->fates);
  return fates ? fates->take() : "";
}

void Shard::Sharing::release(Device& device, Time now) {
  LoadedDevice& loaded = *device.loaded;
  shard_.end_pace(device, now);
  shard_.payload_waiters_.erase(loaded.read_ticket);
  shard_.erase_device(device, now);
  shard_.update_charges();
}

void Shard::Sharing::prefetch(std::span<const std::string_view> users) {
  std::vector<User*> known;
  known.reserve(users.size());
  for (const std::string_view name : users) {
    if (const auto found = shard_.users_.find(name); found != shard_.users_.end()) known.push_back(&found->second);
  }
  prefetch_mail(known);
}

void Shard::Sharing::deliver(std::string_view log, std::span<const std::shared_ptr<const Message>> entries, Time now) {
  while (!entries.empty()) {
    const bool are_notes = entries.front()->is_note();
    const std::span run(entries.begin(), std::ranges::find(entries, !are_notes, &Message::is_note));
    are_notes ? deliver_notes(log, run, now) : deliver_mail(log, run, now);
    entries = entries.subspan(run.size());
  }
}

/// The logs here have nothing that a mailbox does not.
void Shard::Sharing::deliver_notes(std::string_view log, std::span<const std::shared_ptr<const Message>> notes,
                                   Time now) {
  const std::vector<MessageId> ids = withdrawn_by(notes);
  for (Device* device : readers_of(log)) shard_.withdraw(*device, ids, now);
  for (const auto& note : notes) {
    if (!clears_room(*note)) continue;
    for (Device* device : readers_of(log)) shard_.withdraw(*device, *note, now);
  }
}

void Shard::Sharing::deliver_volatile(std::string_view log, const std::shared_ptr<const Message>& message, Time now) {
  const std::string_view subject = shared::subject_of(log);
  if (shared::is_user_log(log)) {
    if (const User* user = shard_.find(subject)) shard_.offer(*user, message, now);
    return;
  }
  for (const bool is_internal : {false, true}) {
    if (const TopicLog* live = shard_.topics_.find(TopicLogs::key_of(subject, is_internal)))
      shard_.offer(*live, message, now);
  }
}

void Shard::Sharing::deliver_mail(std::string_view log, std::span<const std::shared_ptr<const Message>> entries,
                                  Time now) {
  const std::string_view subject = shared::subject_of(log);
  // Only a store that has lost its clock gives a position again. The message is then lost, but not in silence.
  const auto goes_back = [&](const Log& live) {
    if (entries.front()->position > live.last_position()) return false;
    for (Device* device : readers_of(log)) reset(*device);
    return true;
  };
  if (shared::is_user_log(log)) {
    const auto found = shard_.users_.find(subject);
    if (found == shard_.users_.end() || found->second.devices.empty()) return;
    User& user = found->second;
    if (user.logs && std::ranges::any_of(user.logs->list(), [&](const auto& each) { return goes_back(*each); })) return;
    for (const auto& message : entries) shard_.route(user, shard_.pool_.keep(message), now);
    return;
  }
  std::vector<MessageRef> messages;
  messages.reserve(entries.size());
  for (const auto& message : entries) messages.push_back(shard_.pool_.keep(message));
  for (const bool is_internal : {false, true}) {
    TopicLog* live = shard_.topics_.find(TopicLogs::key_of(subject, is_internal));
    if (live && goes_back(*live)) return;
    if (live && subject != loss_topic) shard_.fan_out_on(*live, messages, now);
  }
  if (subject == loss_topic) shard_.fan_out(messages, now);
}

void Shard::Sharing::finish_delivering() {
  shard_.evict();
  shard_.update_charges();
}

void Shard::Sharing::miss(std::string_view log, const UserState& saved, Position heard, Time now) {
  const bool is_user_log = shared::is_user_log(log);
  for (Device* device : readers_of(log)) {
    if (!is_user_log) {
      miss(*device, shared::subject_of(log), saved.logs.at(is_internal(*device->user->name) ? 1 : 0), heard,
           saved.as_of, now);
      continue;
    }
    for (const auto& each : saved.logs) {
      if (device->loaded->profile.name.matches(each.address)) miss(*device, {}, each, heard, saved.as_of, now);
    }
  }
}

bool Shard::Sharing::is_in(const LogEntry& entry, std::string_view topic, const UserState::Log& saved) {
  const Source source = source_of(*entry.log);
  return source.address ? topic.empty() && *source.address == saved.address : source.topic == topic;
}

/// One whose receipts have been given is no member any more.
void Shard::Sharing::miss_withdrawals(Device& device, std::string_view topic, const UserState::Log& saved, Time now) {
  std::vector<MessageId> withdrawn;
  device.loaded->mailbox.for_each([&](const LogEntry& entry, Seq, bool) {
    const auto* member = is_in(entry, topic, saved) ? saved.find(entry.message().position) : nullptr;
    if (member && member->is_withdrawn) withdrawn.push_back(entry.message().id);
  });
  for (const auto& departure : saved.marks.departures) {
    if (departure.record.fate == Fate::withdrawn) withdrawn.push_back(departure.record.id);
  }
  std::ranges::sort(withdrawn);
  shard_.withdraw(device, withdrawn, now);
}

/// What was replaced or withdrawn must go, although its replacement or its note may have gone too.
void Shard::Sharing::miss(Device& device, std::string_view topic, const UserState::Log& saved, Position heard,
                          Position as_of, Time now) {
  Mailbox& mailbox = device.loaded->mailbox;
  const LogMarks& marks = saved.marks;
  const auto is_for_device = [&](const DeviceName& address) { return device.loaded->profile.name.matches(address); };
  MailboxObserver observer(shard_, device, now);
  mailbox.expire(now, observer);
  miss_withdrawals(device, topic, saved, now);
  mailbox.remove_if(
      [&](const LogEntry& entry) -> std::optional<Fate> {
        const Message& message = entry.message();
        if (!is_in(entry, topic, saved) || entry.log->is_internal() || message.dedup_key().empty() ||
            message.position > as_of || message.position <= marks.overflowed[entry.lane]) {
          return std::nullopt;
        }
        // Another gateway's clock may have expired it already, and that is left to this one's.
        if (message.expires_at < now + std::chrono::seconds(5)) return std::nullopt;
        const auto* member = saved.find(message.position);
        const bool stays = member && !member->is_replaced && std::ranges::none_of(member->replaced_for, is_for_device);
        return stays ? std::nullopt : std::optional(Fate::replaced);
      },
      observer);
  if (std::ranges::max(marks.overflowed) > heard) mailbox.lose(Gap::overflow);
  if (std::ranges::max(marks.expired) > heard && owner_of(*device.user) != Mailbox::Owner::worker)
    mailbox.lose(Gap::expired);
  shard_.mark_dirty(device);
  shard_.wake_for_event(device);
}

void Shard::Sharing::reset(Device& device) {
  device.loaded->mailbox.lose(Gap::reset);
  shard_.mark_dirty(device);
  shard_.wake_for_event(device);
}

std::vector<Device*> Shard::Sharing::readers_of(std::string_view log) {
  if (shared::is_user_log(log)) {
    const User* user = shard_.find(shared::subject_of(log));
    return user ? user->devices : std::vector<Device*>();
  }
  std::vector<Device*> readers;
  for (const bool is_internal : {false, true}) {
    if (const TopicLog* live = shard_.topics_.find(TopicLogs::key_of(shared::subject_of(log), is_internal)))
      readers.insert(readers.end(), live->loaded.begin(), live->loaded.end());
  }
  return readers;
}

std::vector<std::string> Shard::Sharing::take_changed_users() {
  Changes changes = shard_.take_changes(false);
  for (const auto& name : changes.users) {
    if (const auto found = shard_.users_.find(name); found != shard_.users_.end()) found->second.dirty = false;
  }
  return std::move(changes.users);
}

MessagePool::Messages Shard::Sharing::start_read(std::vector<std::string>& logs) {
  return shard_.start_read([&logs](const Device& device, LogEntry& entry) {
    const Source source = source_of(*entry.log);
    logs.push_back(source.address ? shared::user_log(*device.user->name) : shared::topic_log(source.topic));
  });
}

void Shard::Sharing::count(const std::string& user, const shared::FateCounts& fates) {
  const auto expired = fates[static_cast<std::size_t>(Fate::expired)];
  if (is_queue(user) && expired > 0) shard_.expired_in_queues_[user] += expired;
  if (is_internal(user)) return;
  for (std::size_t fate = 0; fate < fates.size(); ++fate) shard_.stats_.by_fate[fate] += fates[fate];
}

}  // namespace ramen
