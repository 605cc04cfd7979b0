#include "core/shared/records.hpp"

#include <algorithm>
#include <numeric>

#include "core/encoding.hpp"

namespace ramen::shared {

using encoding::Is;

void layout(auto& io, Is<Hold> auto& hold) {
  io(hold.token, hold.born, hold.made_at, hold.made_after);
}

void layout(auto& io, Is<KeptHold> auto& hold) {
  io(hold.topic, hold.token);
}

namespace {

using encoding::get_fixed;
using encoding::put_fixed;

void entry_texts(auto& io, Is<MessageTexts> auto& texts, auto& json_size) {
  io(texts.type, texts.topic, texts.dedup_key, texts.device, texts.app, texts.trail, json_size);
}

void record_fields(auto& io, Is<DeviceRecord> auto& record) {
  io(record.position, record.loss_position, record.holds, record.held_at, record.connected_at, record.recent_keys,
     record.kept_holds, record.fates);
}

}  // namespace

Time DeviceRecord::catch_up_due() const {
  const auto is_dropped = [this](const DeviceState::List& list) {
    return !list.topic.empty() && !state.profile.topics.has(list.topic);
  };
  Time due = std::ranges::any_of(state.lists, is_dropped) ? state.lists_expire_at : never;
  for (const auto& receipt : receipts.items()) due = std::min(due, receipt.expires_at);
  return due;
}

std::vector<Position> LogSummary::members() const {
  std::vector<Position> positions;
  for (const auto& log : state.logs) {
    for (const auto& member : log.members) positions.push_back(member.position);
  }
  if (state.retained) positions.insert(positions.end(), state.retained->members.begin(), state.retained->members.end());
  std::ranges::sort(positions);
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions;
}

bool is_withdrawn(const UserState& saved, Position position) {
  return std::ranges::any_of(saved.logs, [position](const UserState::Log& log) {
    const auto* member = log.find(position);
    return member && member->is_withdrawn;
  });
}

std::size_t entry_bytes(std::string_view bytes) {
  if (bytes.size() < entry_header_at) return bytes.size();
  return entry_header_at + get_fixed(bytes, 0, 4) + get_fixed(bytes, 4, 4);
}

std::string encode_id(MessageId id) {
  std::string bytes(entry_header_at - entry_id_at, '\0');
  put_fixed(bytes.data(), id.high, 8);
  put_fixed(bytes.data() + 8, id.low, 8);
  return bytes;
}

MessageId decode_id(std::string_view bytes) {
  return {get_fixed(bytes, 0, 8), get_fixed(bytes, 8, 8)};
}

std::string encode_entry(const Message& message) {
  std::string bytes;
  bytes.reserve(weight_of(message));
  bytes.resize(entry_header_at);
  const MessageTexts texts = message.texts();
  const std::size_t json_size = message.size();
  encoding::Writer write(bytes);
  entry_texts(write, texts, json_size);
  encoding::message_fields(write, message);
  put_fixed(bytes.data(), bytes.size() - entry_header_at, 4);
  put_fixed(bytes.data() + 4, message.payload_bytes(), 4);
  put_fixed(bytes.data() + entry_id_at, message.id.high, 8);
  put_fixed(bytes.data() + entry_id_at + 8, message.id.low, 8);
  bytes.append(texts.json).append(texts.original);
  return bytes;
}

std::size_t weight_of(const Message& message) {
  const MessageTexts texts = message.texts();
  return entry_overhead + texts.type.size() + texts.topic.size() + texts.dedup_key.size() + texts.device.size() +
         texts.app.size() + texts.trail.size() + message.payload_bytes();
}

std::shared_ptr<Message> take_entry(std::string_view& bytes, Position position) {
  const std::size_t payload_bytes = get_fixed(bytes, 4, 4);
  const MessageId id = decode_id(bytes.substr(entry_id_at));
  std::string_view header = bytes.substr(entry_header_at, get_fixed(bytes, 0, 4));
  bytes.remove_prefix(entry_header_at + header.size());

  encoding::Reader read(header);
  MessageTexts texts;
  PayloadSize size;
  entry_texts(read, texts, size.json);
  if (size.json > payload_bytes || (!bytes.empty() && bytes.size() < payload_bytes)) throw encoding::Damaged();
  size.original = static_cast<std::uint32_t>(payload_bytes - size.json);
  if (!bytes.empty()) {
    texts.json = bytes.substr(0, size.json);
    texts.original = bytes.substr(size.json, size.original);
    bytes.remove_prefix(payload_bytes);
  }
  auto message = std::make_shared<Message>(texts, size);
  encoding::message_fields(read, *message);
  message->id = id;
  message->position = position;
  return message;
}

std::string encode_record(const DeviceRecord& record) {
  std::string bytes;
  encoding::Writer write(bytes);
  record_fields(write, record);
  record.receipts.write(write);
  return bytes += encode_state(record.state);
}

DeviceRecord decode_record(std::string_view bytes) {
  DeviceRecord record;
  encoding::Reader read(bytes);
  record_fields(read, record);
  record.receipts.read(read);
  record.state = decode_device(bytes);
  if (record.holds.size() != record.state.since.size()) throw encoding::Damaged();
  for (const auto& receipt : record.receipts.items()) {
    if (receipt.list >= record.state.lists.size()) throw encoding::Damaged();
  }
  return record;
}

std::string encode_summary(const LogSummary& summary) {
  std::string bytes;
  // Each position is how far it is from the last.
  std::array lists{summary.trash, summary.owed};
  for (auto& list : lists) std::adjacent_difference(list.begin(), list.end(), list.begin());
  encoding::Writer{bytes}(lists);
  return bytes += encode_state(summary.state);
}

LogSummary decode_summary(std::string_view bytes) {
  LogSummary summary;
  if (bytes.empty()) return summary;
  encoding::Reader{bytes}(summary.trash, summary.owed);
  for (auto* list : {&summary.trash, &summary.owed}) std::partial_sum(list->begin(), list->end(), list->begin());
  summary.state = decode_user(bytes);
  return summary;
}

}  // namespace ramen::shared
