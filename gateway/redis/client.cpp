#include "gateway/redis/client.hpp"

#include <algorithm>
#include <set>

#include "core/store_errors.hpp"

namespace ramen::redis {
namespace {

using namespace std::chrono_literals;

HostPort address_in(Reply host, Reply port) {
  return {std::string(host.text()), static_cast<std::uint16_t>(port.integer())};
}

}  // namespace

Client::Client(Loop& loop, Server server)
    : loop_(loop), server_(std::move(server)), primaries_(slot_count), ticker_(loop) {
  informants_.push_back(&nodes_.try_emplace(server_.seed.text(), loop_, server_, server_.seed).first->second);
  ticker_.repeat(100ms, [this] { tick(); });
}

/// A node that does not know its own address gives none.
Node& Client::node_at(HostPort address, const Node& teller) {
  if (address.host.empty() || address.host == "?") address.host = teller.address.host;
  return nodes_.try_emplace(address.text(), loop_, server_, address).first->second;
}

void Client::call(Slot slot, Command command, OnReply done, Safety safety) {
  if (!done) done = [](const Result<Reply>&) {};
  route(std::make_shared<Call>(Call{slot, std::move(command), std::move(done), safety}));
}

std::vector<Slot> Client::slot_of_each_primary() const {
  std::vector<Slot> slots;
  std::set<const Node*> seen;
  for (std::size_t slot = 0; slot < slot_count; ++slot) {
    if (seen.insert(primaries_[slot]).second) slots.push_back(static_cast<Slot>(slot));
  }
  return slots;
}

void Client::route(const std::shared_ptr<Call>& call) {
  if (Node* node = primaries_[call->slot]) return send(*node, call);
  unrouted_.push_back(call);
  discover();
}

void Client::send(Node& node, const std::shared_ptr<Call>& call) {
  node.link(call->safety).send(call->command, [this, &node, call](const Result<OwnedReply>& answer) {
    if (!answer) {
      suspect_slots();
      return call->done(answer.error());
    }
    const Reply reply(answer->get());
    if (reply.is_error()) return on_refusal(node, call, reply.text());
    answering_ = &node;
    if (call->safety == Safety::primary) return call->done(reply);
    node.confirm([this, &node, call, kept = *answer](const std::optional<Error>& error) {
      answering_ = &node;
      call->done(error ? Result<Reply>(*error) : Reply(kept.get()));
    });
  });
}

void Client::on_refusal(Node& node, const std::shared_ptr<Call>& call, std::string_view refusal) {
  constexpr int most_redirections = 16;
  const auto words = split(refusal, ' ');
  if (words.size() == 3 && (words[0] == "MOVED" || words[0] == "ASK") && ++call->redirections <= most_redirections) {
    const auto colon = words[2].rfind(':');
    const auto port = static_cast<std::uint16_t>(parse_unsigned(words[2].substr(colon + 1)).value_or(0));
    Node& target = node_at({std::string(words[2].substr(0, colon)), port}, node);
    if (words[0] == "ASK") {
      target.link(call->safety).send(Command("ASKING"), [](const Result<OwnedReply>&) {});
    } else {
      primaries_[call->slot] = &target;
      suspect_slots();
    }
    return send(target, call);
  }

  const Error error = store_unavailable(fmt::format("Redis at {}: {}", node.address.text(), refusal));
  // A new connection loads the functions again, and the name may by now lead to another primary.
  const bool needs_new_connection = words[0] == "READONLY" || refusal.starts_with("ERR Function not found");
  if (needs_new_connection || words[0] == "CLUSTERDOWN") suspect_slots();
  if (needs_new_connection) node.drop(error);
  call->done(error);
}

void Client::discover() {
  if (std::exchange(discovering_, true)) return;
  slots_suspect_ = false;
  last_discovery_ = instant_now();
  Node& asked = *informants_[next_informant_ % informants_.size()];
  asked.link().send(Command("CLUSTER", "SLOTS"), [this, &asked](const Result<OwnedReply>& answer) {
    if (!answer) return finish_discovery(answer.error());
    const Reply ranges(answer->get());
    ranges.is_error() ? ask_role(asked) : read_slots(asked, ranges);
  });
}

void Client::read_slots(Node& asked, Reply ranges) {
  // A node that has been reset knows no others, and they must not be forgotten for it.
  if (ranges.size() == 0) return finish_discovery(store_unavailable("the Redis cluster has no slots assigned"));
  std::set<Node*> primaries;
  std::set<Node*> members;
  for (const Reply range : ranges) {
    for (std::size_t i = 2; i < range.size(); ++i)
      members.insert(&node_at(address_in(range[i][0], range[i][1]), asked));
    Node* primary = &node_at(address_in(range[2][0], range[2][1]), asked);
    primaries.insert(primary);
    for (auto slot = range[0].count(); slot <= range[1].count() && slot < slot_count; ++slot)
      primaries_[slot] = primary;
  }
  primary_count_ = primaries.size();
  informants_.resize(1);
  informants_.insert(informants_.end(), members.begin(), members.end());
  finish_discovery(std::nullopt);
}

/// For a single Redis. One that has been demoted names its primary.
void Client::ask_role(Node& asked) {
  asked.link().send(Command("ROLE"), [this, &asked](const Result<OwnedReply>& answer) {
    if (!answer) return finish_discovery(answer.error());
    const Reply role(answer->get());
    const bool follows = role[0].text() == "slave" && role[3].text() == "connected";
    std::ranges::fill(primaries_, follows ? &node_at(address_in(role[1], role[2]), asked) : &asked);
    primary_count_ = 1;
    finish_discovery(std::nullopt);
  });
}

void Client::finish_discovery(const std::optional<Error>& error) {
  discovering_ = false;
  if (error) suspect_slots();
  for (const auto& call : std::exchange(unrouted_, {})) {
    if (Node* node = primaries_[call->slot]) {
      send(*node, call);
    } else {
      call->done(error.value_or(store_unavailable("no node of the Redis cluster has the slot")));
    }
  }
}

void Client::tick() {
  const Instant now = instant_now();
  for (auto& [name, node] : nodes_) node.tick(now);
  if (now - last_discovery_ < (slots_suspect_ ? 200ms : 5s)) return;
  // One that is cut off from the others goes on answering with what it knew.
  if (slots_suspect_) ++next_informant_;
  discover();
}

bool Client::is_idle() const {
  return unrouted_.empty() && std::ranges::all_of(nodes_, [](const auto& each) { return each.second.is_idle(); });
}

}  // namespace ramen::redis
