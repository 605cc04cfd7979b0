#include "gateway/redis/channels.hpp"

#include <set>

#include "core/store_errors.hpp"
#include "gateway/net/listener.hpp"

namespace ramen::redis {

void Channels::subscribe(const std::string& name, Listener listener) {
  place(name, channels_[name] = {std::move(listener)});
}

void Channels::unsubscribe(const std::string& name) {
  const auto channel = channels_.extract(name);
  if (channel && channel.mapped().place) link_to(*channel.mapped().place).send(Command("SUNSUBSCRIBE", name), {});
}

void Channels::place(const std::string& name, Channel& channel) {
  const Node* primary = client_.primary_of(name);
  if (!primary) any_unplaced_ = true;
  if (!primary || primary == channel.place) return;
  if (channel.place) link_to(*channel.place).send(Command("SUNSUBSCRIBE", name), {});
  channel.place = primary;
  link_to(*primary).send(Command("SSUBSCRIBE", name), {});
}

Link& Channels::link_to(const Node& node) {
  auto& link = links_[&node];
  if (link) return *link;
  link = std::make_unique<Link>(loop_, client_.server(), node.address);
  link->on_push = [this, &node](Reply push) { return on_push(node, push); };
  link->on_dropped = [this, &node] {
    for (auto& [name, channel] : channels_) {
      if (channel.place != &node) continue;
      channel.place = nullptr;
      any_unplaced_ = true;
      client_.suspect_slots();
    }
  };
  return *link;
}

bool Channels::on_push(const Node& node, Reply push) {
  if (push.is_error()) {
    // A redirection does not say which channel it is for, so all of this node's start again.
    link_to(node).drop(store_unavailable(push.text()));
    return true;
  }
  const auto kind = push[0].text();
  if (kind != "smessage" && kind != "ssubscribe" && kind != "sunsubscribe") return false;
  const auto found = channels_.find(push[1].text());
  if (found == channels_.end() || found->second.place != &node) return true;
  Channel& channel = found->second;
  if (kind == "smessage") {
    channel.listener.on_message(push[2].text());
  } else if (kind == "ssubscribe") {
    channel.listener.on_subscribed();
  } else {
    channel.place = nullptr;  // Its slot has moved.
    any_unplaced_ = true;
    client_.suspect_slots();
  }
  return true;
}

void Channels::tick(Instant now) {
  for (const auto& [node, link] : links_) link->tick(now);
  const bool checks = checks_.is_due(now);
  if (!std::exchange(any_unplaced_, false) && !checks) return;
  std::set<const Node*> in_use;
  for (auto& [name, channel] : channels_) {
    place(name, channel);
    if (channel.place) in_use.insert(channel.place);
  }
  if (!checks) return;
  for (const Node* node : in_use) link_to(*node).send(Command("PING"), [](const Result<OwnedReply>&) {});
}

}  // namespace ramen::redis
