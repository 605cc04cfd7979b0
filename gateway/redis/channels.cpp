#include "gateway/redis/channels.hpp"

#include <algorithm>

#include "gateway/base/join.hpp"
#include "gateway/base/log.hpp"

namespace ramen::redis {

void Channels::subscribe(const std::string& name) {
  Channel& channel = channels_[name];
  const Node* primary = client_.primary_of(name);
  primary ? place(name, channel, line_to(*primary)) : void(any_unplaced_ = true);
}

void Channels::unsubscribe(const std::string& name) {
  if (auto channel = channels_.extract(name)) leave(name, channel.mapped());
}

Channels::Line& Channels::line_to(const Node& node) {
  const auto [found, is_new] = lines_.try_emplace(&node, loop_, client_.server(), node);
  Line& line = found->second;
  if (is_new) {
    line.link.on_push = [this, &line](Reply push) { return on_push(line, push); };
    line.link.on_dropped = [this, &line](const Error& error) { on_dropped(line, error); };
  }
  return line;
}

void Channels::ask(Line& line, Line::Question question, const Command& command, Link::Callback callback) {
  line.unanswered.push_back(std::move(question));
  line.link.send(command, [&line, callback = std::move(callback)](Result<OwnedReply> answer) {
    if (answer) line.unanswered.pop_front();
    if (callback) callback(std::move(answer));
  });
}

void Channels::place(const std::string& name, Channel& channel, Line& line, int redirections) {
  channel = {&line, ++last_serial_, false};
  ++line.placed;
  ask(line, {name}, Command("SSUBSCRIBE", name),
      [this, name, redirections, serial = last_serial_](const Result<OwnedReply>& answer) {
        const auto found = channels_.find(name);
        if (!answer || found == channels_.end() || !found->second.line || found->second.serial != serial) return;
        const Reply reply(answer->get());
        if (reply.is_error()) return on_refused(name, found->second, reply.text(), redirections);
        found->second.is_subscribed = true;
        ++found->second.line->subscribed;
        listener_.on_subscribed(name);
      });
}

void Channels::on_refused(const std::string& name, Channel& channel, std::string_view text, int redirections) {
  const Refusal refusal = Refusal::parse(text);
  if (refusal.kind != Refusal::Kind::moved || redirections == Routing::most_redirections)
    return lose(name, channel, client_.server().failure(text));
  client_.follow(channel.line->node, refusal);
  unplace(channel);
  place(name, channel, line_to(*client_.primary_of(name)), redirections + 1);
}

void Channels::unplace(Channel& channel) {
  --channel.line->placed;
  channel.line->subscribed -= channel.is_subscribed ? 1 : 0;
  channel = {};
}

void Channels::leave(const std::string& name, Channel& channel) {
  if (!channel.line) return;
  ask(*channel.line, {name, true}, Command("SUNSUBSCRIBE", name), {});
  unplace(channel);
}

void Channels::lose(const std::string& name, Channel& channel, const Error& error) {
  if (channel.line) unplace(channel);
  any_unplaced_ = true;
  client_.suspect_slots();
  listener_.on_lost(name, error);
}

/// When a slot moves, Redis ends its subscriptions with what looks like an answer. If it was about to give that answer,
/// a redirection follows, which answers nothing.
bool Channels::on_push(Line& line, Reply push) {
  const Line::Question* next = line.unanswered.empty() ? nullptr : &line.unanswered.front();
  if (push.is_error()) {
    const Refusal refusal = Refusal::parse(push.text());
    const bool is_answer = next && !next->channel.empty() && slot_of(next->channel) == refusal.slot;
    return refusal.kind == Refusal::Kind::moved && !is_answer;
  }
  const auto kind = push[0].text();
  const auto name = push[1].text();
  if (kind != "smessage" && (kind != "sunsubscribe" || (next && next->unsubscribes && next->channel == name)))
    return false;
  if (kind == "smessage") {
    // With nothing unanswered, Redis has just the line's own channels, which spares each message a search.
    if (!next || subscription_on(line, name)) log::contain([&] { listener_.on_message(name, push[2].text()); });
  } else if (Channel* channel = subscription_on(line, name)) {
    // Asking again is the quickest way to learn where it has gone.
    unplace(*channel);
    listener_.on_lost(name, client_.server().failure("a slot has moved"));
    place(std::string(name), *channel, line);
  }
  return true;
}

Channels::Channel* Channels::subscription_on(const Line& line, std::string_view name) {
  const auto found = channels_.find(name);
  return found != channels_.end() && found->second.line == &line && found->second.is_subscribed ? &found->second
                                                                                                : nullptr;
}

void Channels::on_dropped(Line& line, const Error& error) {
  line.unanswered.clear();
  line.is_down = true;
  for (auto each = channels_.begin(); line.placed > 0; ++each) {
    if (each->second.line == &line) lose(each->first, each->second, error);
  }
}

void Channels::flush(std::function<void()> done) {
  const Join join([done = std::move(done)](const auto&) { done(); });
  bool is_asked = false;
  for (auto& [node, line] : lines_) {
    if (line.subscribed == 0) continue;
    ask(line, {}, Command("PING"), join.step());
    is_asked = true;
  }
  is_asked ? join.finish() : loop_.post([join] { join.finish(); });
}

bool Channels::is_cut_off() const {
  return std::ranges::any_of(
      lines_, [this](const auto& each) { return each.second.is_down && client_.is_primary(*each.first); });
}

void Channels::reconnect(const Error& cause) {
  for (auto& [node, line] : lines_) line.link.drop(cause);
}

void Channels::tick(Instant now) {
  const bool checks = checks_.is_due(now);
  for (auto& [node, line] : lines_) {
    line.link.tick(now);
    const bool is_wanted = line.is_down ? client_.is_primary(*node) : checks && line.placed > 0;
    if (!is_wanted || !line.unanswered.empty()) continue;
    ask(line, {}, Command("PING"), [this, &own = line](const Result<OwnedReply>& answer) {
      if (answer && std::exchange(own.is_down, false)) place_all();
    });
  }
  if (std::exchange(routing_version_, client_.routing_version()) != client_.routing_version() || any_unplaced_)
    place_all();
}

void Channels::place_all() {
  any_unplaced_ = false;
  for (auto& [name, channel] : channels_) {
    const Node* primary = client_.primary_of(name);
    Line* line = primary ? &line_to(*primary) : nullptr;
    if (!line || line == channel.line) continue;
    if (channel.line) {
      leave(name, channel);
      listener_.on_lost(name, client_.server().failure("a slot has moved"));
    }
    if (!line->is_down) place(name, channel, *line);
  }
}

}  // namespace ramen::redis
