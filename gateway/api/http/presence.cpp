#include "gateway/api/http/routes.hpp"
#include "protocol/answers.hpp"

namespace ramen::routes {

void read_presence(Exchange& exchange, Users& users, Presence& presence) {
  const PresenceQuery query{exchange.topic(), std::string(exchange.request.parameter("after").value_or("")),
                            exchange.limit(Exchange::most_limit)};
  exchange.admit_to(presence_topic(query.topic), users, [&presence, query](Exchange& admitted) {
    presence.check_kept(query.topic);
    presence.read(query, admitted.answer_with<PresencePage>(200, presence_answer));
  });
}

}  // namespace ramen::routes
