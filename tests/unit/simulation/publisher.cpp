#include "publisher.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/notes.hpp"

namespace ramen::test::simulation {
namespace {

constexpr std::array<std::size_t, 3> odds{2, 3, 10};
constexpr std::array<std::size_t, 3> rare_odds{2, 6, 1000};
constexpr std::array dedup_keys{"j", "k"};
constexpr Duration long_ttl = std::chrono::minutes(30);

}  // namespace

Publisher::Publisher(World& world)
    : world_(world),
      users_(1 + world.dice.below(user_names.size())),
      topic_odds_(world.dice.pick(odds)),
      dedup_odds_(world.dice.pick(odds)),
      brief_odds_(world.dice.pick(odds)),
      has_defaults_(world.dice.one_in(2)),
      once_odds_(world.dice.pick(rare_odds)),
      fallback_odds_(world.dice.pick(rare_odds)),
      retain_odds_(world.dice.one_in(2) ? 0 : world.dice.pick(odds)) {}

void Publisher::address(Published& draft) {
  Dice& dice = world_.dice;
  // An update of a recent message, which chance alone seldom gives.
  if (const Published* older = pick_recent(); older && !older->dedup_key.empty() && dice.one_in(2)) {
    draft.users = older->users;
    draft.topic = older->topic;
    draft.dedup_key = older->dedup_key;
    if (draft.topic.empty()) draft.device = dice.one_in(4) ? dice.pick(device_names) : older->device;
    return;
  }
  if (dice.one_in(topic_odds_)) {
    draft.topic = dice.pick(topic_names);
  } else {
    const std::size_t first = dice.below(users_);
    const std::size_t count = dice.one_in(4) ? 1 + dice.below(users_) : 1;
    for (std::size_t i = 0; i < count; ++i) draft.users.emplace_back(user_names[(first + i) % users_]);
    if (dice.one_in(3)) draft.device = dice.pick(device_names);
  }
  if (dice.one_in(dedup_odds_)) draft.dedup_key = dice.pick(dedup_keys);
}

Publication Publisher::compose(std::string_view topic) {
  Dice& dice = world_.dice;
  Published& draft = published_.emplace_back();
  draft.index = published_.size() - 1;
  if (topic.empty()) {
    address(draft);
  } else {
    draft.topic = topic;
    if (dice.one_in(dedup_odds_)) draft.dedup_key = dice.pick(dedup_keys);
  }
  draft.retain = retains() && !draft.topic.empty() && !dice.one_in(retain_odds_);
  const Duration ttl = dice.one_in(brief_odds_) ? min_ttl * static_cast<int>(1 + dice.below(5)) : long_ttl;
  draft.published_at = world_.now;
  draft.expires_at = world_.now + ttl;
  draft.has_default_ttl = has_defaults_ && dice.one_in(2);
  draft.priority = static_cast<Priority>(dice.below(priority_names.size()));
  // Two long ones pass a small mailbox's bytes, and end a row of the log.
  draft.json =
      fmt::format(R"({{"id":"","data":"{}{}"}})", draft.data(), std::string(dice.one_in(20) ? 9 * kib : 0, '0'));
  draft.once = draft.topic.empty() && dice.one_in(once_odds_);
  const Duration fallback_after = min_ttl * static_cast<int>(1 + dice.below(4));
  if (draft.topic.empty() && fallback_after < ttl && dice.one_in(fallback_odds_))
    draft.fallback_at = world_.now + fallback_after;

  auto message = std::make_shared<Message>(
      MessageTexts{.json = draft.json, .topic = draft.topic, .dedup_key = draft.dedup_key, .device = draft.device});
  message->id = draft.id();
  message->published_at = world_.now;
  message->expires_at = draft.expires_at;
  message->has_default_ttl = draft.has_default_ttl;
  message->priority = draft.priority;
  message->receipt = dice.one_in(4);
  message->once = draft.once;
  message->retain = draft.retain;
  if (draft.has_fallback()) message->fallback_after = fallback_after;
  world_.note("publish", "m{} to {} {}{}, {}, {} bytes, ttl {} s{}, dedup key '{}'{}{}, fallback {} s", draft.index,
              draft.users, draft.device, draft.topic, name_of(message->priority), draft.json.size(), ttl / min_ttl,
              draft.has_default_ttl ? " by default" : "", draft.dedup_key, draft.once ? ", once" : "",
              draft.retain ? ", retain" : "", message->fallback_after / min_ttl);
  return uncommitted_.emplace_back(Publication{std::move(message), draft.users, {}});
}

void Publisher::publish(Node& node, std::string_view topic) {
  std::vector<Publication> publications(world_.dice.one_in(5) ? 2 + world_.dice.below(4) : 1);
  std::vector<MessageId> ids;
  for (auto& publication : publications) {
    publication = compose(topic);
    ids.push_back(publication.message->id);
  }
  Store& store = node.store(world_.dice.below(node.shards()));
  store.publish(std::move(publications), [this, &node, ids](const Result<std::vector<MessageId>>& answer) {
    if (!answer && node.has_failed()) return;
    require(answer && *answer == ids, "the request with m{} was not answered with its ids", ids.front().low);
    for (const MessageId& id : ids)
      require(published_[id.low].accepted_at != 0, "m{} was answered before the commit", id.low);
  });
}

void Publisher::withdraw(Node& node) {
  const Published* message = pick_recent();
  if (!message || message->accepted_at == 0) return;
  Publication note{make_note(MessageKind::withdrawal, message->id(), message->topic, 0, world_.now), {}, {}};
  if (message->topic.empty()) note.users = {world_.dice.pick(message->users)};
  world_.note("recall", "m{} from {}{}", message->index, note.users, message->topic);
  uncommitted_.push_back(note);
  Store& store = node.store(world_.dice.below(node.shards()));
  store.publish({std::move(note)}, [&node, message](const Result<std::vector<MessageId>>& answer) {
    require(answer || node.has_failed(), "the withdrawal of m{} was refused", message->index);
  });
}

Published* Publisher::pick_recent() {
  const std::size_t age = world_.dice.below(8);
  return age < published_.size() ? &published_[published_.size() - 1 - age] : nullptr;
}

void Publisher::sort_uncommitted() {
  std::ranges::sort(uncommitted_, {}, [](const Publication& each) { return each.message->position; });
}

void Publisher::tell_committed(RetainedModel& retained) {
  sort_uncommitted();
  for (const Publication& each : uncommitted_) {
    if (each.message->position == 0) continue;
    const Published& message = published_[each.message->id.low];
    each.message->is_note() ? retained.withdraw(message, world_.now) : retained.add(message, world_.now);
  }
}

std::vector<std::variant<const Published*, Recall>> Publisher::take_accepted() {
  sort_uncommitted();
  std::vector<std::variant<const Published*, Recall>> accepted;
  for (auto& publication : std::exchange(uncommitted_, {})) {
    if (publication.message->position == 0) {
      uncommitted_.push_back(std::move(publication));
      continue;
    }
    Published& published = published_[publication.message->id.low];
    if (publication.message->is_note()) {
      world_.note("accept recall", "m{}", published.index);
      const std::string user = publication.users.empty() ? "" : publication.users.front();
      accepted.emplace_back(Recall{&published, user, world_.moment(), world_.now});
      continue;
    }
    published.accepted_at = world_.moment();
    published.accepted_time = world_.now;
    world_.note("accept", "m{}", published.index);
    accepted.emplace_back(&published);
  }
  return accepted;
}

}  // namespace ramen::test::simulation
