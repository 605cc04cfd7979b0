#include "core/fates.hpp"

#include <algorithm>
#include <tuple>

#include "core/fate_records.hpp"
#include "core/internal_users.hpp"

namespace ramen {
namespace {

/// Of two records for one device, or for a user, the higher counts. What is pending will be sent again whatever was
/// recorded, and a log may have seen the end of a message that a device had already acknowledged.
auto rank_of(const MessageFate::Device& device) {
  const MessageState state = device.state;
  return std::tuple(state == MessageState::sent, state == MessageState::queued, state == MessageState::waiting,
                    state == MessageState::acked, device.time);
}

}  // namespace

std::string_view name_of(MessageState state) {
  constexpr std::array<std::string_view, 5> others{"sent", "queued", "waiting", "heard", "unheard"};
  const auto index = static_cast<std::size_t>(state);
  return has_ended(state) ? fate_names[index] : others[index - fate_names.size()];
}

void RecipientSearch::add(std::string_view owner) {
  if (owner.starts_with(FateQuery::topic_mark)) return void(topic = owner.substr(FateQuery::topic_mark.size()));
  if (owner.empty() || is_internal(owner) || users.contains(owner)) return;
  users.size() < most_users ? void(users.emplace(owner)) : void(has_more = true);
}

void RecipientSearch::add(const RecipientSearch& other) {
  for (const auto& user : other.users) add(user);
  if (topic.empty()) topic = other.topic;
  has_more = has_more || other.has_more;
}

MessageState MessageFate::state() const {
  if (std::ranges::count(devices, MessageState::acked, &Device::state) > 0) return MessageState::acked;
  std::vector<Device> all = of_logs;
  all.insert(all.end(), devices.begin(), devices.end());
  return std::ranges::max_element(all, {}, rank_of)->state;
}

bool MessageFate::has(MessageState wanted) const {
  return std::ranges::count(of_logs, wanted, &Device::state) > 0;
}

bool Fates::wants(const MessageId& id) const {
  return query_.asks_for(id) && (messages_.size() <= query_.limit || id >= messages_.rbegin()->first);
}

void Fates::add(std::string_view frames) {
  const std::string owner = query_.owner();
  while (!frames.empty()) {
    FateFrame frame = take_fate_frame(frames);
    if (frame.owner != owner) continue;
    for (FateEntry entry; frame.take_entry(entry);) {
      if (!wants(entry.id)) continue;
      add(entry.id,
          {std::string(entry.type),
           {std::string(entry.device), std::string(entry.app)},
           entry.priority,
           entry.published_at,
           entry.published_at + entry.ttl,
           {},
           {}},
          {{std::string(frame.device), std::string(frame.app)}, frame.state, entry.was_sent, frame.time});
    }
  }
}

void Fates::add(const UserReport::Device& device) {
  add(device.fates);
  crashes_.emplace_back(device.profile.name, device.profile.crashes);
}

bool Fates::may_have_been_sent(const MessageId& id, const MessageFate::Device& device) const {
  const auto found = std::ranges::find_if(crashes_, [&device](const auto& each) { return each.first == device.name; });
  return found != crashes_.end() && found->second.may_have_sent(id, has_ended(device.state) ? device.time : never);
}

void Fates::add(const Fates& other) {
  note_forgotten(other.known_since_);
  for (const auto& [id, fate] : other.messages_) {
    for (const auto* devices : {&fate.of_logs, &fate.devices}) {
      for (const auto& device : *devices) add(id, fate, device);
    }
  }
}

void Fates::add(const MessageId& id, const MessageFate& facts, const MessageFate::Device& device) {
  const auto [place, is_new] = messages_.try_emplace(id);
  MessageFate& fate = place->second;
  // A topic's record of a withdrawal has the facts of the note.
  if (is_new || (!query_.topic.empty() && device.state != MessageState::withdrawn)) {
    fate = {facts.type,       facts.address,           facts.priority,         facts.published_at,
            facts.expires_at, std::move(fate.devices), std::move(fate.of_logs)};
  }
  if (device.name.device.empty()) {
    if (!fate.has(device.state)) fate.of_logs.push_back(device);
  } else {
    const auto name_of = [](const MessageFate::Device& each) { return std::tie(each.name.device, each.name.app); };
    const auto known = std::ranges::lower_bound(fate.devices, name_of(device), {}, name_of);
    if (known == fate.devices.end() || known->name != device.name) {
      fate.devices.insert(known, device);
    } else {
      const bool was_sent = known->was_sent || device.was_sent;
      if (rank_of(device) > rank_of(*known)) *known = device;
      known->was_sent = was_sent;
    }
  }
  if (messages_.size() > query_.limit + 1) messages_.erase(std::prev(messages_.end()));
}

}  // namespace ramen
