#include "gateway/app/commands/commands.hpp"

#include <iostream>
#include <iterator>

#include "gateway/base/clock.hpp"
#include "gateway/config/load.hpp"
#include "gateway/net/url.hpp"
#include "protocol/json_reader.hpp"
#include "protocol/json_writer.hpp"
#include "protocol/token.hpp"

namespace ramen::cli {

std::string read_json(std::string_view name, const std::string& argument) {
  const std::string text = argument == "-" ? std::string(std::istreambuf_iterator(std::cin), {}) : argument;
  Limits limits;
  limits.json_depth = 1000;
  try {
    return compact_json(text, limits);
  } catch (const Error& error) {
    throw UsageError(fmt::format(R"({} must be JSON, such as '"hello"' or '{{"fare":12}}': {})", name, error.message));
  }
}

HttpCall Remote::call(const std::string& target) const {
  HttpCall call{url.substr(0, url.find_last_not_of('/') + 1) + target};
  call.proxy = proxy;
  // The variable is the gateway's too, where it may list several keys, and their scopes.
  const auto keys = trimmed(api_key);
  const auto credential = token.empty() ? keys.substr(0, keys.find_first_of(", \t")) : trimmed(token);
  if (!credential.empty()) call.headers.push_back(fmt::format("Authorization: Bearer {}", credential));
  return call;
}

std::string Remote::problem_of(const HttpAnswer& answer) const {
  if (answer.status == 0) {
    const auto parts = Url::parse(url);
    return fmt::format("cannot reach the gateway{} (--url): {}", parts ? " at " + parts->origin() : "", answer.failure);
  }
  return fmt::format("{}: {}", answer.problem(), trimmed(truncated(answer.body, kib)));
}

void Remote::print_answer(const HttpCall& made) const {
  const HttpAnswer answer = call_and_wait(made);
  if (!answer.succeeded()) throw std::runtime_error(problem_of(answer));
  std::cout << answer.body << '\n';
}

void token(const TokenArguments& arguments, const Settings& settings) {
  if (settings.jwt_secrets.empty())
    throw UsageError("a token needs --jwt-secret, --jwt-secret-file, RAMEN_JWT_SECRET or a --config that has one");
  const auto ttl = parse_duration(arguments.ttl);
  if (!ttl || *ttl <= Duration::zero()) throw UsageError("--ttl must be a time such as 15m, 1h or 7d");
  const Time now = time_now();
  Principal client{Principal::Role::client, arguments.user, arguments.name, {}, now + *ttl};
  try {
    check_name("user", client.user, settings.limits);
    if (!arguments.name.empty()) check_name("name", arguments.name, settings.limits);
    for (const auto& topic : arguments.topics) {
      check_subscription(topic, settings.limits);
      (client.topics ? *client.topics : client.topics.emplace()).add(topic);
    }
    for (const auto& topic : arguments.publish) {
      check_subscription(topic, settings.limits);
      client.publish.add(topic);
    }
  } catch (const Error& error) {
    throw UsageError("--" + error.message);
  }
  std::cout << mint_token(client, settings.jwt_secrets.front().get(), settings.token_rules, now) << '\n';
}

void publish(const Remote& remote, const PublishArguments& arguments) {
  if (arguments.users.empty() == arguments.topic.empty()) throw UsageError("give --user or --topic, and not both");
  OrderedJson fields;
  if (!arguments.users.empty()) fields["users"] = arguments.users;
  add_unless_empty(fields, "topic", arguments.topic);
  add_unless_empty(fields, "device", arguments.device);
  add_unless_empty(fields, "app", arguments.app);
  add_unless_empty(fields, "type", arguments.type);
  add_unless_empty(fields, "priority", arguments.priority);
  add_unless_empty(fields, "ttl", arguments.ttl);
  add_unless_empty(fields, "dedup", arguments.dedup);
  if (arguments.retain) fields["retain"] = true;
  if (arguments.is_volatile) fields["volatile"] = true;
  add_unless_empty(fields, "idempotency_key", arguments.idempotency_key);
  if (arguments.receipt) fields["receipt"] = true;
  if (arguments.once) fields["once"] = true;
  add_unless_empty(fields, "fallback_after", arguments.fallback_after);

  HttpCall call = remote.call("/ramen/publish");
  call.body = json_text(fields, {read_json("DATA", arguments.data)});
  remote.print_answer(call);
}

void revoke(const Remote& remote, const RevokeArguments& arguments) {
  HttpCall call = remote.call(fmt::format("/ramen/users/{}/revoke", percent_encode(arguments.user)));
  call.body = arguments.jti ? json_text({{"jti", *arguments.jti}}) : "{}";
  remote.print_answer(call);
}

void message(const Remote& remote, const MessageArguments& arguments) {
  const bool is_on_topic = arguments.user.empty();
  if (is_on_topic == arguments.topic.empty()) throw UsageError("give --user or --topic, and not both");
  remote.print_answer(remote.call(fmt::format("/ramen/messages/{}?{}={}", percent_encode(trimmed(arguments.id)),
                                              is_on_topic ? "topic" : "user",
                                              percent_encode(is_on_topic ? arguments.topic : arguments.user))));
}

}  // namespace ramen::cli
