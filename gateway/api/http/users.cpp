// What a backend does to a user as a whole.

#include "gateway/api/http/routes.hpp"
#include "protocol/answers.hpp"
#include "protocol/token_requests.hpp"

namespace ramen::routes {

void read_grants(Exchange& exchange, Users& users) {
  users.change_grants({exchange.named_user()}, exchange.answer_with<TopicSet>(200, grants_answer));
}

void change_grants(Exchange& exchange, Users& users, TrafficStats& stats) {
  const bool adds = exchange.request.method == "PUT";
  const GrantChange change{exchange.named_user(), adds ? TopicChange::Kind::add : TopicChange::Kind::remove,
                           exchange.topic()};
  // Taking back a pattern would take back nothing, and look as if it had.
  check_subscription(change.topic, exchange.limits);
  users.change_grants(change, stats.counting(adds ? UserAction::grant : UserAction::ungrant,
                                             exchange.answer_with<TopicSet>(200, grants_answer)));
}

void revoke(Exchange& exchange, Users& users, TrafficStats& stats) {
  users.revoke(exchange.named_user(), parse_revoke_request(exchange.request.body, exchange.limits),
               stats.counting(UserAction::revoke, exchange.answer_with<Revocation>(200, revoked_answer)));
}

void erase_user(Exchange& exchange, Users& users, TrafficStats& stats) {
  const auto encode = [](Nothing) { return deleted_answer(); };
  users.erase(exchange.named_user(), stats.counting(UserAction::erase, exchange.answer_with<Nothing>(200, encode)));
}

}  // namespace ramen::routes
