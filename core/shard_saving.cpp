#include <algorithm>

#include "core/shard_observer.hpp"

namespace ramen {

Shard::Changes Shard::take_changes(bool numbers) {
  if (numbers) {
    for (auto& [name, user] : users_) {
      if (user.numbered) mark_dirty(user);
    }
  }
  return std::exchange(changes_, {});
}

UserState Shard::save(std::string_view name) {
  const auto found = users_.find(name);
  RAMEN_ASSERT(found != users_.end());
  User& user = found->second;
  user.dirty = user.numbered = false;
  UserState state{*user.name, position_, user.keep_until, user.waiting ? user.waiting->state() : MailboxState(), {}};
  for (const auto& device : user.devices) {
    device->profile.trim_undelivered();
    state.devices.push_back({device->profile, device->receiver != nullptr, device->mailbox.state()});
  }
  return state;
}

Shard::SaveTicket Shard::ticket(const UserState& state) const {
  SaveTicket ticket{state.name, stamp_, {}};
  for (const auto& device : state.devices) ticket.last_seqs.emplace_back(device.profile.name, device.mailbox.last_seq);
  return ticket;
}

void Shard::confirm_saved(const SaveTicket& ticket) {
  for (const auto& [name, last_seq] : ticket.last_seqs) {
    Device* device = find_device({ticket.user, name});
    if (!device || device->unsaved_change > ticket.stamp) continue;
    device->unsaved_change = 0;
    device->reserved_seq = std::max(device->reserved_seq, last_seq + seq_block);
    if (device->receiver) device->receiver->on_ready(false);
  }
}

void Shard::restore(std::vector<UserState> states, std::span<const Publication> log, Position last, Time now) {
  restoring_ = true;
  std::vector<MessageRef> held;
  std::vector<Position> positions;
  held.reserve(log.size());
  positions.reserve(log.size());
  for (const auto& publication : log) {
    held.push_back(hold(publication));
    positions.push_back(publication.message->position);
  }
  const std::function find_message = [&](Position position) {
    const auto found = std::ranges::lower_bound(positions, position);
    if (found == positions.end() || *found != position) return MessageRef();
    return held[static_cast<std::size_t>(found - positions.begin())];
  };

  const auto restore_mailbox = [&](Mailbox& mailbox, const MailboxState& state) {
    mailbox.restore(state, find_message);
    mailbox.for_each([this](const Message& message, Seq, bool) { count_entry(message); });
  };

  std::vector<Device*> subscribers;
  for (UserState& state : states) {
    User& user = make_user(state.name);
    user.restored_as_of = state.as_of;
    user.keep_until = state.keep_until;
    if (!state.waiting.items.empty() || state.waiting.gap != Gap::none) {
      restore_mailbox(make_waiting(user), state.waiting);
    }
    for (auto& saved : state.devices) {
      Device& device = add_device(user);
      device.profile = std::move(saved.profile);
      restore_mailbox(device.mailbox, saved.mailbox);
      device.reserved_seq = saved.mailbox.last_seq + seq_block;
      count_event_subscriber(device.profile.topics, true);
      topic_bytes_ += device.profile.topics.footprint();
      if (saved.online) disconnect(device, now, CloseReason::vanished);
      subscribers.push_back(&device);
    }
    schedule(user, now);
  }

  // A subscription joins the index when the replay passes the position that it was saved at. So it gets just the
  // messages that it got live, and messages that were done long ago cost nothing to pass over.
  std::ranges::sort(subscribers, std::greater(), [](const Device* device) { return device->user->restored_as_of; });
  const auto subscribe_before = [&](Position position) {
    for (; !subscribers.empty() && subscribers.back()->user->restored_as_of < position; subscribers.pop_back()) {
      index_.assign(*subscribers.back(), subscribers.back()->profile.topics);
    }
  };
  for (std::size_t i = 0; i < log.size(); ++i) {
    subscribe_before(positions[i]);
    if (held[i]) route(held[i], log[i].users, held[i]->published_at);
  }
  subscribe_before(last + 1);
  position_ = last;
  restoring_ = false;
  update_charges();
}

}  // namespace ramen
