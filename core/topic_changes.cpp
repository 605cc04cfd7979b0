#include "core/topic_changes.hpp"

#include <algorithm>

#include "core/internal_users.hpp"
#include "core/store_errors.hpp"

namespace ramen {
namespace {

void take_back(NewTopics& topics, std::string_view topic) {
  topics.apart.own.remove(topic);
  topics.apart.own.remove(presence_topic(topic));
  topics.taken_back.add(topic);
  topics.taken_back.add(presence_topic(topic));
}

/// Triggers and transistor subscribers get only what passes while they listen.
void add_gains(NewTopics& topics, const std::string& user, const TopicSet& before, const TopicSet& replayed,
               const std::optional<Replay>& replay) {
  if (is_internal(user) && !is_relay_queue(user)) return;
  const auto may_retain = [](std::string_view topic) { return topic != root_topic && !is_reserved(topic); };
  for (const auto& topic : topics.all.list()) {
    if (before.has(topic) || !may_retain(topic) || before.covers(topic) || (replay && replayed.has(topic))) continue;
    Gain& gain = topics.gains.emplace_back(Gain{topic});
    for (const auto& held : before.list()) {
      if (covers(topic, held)) gain.had.add(held);
    }
  }
  for (const auto& topic : replayed.list()) {
    if (replay && may_retain(topic)) topics.gains.push_back({topic, {}, replay});
  }
}

/// A device may have missed a change, if the gateway that was making it died. Its own topics are left to the repeat of
/// that, since a grant is also missing when a failover has undone it.
NewTopics with_grants(DeviceTopics before, const Grants* grants) {
  NewTopics topics{std::move(before)};
  if (!grants || grants->version < topics.apart.granted.version) return topics;
  const Grants old = std::exchange(topics.apart.granted, *grants);
  for (const auto& topic : old.topics.list()) {
    if (!grants->topics.has(topic) && !grants->topics.covers(topic)) topics.taken_back.add(topic);
  }
  return topics;
}

bool may_hold(const NewTopics& topics, const std::optional<TopicSet>& allowed, std::string_view topic) {
  return !allowed || allowed->allows(topic) || topics.apart.granted.topics.allows(topic);
}

void check_may_hold(const NewTopics& topics, const std::optional<TopicSet>& allowed, std::string_view topic) {
  if (allowed && !may_hold(topics, allowed, topic)) throw topic_forbidden(topic, *allowed);
}

void narrow(NewTopics& topics, const std::optional<TopicSet>& allowed) {
  topics.allowed = allowed;
  if (!allowed) return;
  const TopicSet own = topics.apart.own;
  for (const auto& topic : own.list()) {
    if (!may_hold(topics, allowed, topic)) take_back(topics, topic);
  }
}

}  // namespace

bool NewTopics::takes_back(std::string_view topic) const {
  return (taken_back.covers(topic) || (allowed && !allowed->allows(topic))) && !all.covers(topic);
}

NewTopics topics_after(DeviceTopics before, const ConnectRequest& request, const Grants* grants, const Limits& limits) {
  const TopicSet held = before.all();
  NewTopics topics = with_grants(std::move(before), grants);
  narrow(topics, request.allowed);
  if (request.topics) {
    for (const auto& topic : request.topics->list()) check_may_hold(topics, request.allowed, topic);
    topics.has_new_own = !request.topics->list().empty() && topics.apart.own != *request.topics;
    topics.apart.own = *request.topics;
  }
  for (const auto& topic : request.removed) topics.apart.own.remove(topic);
  for (const auto& topic : request.added) {
    if (topics.apart.own.covers(topic) || !may_hold(topics, request.allowed, topic)) continue;
    topics.has_new_own = true;
    topics.apart.own.add(topic);
    topics.apart.own.check_size(limits);
  }
  if (is_relay_queue(request.key.user)) topics.apart.own.add(loss_topic);
  topics.all = topics.apart.all();
  const bool names_topics = request.topics && !request.topics->list().empty();
  add_gains(topics, request.key.user, held, names_topics ? *request.topics : topics.all, request.replay);
  return topics;
}

NewTopics topics_after(DeviceTopics before, const TopicChange& change, const Grants* grants, const Limits& limits) {
  using Kind = TopicChange::Kind;
  const TopicSet held = before.all();
  NewTopics topics = with_grants(std::move(before), grants);
  if (change.kind == Kind::add) {
    check_may_hold(topics, change.principal.topics, change.topic);
    topics.has_new_own = true;
    topics.apart.own.add(change.topic);
    topics.apart.own.check_size(limits);
  }
  if (change.kind == Kind::remove) topics.apart.own.remove(change.topic);
  if (change.kind == Kind::renew) narrow(topics, change.principal.topics);
  if (change.kind == Kind::regrant && !change.topic.empty()) take_back(topics, change.topic);
  topics.all = topics.apart.all();
  add_gains(topics, change.key.user, held, TopicSet({change.topic}), change.replay);
  return topics;
}

TopicSet grants_after(TopicSet before, const GrantChange& change, const Limits& limits) {
  if (change.kind == TopicChange::Kind::remove) before.remove(change.topic);
  if (change.kind != TopicChange::Kind::add || before.covers(change.topic)) return before;
  before.add(change.topic);
  before.check_size(limits);
  return before;
}

TopicChange regrant_of(const GrantChange& change, const DeviceName& device) {
  return {
      {change.user, device}, TopicChange::Kind::regrant, change.kind == TopicChange::Kind::remove ? change.topic : ""};
}

void check_assumed_device(const DeviceKey& key, const std::vector<DeviceName>& names) {
  if (names.empty() || std::ranges::count(names, key.name.device, &DeviceName::device) > 0) return;
  throw Error(Status::conflict, "device_required",
              "this user has devices, and none is called {}. Name one with device=, or use "
              "/ramen/users/{{user}}/topics for all of them",
              key.name.device);
}

}  // namespace ramen
