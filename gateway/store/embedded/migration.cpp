#include "gateway/store/embedded/migration.hpp"

#include <algorithm>
#include <map>

#include "core/encoding.hpp"
#include "core/internal_users.hpp"
#include "core/user_logs.hpp"
#include "gateway/base/progress.hpp"
#include "gateway/base/random.hpp"
#include "gateway/store/embedded/chat_history.hpp"
#include "gateway/store/embedded/idempotency_keys.hpp"
#include "gateway/store/embedded/message_rows.hpp"
#include "gateway/store/embedded/record_tables.hpp"
#include "gateway/store/embedded/schema.hpp"
#include "gateway/store/format_1.hpp"

namespace ramen {
namespace {

// Format 1 has a snapshot of each user, in which each mailbox lists all its messages. Those that came after the
// snapshot are in no list, and were replayed. So a device's position is its snapshot's, and it lists the rest.

struct OldItem {
  Position position = 0;
  Seq seq = 0;
  bool ever_sent = false;
};

struct OldMailbox {
  std::vector<OldItem> items;
  Numbering numbering;
};

struct OldDevice {
  DeviceProfile profile;
  bool online = false;
  OldMailbox mailbox;
};

struct OldUser {
  Position as_of = 0;
  Time keep_until;
  OldMailbox waiting;
  std::vector<OldDevice> devices;
};

void layout(encoding::Reader& read, OldItem& item) {
  read(item.position, item.seq, item.ever_sent);
}
void layout(encoding::Reader& read, OldMailbox& mailbox) {
  Numbering& numbering = mailbox.numbering;
  read(mailbox.items, numbering.last_seq, numbering.lost_seq, numbering.gap, numbering.gap_seq);
  numbering.lost_gap = Gap::overflow;
}
void layout(encoding::Reader& read, OldDevice& device) {
  DeviceProfile& profile = device.profile;
  read(profile.name, profile.context, profile.topics, profile.ephemeral, profile.last_seen, profile.last_ack);
  profile.last_used = profile.disconnected_at = profile.last_seen;
  profile.undelivered.resize(read.length());
  for (auto& record : profile.undelivered) read(record.id, record.type, record.time, record.ever_sent, record.fate);
  read(device.online, device.mailbox);
}
void layout(encoding::Reader& read, OldUser& user) {
  read(user.as_of, user.keep_until, user.waiting, user.devices);
}

class Migration {
 public:
  explicit Migration(Sqlite& database) : database_(database) {}

  void convert_messages() {
    Progress progress("migrating the store's messages");
    const auto rows = database_.number("SELECT count(*) FROM old_log");
    for (std::uint64_t done = 0; done < rows; progress.report(++done, rows)) {
      const Position first = database_.number("SELECT min(first_position) FROM old_log");
      std::string headers;
      std::string payloads;
      for (auto row = database_.query("SELECT records FROM old_log WHERE first_position = ?", first); row.next();) {
        for (auto bytes = row.bytes(0); !bytes.empty();) convert(format_1::take_publication(bytes), headers, payloads);
      }
      // Row by row, so that the new ones take the old ones' pages.
      database_.run("DELETE FROM old_log WHERE first_position = ?", first);
      database_.run("INSERT INTO log VALUES (?, ?, ?)", first, headers, payloads);
    }
  }

  void convert_users() {
    Progress progress("migrating the store's devices");
    const auto count = database_.number("SELECT count(*) FROM old_users");
    std::uint64_t done = 0;
    for (auto rows = database_.query("SELECT name, generation, state FROM old_users"); rows.next();
         progress.report(++done, count))
      convert(std::string(rows.bytes(0)), rows.number(1), encoding::decode<OldUser>(rows.bytes(2)));
    database_.run("UPDATE runs SET last_position = ?", last_position_);
  }

 private:
  using Members = std::map<std::pair<std::string, std::string>, std::map<Position, bool>>;  ///< Whether each waits.

  void convert(const Publication& publication, std::string& headers, std::string& payloads) {
    Message& message = *publication.message;
    // Format 1 does not say whether a TTL was given. A gap too many does less harm than one too few.
    message.has_default_ttl = message.expires_at - message.published_at == default_ttl;
    message_rows::append(headers, payloads, publication);
    messages_.push_back(message.without_payload());
    last_position_ = std::max(last_position_, message.position);
  }

  const Message* find(Position position) const {
    const auto found = std::ranges::lower_bound(messages_, position, {}, &Message::position);
    return found != messages_.end() && (*found)->position == position ? found->get() : nullptr;
  }

  static bool& member(Members& members, const Message& message) {
    return members[{std::string(message.device()), std::string(message.app())}][message.position];
  }

  void convert(const std::string& name, std::uint64_t generation, OldUser old) {
    last_position_ = std::max(last_position_, old.as_of);
    Members members;
    for (const OldItem& item : old.waiting.items) {
      if (const Message* message = find(item.position)) member(members, *message) = true;
    }
    for (OldDevice& device : old.devices) {
      DeviceState state = convert(device, is_internal(name), members);
      state.as_of = old.as_of;
      state.passed.fill(old.as_of);
      state.generation = generation;
      const DeviceName& names = state.profile.name;
      RecordTables::put(database_,
                        {Record::Kind::device, name, device_record_name(names.device, names.app), encode_state(state)});
    }

    UserState state{old.as_of, old.waiting.numbering.gap == Gap::none ? Time() : old.keep_until, {}};
    for (const auto& [address, positions] : members) {
      auto& log = state.logs.emplace_back(UserState::Log{{address.first, address.second}, {}, {}});
      for (const auto& [position, waits] : positions) log.members.push_back({position, waits});
    }
    // Without a record, the user's messages that linger in half-dead rows would be taken for new ones.
    if (old.keep_until != Time()) RecordTables::put(database_, {Record::Kind::user, name, {}, encode_state(state)});
  }

  DeviceState convert(OldDevice& old, bool is_internal, Members& members) const {
    DeviceState state;
    state.profile = std::move(old.profile);
    state.profile.topics = format_1::normal_topics(state.profile.topics);
    state.online = old.online;
    state.numbering = old.mailbox.numbering;
    state.epoch = random_number();
    const auto& topics = state.profile.topics.list();
    state.since.resize(topics.size());
    for (const OldItem& item : old.mailbox.items) {
      const Message* message = find(item.position);
      if (!message) {
        state.numbering.gap = Gap::reset;
        state.numbering.gap_seq = 0;
        continue;
      }
      std::string_view topic = message->topic();
      if (topic.empty()) {
        member(members, *message);
      } else if (const auto held = std::ranges::find_if(topics, [&](const auto& each) { return covers(each, topic); });
                 held != topics.end()) {
        topic = *held;
      }
      const DeviceName address = address_of(*message);
      auto list = std::ranges::find_if(
          state.lists, [&](const auto& each) { return each.topic == topic && each.address == address; });
      if (list == state.lists.end()) list = state.lists.insert(list, {std::string(topic), address, {}});
      state.lists_expire_at = std::max(state.lists_expire_at, message->expires_at);
      const auto lane = static_cast<std::uint8_t>(is_internal ? Priority::medium : message->priority);
      list->items.push_back({item.position, item.seq, lane, item.ever_sent, message->has_default_ttl});
    }
    return state;
  }

  Sqlite& database_;
  std::vector<std::shared_ptr<const Message>> messages_;  ///< Without their payloads, in order.
  Position last_position_ = 0;
};

/// Format 1 left deleted mail in them, which erasing a user would not find.
void wipe_free_pages(Sqlite& database) {
  database.run_script("CREATE TABLE filler (bytes BLOB)");
  while (database.number("PRAGMA freelist_count") > 0)
    database.run_script("INSERT INTO filler VALUES (zeroblob(65536))");
  database.run_script("DROP TABLE filler");
}

}  // namespace

void migrate_from_format_1(Sqlite& database) {
  log::info("migrating the store from format 1 to format 2");
  try {
    database.run_script(R"(
      BEGIN;
      ALTER TABLE log RENAME TO old_log;
      ALTER TABLE users RENAME TO old_users;
      ALTER TABLE runs ADD COLUMN reset_generation INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE runs ADD COLUMN reset_salt INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE runs ADD COLUMN last_position INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE runs ADD COLUMN boot BLOB NOT NULL DEFAULT '';
      ALTER TABLE runs ADD COLUMN owes_wipe INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE chat ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE chat ADD COLUMN is_gone INTEGER NOT NULL DEFAULT 0;
      ALTER TABLE chat ADD COLUMN client_key BLOB;
      ALTER TABLE idempotency_keys DROP COLUMN chat_json;
      ALTER TABLE idempotency_keys ADD COLUMN checksum INTEGER NOT NULL DEFAULT 0;
    )");
    database.run_script(schema::delivery_tables);
    database.run_script(schema::reading_tables);
    Migration migration(database);
    migration.convert_messages();
    migration.convert_users();
    ChatHistory::compose_names(database);
    ChatHistory::add_checksums(database);
    IdempotencyKeys::add_checksums(database);
    wipe_free_pages(database);
    database.run_script("DROP TABLE old_log; DROP TABLE old_users; PRAGMA user_version = 2; COMMIT;");
  } catch (const std::runtime_error& error) {
    database.roll_back();
    throw std::runtime_error(
        fmt::format("migrating it to format 2 failed, and it is still whole in format 1: {}", error.what()));
  }
  log::info("the store is migrated");
}

}  // namespace ramen
