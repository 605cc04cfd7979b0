#include "gateway/store/redis/old_records.hpp"

#include <charconv>

#include "core/internal_users.hpp"
#include "core/user_logs.hpp"
#include "gateway/base/random.hpp"
#include "gateway/store/format_1.hpp"
#include "gateway/store/redis/message_pack.hpp"
#include "gateway/store/redis/packing.hpp"

// Format 1 has a mailbox for each device, with its own copy of each message, and one for what waits for a device. Each
// copy has a position among its user's. So each becomes an entry of the user's log, which its device lists.
namespace ramen::old_records {
namespace {

using message_pack::unpack;
using message_pack::Value;

constexpr std::size_t id_size = 36;

/// Reads what Lua's `struct` packed.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : bytes_(bytes) {}

  double real() {
    std::string_view bytes = take(sizeof(double));
    return packing::take_double(bytes);
  }

  template <std::size_t count>
  std::array<std::uint64_t, count> numbers() {
    std::array<std::uint64_t, count> all{};
    for (auto& each : all) each = static_cast<std::uint64_t>(std::max(real(), 0.0));
    return all;
  }

  std::size_t integer(std::size_t size) {
    std::size_t value = 0;
    for (std::size_t i = 0; i < size; ++i) value |= std::size_t{static_cast<unsigned char>(take(1).front())} << (8 * i);
    return value;
  }

  std::string_view text() { return take(integer(4)); }

 private:
  std::string_view take(std::size_t size) {
    if (size > bytes_.size()) throw encoding::Damaged();
    return std::exchange(bytes_, bytes_.substr(size)).substr(0, size);
  }

  std::string_view bytes_;
};

/// Empty if there is none.
std::string_view field(const Hash& hash, std::string_view name) {
  const auto found = hash.find(name);
  return found == hash.end() ? std::string_view() : found->second;
}

/// Calls `visit` with the rest of each name that starts with `start`, and its value.
void for_each_field(const Hash& hash, std::string_view start, const auto& visit) {
  for (auto each = hash.lower_bound(start); each != hash.end() && each->first.starts_with(start); ++each)
    visit(std::string_view(each->first).substr(start.size()), std::string_view(each->second));
}

template <class Enum>
Enum one_of(const Value& value, const auto& names) {
  if (value.count() >= names.size()) throw encoding::Damaged();
  return static_cast<Enum>(value.count());
}

std::string_view after_id(std::string_view text) {
  return text.substr(std::min(id_size, text.size()));
}

/// The memos whose scope is of this kind. Others only served the old engine.
std::vector<ImportedKey> read_keys(const Hash& hash, std::string_view kind) {
  const std::string start = joined_key({kind});
  std::vector<ImportedKey> keys;
  for_each_field(hash, "memo:" + start, [&](std::string_view rest, std::string_view bytes) {
    const auto memo = unpack(bytes, 2);
    keys.push_back({start + std::string(rest), leading_id(memo[1].text), packing::time_of(memo[0].count())});
  });
  return keys;
}

class UserReader {
 public:
  UserReader(const std::string& user, const Hash& hash, Time now, std::vector<Event>& events)
      : user_(user), hash_(hash), now_(now), events_(events), log_{shared::user_log(user)} {}

  ImportedLog read() {
    Unpacker head(field(hash_, "frozen"));
    const auto [kept_until, due, position, mailboxes] = head.numbers<4>();
    log_.state.as_of = position;
    const std::size_t devices = head.integer(4);
    read_waiting(unpack(head.text(), 1)[0]);
    read_receipts();
    for (std::size_t i = 0; i < devices; ++i) read_device(head);

    std::ranges::sort(log_.entries, {}, &Message::position);
    for (auto& each : log_.state.logs) std::ranges::sort(each.members, {}, &UserState::Member::position);
    log_.keys = read_keys(hash_, "user");
    return std::move(log_);
  }

 private:
  struct Entry {
    std::uint8_t lane = 0;
    std::uint64_t index = 0;
    double seq = 0;  ///< Below 0 if its number was voided.
    std::shared_ptr<Message> message;
  };

  /// With an `address`, the copies get that in place of their own.
  std::vector<Entry> read_entries(std::uint64_t mailbox, const DeviceName* address) const {
    std::vector<Entry> entries;
    for (std::uint8_t lane = 0; lane < lane_count; ++lane) {
      for_each_field(hash_, fmt::format("entry:{}:{}:", mailbox, lane + 1), [&](auto index, auto bytes) {
        Unpacker links(bytes);
        links.numbers<2>();
        const double seq = links.real();
        entries.push_back({lane, parse_unsigned(index).value_or(0), seq, read_message(links.numbers<1>()[0], address)});
      });
    }
    std::ranges::sort(entries, {}, [](const Entry& each) { return std::pair(each.lane, each.index); });
    return entries;
  }

  std::shared_ptr<Message> read_message(Position position, const DeviceName* address) const {
    std::string_view body = field(hash_, fmt::format("body:{}", position));
    const auto stored = format_1::take_publication(body).message;
    MessageTexts texts = stored->texts();
    if (address) {
      texts.device = address->device;
      texts.app = address->app;
    }
    auto message = std::make_shared<Message>(texts);
    message->position = position;
    message->id = stored->id;
    message->published_at = stored->published_at;
    message->expires_at = stored->expires_at;
    message->priority = stored->priority;
    message->receipt = stored->receipt;
    // Format 1 does not say whether a TTL was given. A gap too many does less harm than one too few.
    message->has_default_ttl = stored->expires_at - stored->published_at == default_ttl;
    return message;
  }

  void add_member(const std::shared_ptr<Message>& message, bool waits) {
    auto& logs = log_.state.logs;
    const DeviceName address = address_of(*message);
    auto found = std::ranges::find(logs, address, &UserState::Log::address);
    if (found == logs.end()) found = logs.insert(found, {address, {}, {}});
    found->members.push_back({message->position, waits});
    log_.entries.push_back(message);
  }

  void read_waiting(const Value& mailbox) {
    if (mailbox.is_nil) return;
    for (const Entry& entry : read_entries(mailbox["number"].count(), nullptr)) add_member(entry.message, true);
    if (!mailbox["gap"].is_nil) log_.state.waiting_gap_until = packing::time_of(mailbox["keep_until"].count());
  }

  void read_receipts() {
    std::map<std::uint64_t, Event> receipts;
    for_each_field(hash_, "receipt:", [&](std::string_view number, std::string_view bytes) {
      const auto values = unpack(bytes, 4);
      const auto texts = format_1::decode_texts(after_id(values[3].text), 2);
      Event& event = receipts[parse_unsigned(number).value_or(0)];
      event = {
          one_of<EventKind>(values[0], fate_names), user_, {}, {}, {}, leading_id(values[3].text), texts[0], texts[1]};
      if (!values[1].text.empty()) event.device = {std::string(values[1].text), std::string(values[2].text)};
    });
    for (auto& [number, event] : receipts) events_.push_back(std::move(event));
  }

  void read_device(Unpacker& head) {
    const auto [number, size, bytes, last_seq, last_sent, handed, connection, last_seen, leased_until, last_ack,
                round_trip, undelivered, next_expiry, dropped_seq, indexed_at, untaken_since] = head.numbers<16>();
    shared::DeviceRecord& record = log_.devices.emplace_back();
    DeviceState& state = record.state;
    DeviceProfile& profile = state.profile;
    profile.ephemeral = head.integer(1) == 1;
    const std::size_t lanes = head.integer(1);
    head.text();
    profile.name.device = head.text();
    profile.name.app = head.text();
    const bool is_connected = !head.text().empty();
    const Value gap = unpack(head.text(), 1)[0];
    std::array<std::uint64_t, lane_count> cursors{};
    for (std::size_t i = 0; i < lanes; ++i) {
      const std::size_t lane = head.integer(1) - 1;
      if (lane >= lane_count) throw encoding::Damaged();
      cursors[lane] = head.numbers<5>()[1];
      head.integer(1);
    }

    profile.last_seen = packing::time_of(last_seen);
    profile.last_used = profile.disconnected_at = is_connected ? now_ : profile.last_seen;
    profile.last_ack = packing::time_of(last_ack);
    profile.round_trip = Duration(round_trip);
    read_profile(number, undelivered, profile);
    if (is_connected && !is_internal(user_)) events_.push_back(presence_of(user_, profile, CloseReason::vanished));

    // A number is void when a higher one was sent on the last connection, and it was not.
    const auto valid = [highest = last_sent](double seq, bool is_sent) {
      return seq > 0 && (is_sent || static_cast<Seq>(seq) > highest) ? static_cast<Seq>(seq) : 0;
    };
    state.numbering = {last_seq, dropped_seq, Gap::overflow, one_of<Gap>(gap["reason"], gap_names),
                       valid(gap["seq"].number, gap["sent"].count() == 1)};
    state.created = record.position = log_.state.as_of;
    state.since.resize(profile.topics.list().size());
    state.epoch = random_number();
    const std::string_view epoch = field(hash_, fmt::format("epoch:{}", number));
    std::from_chars(epoch.begin(), epoch.end(), state.epoch, 16);

    // Under its device's own address, a copy neither replaces another device's nor counts towards its bounds.
    for (const Entry& entry : read_entries(number, is_internal(user_) ? nullptr : &profile.name)) {
      const Message& message = *entry.message;
      add_member(entry.message, false);
      const DeviceName address = address_of(message);
      auto list = std::ranges::find(state.lists, address, &DeviceState::List::address);
      if (list == state.lists.end()) list = state.lists.insert(list, {{}, address, {}});
      list->items.push_back({message.position, valid(entry.seq, entry.index < cursors[entry.lane]), entry.lane,
                             entry.seq != 0, message.has_default_ttl});
      state.lists_expire_at = std::max(state.lists_expire_at, message.expires_at);
    }
  }

  /// `undelivered` counts all that there have been, of which a ring has the last.
  void read_profile(std::uint64_t mailbox, std::uint64_t undelivered, DeviceProfile& profile) const {
    constexpr std::uint64_t ring = 32;
    const auto context = format_1::decode_texts(field(hash_, fmt::format("context:{}", mailbox)), 4);
    profile.context = {context[0], context[1], context[2], context[3]};
    const auto topics = unpack(field(hash_, fmt::format("topics:{}", mailbox)), 1);
    for (const Value& topic : topics[0].keys) profile.topics.add(normal_topic(std::string(topic.text)));
    for (std::uint64_t i = undelivered - std::min(undelivered, ring); i < undelivered; ++i) {
      const auto values = unpack(field(hash_, fmt::format("undelivered:{}:{}", mailbox, i % ring)), 4);
      profile.undelivered.push_back({leading_id(values[0].text), format_1::decode_texts(after_id(values[0].text), 1)[0],
                                     packing::time_of(values[1].count()), values[2].count() == 1,
                                     one_of<Fate>(values[3], fate_names)});
    }
  }

  const std::string& user_;
  const Hash& hash_;
  Time now_;
  std::vector<Event>& events_;
  ImportedLog log_;
};

}  // namespace

MessageId leading_id(std::string_view text) {
  return MessageId::parse(text.substr(0, id_size)).value_or(MessageId());
}

ImportedLog read_user(const std::string& user, const Hash& hash, Time now, std::vector<Event>& events) {
  return UserReader(user, hash, now, events).read();
}

ImportedRoom read_room(const std::string& room, const Hash& hash) {
  const Value head = unpack(field(hash, "frozen"), 1)[0];
  ImportedRoom result{composed(room), head["dropped"].count(), {}, read_keys(hash, "chat")};
  for (ChatIndex index = result.dropped + 1; index <= head["last"].count(); ++index) {
    const std::string_view stored = field(hash, fmt::format("message:{}", index));
    if (stored.empty()) throw encoding::Damaged();
    result.messages.push_back({index, leading_id(stored), std::string(after_id(stored))});
  }
  return result;
}

void merge_rooms(ImportedRoom& room, ImportedRoom other) {
  room.dropped += other.dropped;
  std::ranges::move(other.keys, std::back_inserter(room.keys));
  std::ranges::move(other.messages, std::back_inserter(room.messages));
  std::ranges::sort(room.messages, {}, &ChatMessage::id);
}

}  // namespace ramen::old_records
