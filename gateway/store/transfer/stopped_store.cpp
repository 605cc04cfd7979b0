#include "gateway/store/transfer/stopped_store.hpp"

#include <filesystem>

#include "core/notes.hpp"
#include "core/quotas.hpp"
#include "core/retained_reading.hpp"
#include "core/shared/replay.hpp"
#include "core/topic_logs.hpp"
#include "core/user_logs.hpp"
#include "gateway/base/log.hpp"
#include "gateway/base/random.hpp"
#include "gateway/store/embedded/idempotency_keys.hpp"
#include "gateway/store/embedded/record_tables.hpp"
#include "protocol/chat_json.hpp"

namespace ramen {
namespace {

/// Opening would make a store of a file that is missing or empty.
std::string existing(const std::string& path) {
  std::error_code error;
  const auto size = std::filesystem::file_size(path, error);
  if (error) throw std::runtime_error(error.message());
  if (size == 0) throw std::runtime_error("it is empty");
  return path;
}

/// Takes the first of the parts that `joined_key` has joined.
std::string_view take_part(std::string_view& key) {
  const auto colon = key.find(':');
  const std::string_view part = key.substr(colon + 1, parse_unsigned(key.substr(0, colon)).value_or(0));
  key.remove_prefix(colon + 1 + part.size());
  return part;
}

}  // namespace

StoppedStore::StoppedStore(const std::string& path, const Limits& limits)
    : file_(existing(path), true),
      messages_(file_.database(), 1),
      limits_(limits),
      last_(file_.last_position()),
      retained_(limits.topic_messages) {
  // No number is given here, so an interruption need not count as a crash.
  file_.mark_clean();
  load_devices();
  const bool are_records_sound = load_records();
  if (!load_messages() || !are_records_sound) {
    log::error("the store is damaged, and has lost something; every device gets a gap");
    file_.reset();
  }
  for (auto rows = file_.database().query("SELECT name FROM rooms"); rows.next();) rooms_[std::string(rows.bytes(0))];
  history_.emplace(file_.database(), limits_);
  load_keys();
}

void StoppedStore::load_devices() {
  const auto add = [this](const std::string& user, std::string_view name, std::string_view bytes) {
    if (!bytes.empty()) {
      note_needs(user, decode_device(bytes));
      users_[user].devices.emplace_back(bytes);
      return;
    }
    log::error("the record of a device of user {} is damaged; it has lost its topics and messages, and gets a gap",
               excerpt(user));
    const auto names = device_in_record_name(name);
    if (!names) return;
    DeviceState blank;
    blank.profile.name = *names;
    blank.profile.last_used = time_now();
    blank.created = std::numeric_limits<Position>::max();
    blank.numbering.gap = Gap::reset;
    blank.epoch = random_number();
    blank.generation = file_.run().generation;
    users_[user].devices.push_back(encode_state(blank));
  };
  RecordTables(file_.database()).load(Record::Kind::device, add);
}

void StoppedStore::note_needs(const std::string& user, const DeviceState& state) {
  const auto need = [&](const std::string& topic, Position after) {
    auto& lowest = topics_[topic].needed_after[is_internal(user) ? 1 : 0];
    lowest = std::min(lowest.value_or(after), after);
  };
  last_ = std::max(last_, state.as_of);
  const auto& topics = state.profile.topics.list();
  for (std::size_t i = 0; i < topics.size(); ++i) need(topics[i], shared::needed_after(state, state.since[i], nullptr));
  for (const auto& list : state.lists) {
    if (!list.topic.empty()) need(list.topic, shared::needed_after(state, std::numeric_limits<Position>::max(), &list));
  }
}

/// Gives false if any was damaged.
bool StoppedStore::load_records() {
  bool is_sound = true;
  RecordTables records(file_.database());
  records.load(Record::Kind::user, [&](const std::string& user, std::string_view, std::string_view bytes) {
    is_sound = is_sound && !bytes.empty();
    users_[user].state = bytes;
  });
  records.load(Record::Kind::topic, [&](std::string_view key, std::string_view, std::string_view bytes) {
    is_sound = is_sound && !bytes.empty();
    const std::string internal_start = TopicLogs::key_of("", true);
    const bool is_for_parts = key.starts_with(internal_start);
    const auto topic = topics_.find(key.substr(is_for_parts ? internal_start.size() : 0));
    if (bytes.empty() || topic == topics_.end()) return;
    last_ = std::max(last_, (topic->second.marks[is_for_parts ? 1 : 0] = decode_marks(bytes)).last());
  });
  records.load(Record::Kind::retained, [&](const std::string& topic, std::string_view, std::string_view bytes) {
    is_sound = is_sound && !bytes.empty();
    if (bytes.empty()) return;
    retained_.restore_losses(topic, encoding::decode<RetainedLosses>(bytes), time_now());
    add_retaining(topic);
  });
  return is_sound;
}

void StoppedStore::add_retaining(std::string_view topic) {
  for (const auto each : covering_topics(topic)) {
    if (each != root_topic) topics_[std::string(each)];
  }
}

/// For a note that clears a room.
void StoppedStore::withdraw_posts(const Message& note) {
  for (const auto held : covering_topics(note.topic())) {
    const auto topic = topics_.find(held);
    if (topic == topics_.end()) continue;
    for (const auto& message : topic->second.headers) {
      if (is_withdrawn_by(note, *message)) withdrawn_.insert(message->id);
    }
  }
}

bool StoppedStore::load_messages() {
  return messages_.load([this](const Publication& publication, std::optional<Fate> ended) {
    const Message& message = *publication.message;
    last_ = std::max(last_, message.position);
    if (ended == Fate::replaced) replaced_.push_back(message.position);
    const bool is_topics_note = message.is_note() && publication.users.empty();
    if (ended == Fate::withdrawn || is_topics_note) withdrawn_.insert(message.id);
    if (!ended && RetainedTopics::is_concerned_by(message)) {
      retained_.expire(message.published_at);
      retained_.apply(publication.message, message.published_at);
      if (message.retain) add_retaining(message.topic());
    }
    if (is_topics_note && clears_room(message)) withdraw_posts(message);
    if (is_topics_note) return;
    if (message.receipt && publication.users.empty()) with_receipts_.emplace(message.position, publication.message);
    for (const auto& user : publication.users) users_[user].headers.push_back(publication.message);
    for (const auto held : shared::logged_topics(message.topic())) {
      if (const auto topic = topics_.find(held); topic != topics_.end())
        topic->second.headers.push_back(publication.message);
    }
  });
}

std::vector<Revocation> StoppedStore::revocations() {
  return RecordTables(file_.database()).load_revocations(time_now());
}

void StoppedStore::load_keys() {
  Quotas quotas;
  const IdempotencyKeys keys(&file_.database(), quotas.index_bytes);
  const Time now = time_now();
  for (const auto& [scope, first] : keys.all()) {
    if (first.expires_at <= now) continue;
    ++key_count_;
    std::string_view rest = scope;
    const std::string_view kind = take_part(rest);
    const std::string subject(take_part(rest));
    const ImportedKey key{scope, first.id, first.expires_at};
    (kind == "user" ? users_[subject].keys : kind == "chat" ? rooms_[subject] : topic_keys_).push_back(key);
    // A shared store publishes a repeated post again, unless the room's topic has its key too.
    if (kind == "chat") topic_keys_.push_back({joined_key({"topic", chat_topic(subject), scope}), key.id, key.ends});
  }
}

shared::Entries StoppedStore::with_payloads(const shared::Entries& headers) {
  shared::Entries whole;
  auto read = messages_.read(headers);
  for (std::size_t i = 0; i < read.size(); ++i) {
    if (!read[i]) log::error("the stored message {} is damaged; its devices get a gap", headers[i]->id.text());
    if (read[i]) whole.push_back(std::move(read[i]));
  }
  return whole;
}

std::optional<ImportedLog> StoppedStore::take_topic() {
  if (topics_.empty()) return std::nullopt;
  auto taken = topics_.extract(topics_.begin());
  Topic& topic = taken.mapped();
  const auto is_needed = [&topic](std::size_t side, const Message& message) {
    return message.position > topic.needed_after[side].value_or(message.position);
  };
  const RetainedView view = retained_.read(taken.key(), most_retained_below(limits_));
  std::erase_if(topic.headers, [&](const auto& each) {
    if (is_post(*each) && withdrawn_.contains(each->id)) return true;
    return !is_needed(0, *each) && !is_needed(1, *each) &&
           !std::ranges::binary_search(view.messages, each->position, {}, &Message::position);
  });
  ImportedLog log{shared::topic_log(taken.key()), {last_, {}, {}}, with_payloads(topic.headers)};
  if (log.entries.size() < topic.headers.size()) damaged_topics_.insert(taken.key());
  for (std::size_t side = 0; side < topic.marks.size(); ++side) {
    auto& saved = log.state.logs.emplace_back(UserState::Log{{"", ""}, std::move(topic.marks[side]), {}});
    for (const auto& message : log.entries) {
      const bool is_replaced = side == 0 && std::ranges::binary_search(replaced_, message->position);
      if (is_needed(side, *message))
        saved.members.push_back(
            {message->position, false, is_replaced, {}, !is_replaced && withdrawn_.contains(message->id)});
    }
  }
  if (view.messages.empty() && view.losses.is_empty()) return log;
  const Time now = time_now();
  RetainedState& retained = log.state.retained.emplace(RetainedState{
      {}, view.losses, view.left_out, view.left_out.is_empty() ? Time() : now + limits_.max_ttl, now + loss_memory});
  for (const auto& message : view.messages) retained.members.push_back(message->position);
  return log;
}

std::optional<ImportedLog> StoppedStore::take_user() {
  if (users_.empty()) return std::nullopt;
  auto taken = users_.extract(users_.begin());
  User& user = taken.mapped();
  const UserState state = user.state.empty() ? UserState() : decode_user(user.state);
  std::erase_if(user.headers, [&state](const auto& message) {
    if (message->position > state.as_of) return false;
    const auto log = std::ranges::find(state.logs, address_of(*message), &UserState::Log::address);
    return log == state.logs.end() || !log->find(message->position);
  });
  ImportedLog log{shared::user_log(taken.key()), state, with_payloads(user.headers), {}, std::move(user.keys)};
  for (const std::string& bytes : user.devices) {
    shared::DeviceRecord& record = log.devices.emplace_back();
    record.state = state_for_run(taken.key(), bytes);
    // The topics' marks have what the notices of losses say.
    record.loss_position = last_;
    if (!is_internal(taken.key())) add_owed_receipts(record);
    if (log.entries.size() < user.headers.size()) record.state.numbering.gap = Gap::reset;
  }
  return log;
}

void StoppedStore::add_owed_receipts(shared::DeviceRecord& record) const {
  for (std::size_t list = 0; list < record.state.lists.size(); ++list) {
    for (const auto& item : record.state.lists[list].items) {
      if (const auto found = with_receipts_.find(item.position); found != with_receipts_.end())
        record.receipts.add(list, *found->second);
    }
  }
}

/// With what has happened to the store since it was written.
DeviceState StoppedStore::state_for_run(const std::string& user, std::string_view bytes) {
  DeviceState state = decode_device(bytes);
  const Run& run = file_.run();
  if (state.generation < run.generation) void_numbers(state, run.generation - state.generation);
  if (state.generation < run.reset_generation) reset_state(state, run.reset_salt);
  state.created = std::min(state.created, last_);

  const auto is_damaged = [this](const std::string& topic) { return damaged_topics_.contains(topic); };
  if (std::ranges::any_of(state.profile.topics.list(), is_damaged) ||
      std::ranges::any_of(state.lists, is_damaged, &DeviceState::List::topic)) {
    state.numbering.gap = Gap::reset;
  }
  if (state.online) {
    note_vanished(state, time_now());
    if (!is_internal(user)) events_.push_back(presence_of(user, state.profile, CloseReason::vanished));
  }
  return state;
}

std::optional<ImportedRoom> StoppedStore::take_room() {
  constexpr std::size_t all = std::numeric_limits<std::uint32_t>::max();
  if (rooms_.empty()) return std::nullopt;
  auto taken = rooms_.extract(rooms_.begin());
  ImportedRoom room{taken.key(), 0, {}, std::move(taken.mapped())};
  for (auto rows = file_.database().query(
           "SELECT user, chat_index FROM read_marks JOIN rooms USING (room) WHERE name = ?", room.name);
       rows.next();)
    room.marks.emplace_back(rows.bytes(0), rows.number(1));
  for (HistoryQuery query{room.name, all, {}, {}, {}};;) {
    Result<HistoryPage> page = history_->read(query);
    if (!page) throw std::runtime_error(page.error().message);
    if (!query.after_index) room.dropped = page->after;
    if (page->messages.empty()) return room;
    query.after_index = page->messages.back().index;
    std::ranges::move(page->messages, std::back_inserter(room.messages));
  }
}

}  // namespace ramen
