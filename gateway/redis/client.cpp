#include "gateway/redis/client.hpp"

#include "gateway/base/log.hpp"
#include "gateway/redis/info.hpp"

#include <algorithm>

namespace ramen::redis {
namespace {

HostPort address_in(Reply host, Reply port) {
  return {std::string(host.text()), static_cast<std::uint16_t>(port.integer())};
}

std::string_view hint_for(const Refusal& refusal) {
  if (refusal.kind == Refusal::Kind::no_function) return " (it is loaded again, unless Redis is past its maxmemory)";
  if (refusal.kind == Refusal::Kind::not_allowed) return " (Redis's ACL LOG shows which permission is missing)";
  return "";
}

std::vector<Routing::Range> ranges_in(Reply rows) {
  std::vector<Routing::Range> ranges;
  for (const Reply row : rows) {
    auto& range = ranges.emplace_back(Routing::Range{row[0].count(), row[1].count(), {}});
    for (std::size_t i = 2; i < row.size(); ++i) range.nodes.push_back(address_in(row[i][0], row[i][1]));
  }
  return ranges;
}

}  // namespace

Client::Client(Loop& loop, Server server)
    : loop_(loop), server_(std::move(server)), routing_(server_.seed), ticker_(loop) {
  ticker_.repeat(tick_interval, [this] { tick(); });
}

Node& Client::node(NodeId id) {
  return nodes_.try_emplace(id, loop_, server_, routing_.address_of(id)).first->second;
}

const Node* Client::primary_of(std::string_view key) {
  const auto id = routing_.primary_of(is_single_server() ? 0 : slot_of(key));
  return id ? &node(*id) : nullptr;
}

Client::NodeId Client::id_of(const Node& node) const {
  return std::ranges::find(nodes_, &node, [](const auto& each) { return &each.second; })->first;
}

bool Client::is_primary(const Node& node) const {
  return routing_.is_primary(id_of(node));
}

void Client::follow(const Node& node, const Refusal& moved) {
  routing_.on_refusal(id_of(node), static_cast<Slot>(moved.slot % slot_count), moved, 0);
}

void Client::call(Slot slot, Command command, OnReply done, Safety safety) {
  if (!done) done = [](const Result<Reply>&) {};
  const auto call = std::make_shared<Call>(Call{slot, std::move(command), std::move(done), safety});
  if (const auto id = routing_.primary_of(slot)) return send(*id, call);
  unrouted_.push_back(call);
  ask_slots(routing_.start_lookup(instant_now()));
}

void Client::send(NodeId id, const std::shared_ptr<Call>& call) {
  Node& target = node(id);
  const bool may_go_on = call->safety == Safety::replica_if_able;
  call->link = may_go_on && target.is_lagging() ? Safety::primary : call->safety;
  if (call->link != Safety::primary) target.expect_confirming();
  if (call->was_asked) target.link(call->link).send(Command("ASKING"), [](const Result<OwnedReply>&) {});
  target.link(call->link).send(call->command, [this, id, &target, call, may_go_on](const Result<OwnedReply>& answer) {
    if (!answer) {
      suspect_slots();
      return call->done(answer.error());
    }
    const Reply reply(answer->get());
    answering_ = {&target, *answer, call->was_asked, !may_go_on};
    if (reply.is_error()) return on_refusal(id, call, reply);
    if (call->link == Safety::primary) return call->done(reply);
    target.confirm([this, &target, call, may_go_on, kept = *answer](const std::optional<Error>& error) {
      answering_ = {&target, kept, call->was_asked, !error};
      call->done(error && !(may_go_on && target.is_lagging()) ? Result<Reply>(*error) : Reply(kept.get()));
    });
  });
}

void Client::on_refusal(NodeId id, const std::shared_ptr<Call>& call, Reply refusal) {
  using Action = Routing::Decision::Action;
  const Refusal parsed = Refusal::parse(refusal.text());
  const auto [action, next] = routing_.on_refusal(id, call->slot, parsed, call->redirections++);
  if (action == Action::succeed) return call->done(Reply());
  call->was_asked = action == Action::resend_asking;
  if (action == Action::resend || action == Action::resend_asking) return send(next, call);
  const Error error =
      server_.failure(fmt::format("Redis at {}: {}{}", node(id).address.text(), refusal.text(), hint_for(parsed)));
  if (action == Action::reconnect_and_fail) node(id).drop(error);
  call->done(error);
}

void Client::ask_slots(std::optional<NodeId> asked) {
  if (!asked) return;
  node(*asked).link().send(Command("CLUSTER", "SLOTS"), [this, id = *asked](const Result<OwnedReply>& answer) {
    if (!answer) return fail_lookup(answer.error());
    const Reply rows(answer->get());
    if (rows.is_error()) return ask_role(id);
    routing_.on_cluster(id, ranges_in(rows));
    send_unrouted(server_.failure(rows.size() == 0 ? "the Redis cluster has no slots assigned"
                                                   : "no node of the Redis cluster has the slot"));
  });
}

/// For a single Redis. One that has been demoted names its primary. The name that led to it may soon lead to that
/// primary, or to a later one, so each time it is dialled again.
void Client::ask_role(NodeId asked) {
  node(asked).link().send(Command("INFO", "replication"), [this, asked](const Result<OwnedReply>& answer) {
    if (!answer) return fail_lookup(answer.error());
    const std::string_view info = Reply(answer->get()).text();
    const bool is_replica = info_field(info, "role") == "slave";
    std::optional<HostPort> primary;
    if (is_replica && info_field(info, "master_link_status") == "up") {
      primary = {std::string(info_field(info, "master_host")),
                 static_cast<std::uint16_t>(parse_unsigned(info_field(info, "master_port")).value_or(0))};
    }
    routing_.on_single_server(asked, primary);
    const std::string before = std::exchange(followed_, primary ? primary->text() : "");
    if (primary && before != followed_)
      log::info("Redis at {} is a replica; using its primary at {}", node(asked).address.text(), followed_);
    if (primary) node(asked).drop(server_.failure(fmt::format("Redis at {} is a replica", node(asked).address.text())));
    for (const auto& call : std::exchange(unrouted_, {})) send(*routing_.primary_of(call->slot), call);
  });
}

void Client::fail_lookup(const Error& error) {
  routing_.on_lookup_failed();
  send_unrouted(error);
}

void Client::send_unrouted(const Error& otherwise) {
  for (const auto& call : std::exchange(unrouted_, {})) {
    const auto id = routing_.primary_of(call->slot);
    id ? send(*id, call) : call->done(otherwise);
  }
}

void Client::tick() {
  const Instant now = instant_now();
  for (auto& [id, each] : nodes_) each.tick(now);
  ask_slots(routing_.start_lookup_if_due(now));
}

bool Client::is_idle() const {
  return unrouted_.empty() && std::ranges::all_of(nodes_, [](const auto& each) { return each.second.is_idle(); });
}

}  // namespace ramen::redis
