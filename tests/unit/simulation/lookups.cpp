#include "lookups.hpp"

#include <algorithm>

namespace ramen::test::simulation {
namespace {

/// What is pending is read when the gateway is asked.
struct Pending {
  const Published* message;
  Likelihood is_kept;
  bool is_wiped;
  std::map<std::string, EagerMailbox::Standing> devices = {};
};

void check_pending(const Pending& pending, const MessageFate& fate, std::string_view user) {
  const std::size_t index = pending.message->index;
  require(admits(pending.is_kept, fate.has(MessageState::waiting)), "m{} is wrongly said {}to be kept for {}", index,
          fate.has(MessageState::waiting) ? "" : "not ", user);
  for (const char* name : device_names) {
    const auto said = std::ranges::find(fate.devices, name, [](const auto& each) { return each.name.device; });
    const bool is_pending = said != fate.devices.end() && !has_ended(said->state);
    const auto known = pending.devices.find(name);
    const auto standing = known == pending.devices.end() ? EagerMailbox::Standing() : known->second;
    require(admits(standing.is_pending, is_pending), "m{} is wrongly said {}to be pending for {}'s {}", index,
            is_pending ? "" : "not ", user, name);
    require(!is_pending || admits(standing.was_sent, said->state == MessageState::sent),
            "m{} is wrongly said {}to have been sent to {}'s {}", index, is_pending && said->was_sent ? "" : "not ",
            user, name);
  }
}

/// What has ended is read later.
void check_ended(World& world, const Pending& pending, const MessageFate& fate, const UserModel& user) {
  constexpr std::array notes{"fate acked", "fate expired", "fate replaced", "fate dropped", "fate withdrawn"};
  const Published& message = *pending.message;
  require(fate.published_at == message.published_at && fate.expires_at == message.expires_at &&
              fate.priority == message.priority && fate.address.device == message.device,
          "m{} is recorded with other facts", message.index);
  for (const auto& device : fate.devices) {
    if (!has_ended(device.state)) continue;
    world.note(notes[static_cast<std::size_t>(device.state)], "m{} at {}", message.index, device.name.device);
    require(user.may_have_ended(message, device.name.device, static_cast<Fate>(device.state)),
            "m{} is wrongly said to be {} at {}'s {}", message.index, name_of(device.state), user.name(),
            device.name.device);
  }
  for (const auto& [name, standing] : pending.devices) {
    const auto said = std::ranges::count(fate.devices, name, [](const auto& each) { return each.name.device; });
    require(said > 0 || !standing.has_had_it, "nothing is known of m{} at {}'s {}", message.index, user.name(), name);
  }
}

/// A known limit: the store may have a message for its other users when an erased user's record goes, at its TTL. A
/// start then records that it has expired.
bool is_replayed_copy(const Published& message, const MessageFate& fate) {
  return message.users.size() > 1 && fate.devices.empty() && fate.state() == MessageState::expired;
}

void check_page(const Retained& page, const RetainedModel::Offer& offer) {
  auto listed = page.messages.begin();
  bool has_lost = false;
  for (const auto& [message, is_sure, fits] : offer.items) {
    if (listed != page.messages.end() && (*listed)->id == message->id()) {
      require((*listed++)->json() == message->json, "m{} is listed with other data", message->index);
      continue;
    }
    has_lost = has_lost || message->damaged;
    require(!is_sure || ((!fits || message->damaged) && page.gap != Gap::none), "m{} is retained, but not listed",
            message->index);
  }
  require(listed == page.messages.end(), "a message is listed out of turn, or though it is not retained");
  const bool has_overflowed = page.gap == Gap::overflow;
  require(has_lost || admits(offer.has_overflowed, has_overflowed), "a list is wrong about an overflow");
  require(has_overflowed || admits(offer.has_expired, page.gap == Gap::expired), "a list is wrong about an expiry");
}

}  // namespace

void look_up(World& world, Node& node, UserModel& user) {
  world.note("look up", "{}", user.name());
  user.deliver();
  std::vector<Pending> all;
  for (const Routing::Mail& mail : user.routing().mail()) {
    Pending& pending = all.emplace_back(Pending{mail.message, user.is_kept(mail), user.is_wiped(*mail.message)});
    for (const auto& [name, device] : user.routing().devices())
      pending.devices[name] = user.mailbox(name)->standing(*mail.message, user.routing());
  }
  const auto check = [&world, &user, all = std::move(all)](const Result<Fates>& fates) {
    require(static_cast<bool>(fates), "no fates of {} were given", user.name());
    for (const auto& [id, fate] : fates->messages()) {
      const auto id_of = [](const Routing::Mail& mail) { return mail.message->id(); };
      require(std::ranges::count(user.routing().mail(), id, id_of) > 0, "m{} is said to be {}'s", id.low, user.name());
    }
    for (const Pending& pending : all) {
      const auto found = fates->messages().find(pending.message->id());
      const bool is_known = found != fates->messages().end();
      require(!pending.is_wiped || !is_known || is_replayed_copy(*pending.message, found->second),
              "m{} is known after {} was erased", pending.message->index, user.name());
      if (user.may_be_wiped(*pending.message)) continue;
      require(is_known, "nothing is known of {}'s m{}", user.name(), pending.message->index);
      check_pending(pending, found->second, user.name());
      check_ended(world, pending, found->second, user);
    }
  };
  node.store_of(user.name()).read_fates({.user = user.name(), .limit = 1000}, check);
}

/// Each loop knows a part.
void look_up(World& world, Node& node, const Routing& routing, const Published& message, Likelihood is_retained) {
  if (!routing.is_accepted(message)) return;
  world.note("look up topic", "m{}", message.index);
  const FateQuery query{.topic = message.topic, .id = message.id()};
  const auto sum = std::make_shared<std::pair<Fates, std::size_t>>(Fates(query, world.now), node.shards());
  const auto check = [&routing, &message, sum, is_retained, was_recalled = routing.is_recalled(message),
                      has_expired = message.expires_at <= world.now](const Result<Fates>& part) {
    require(static_cast<bool>(part), "no fate of m{} was given", message.index);
    auto& [fates, parts_left] = *sum;
    fates.add(*part);
    if (--parts_left > 0) return;
    require(fates.messages().size() == 1, "nothing is known of m{} on its topic", message.index);
    const MessageFate& fate = fates.messages().begin()->second;
    require(fate.expires_at == message.expires_at, "m{} is recorded with other facts", message.index);
    require(fate.has(MessageState::withdrawn) ? routing.is_recalled(message) : !was_recalled,
            "m{} is wrongly said to be withdrawn, or not to be", message.index);
    require(!fate.has(MessageState::waiting) || !(was_recalled || has_expired), "m{} is said to be kept, but has ended",
            message.index);
    require(fate.has(MessageState::waiting) || is_retained != Likelihood::yes || routing.is_recalled(message),
            "m{} is retained, but not said to be kept", message.index);
  };
  for (std::size_t shard = 0; shard < node.shards(); ++shard) node.store(shard).read_fates(query, check);
}

void look_up(World& world, Node& node, const RetainedModel& retained, const Limits& limits,
             const RetainedQuery& query) {
  world.note("list retained", "{}, after m{}", query.topic, query.after ? std::to_string(query.after->low) : "-");
  Limits room;
  room.mailbox_messages = most_retained_below(limits);
  auto offer = retained.offer({query.topic, world.moment(), world.now, {}, Replay{query.after}}, room);
  const auto check = [&node, offer = std::move(offer)](const Result<Retained>& page) {
    require(page || node.has_failed(), "no retained messages were listed");
    if (page) check_page(*page, offer);
  };
  node.store(world.dice.below(node.shards())).read_retained(query, check);
}

}  // namespace ramen::test::simulation
