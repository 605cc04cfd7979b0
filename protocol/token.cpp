#include "protocol/token.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "protocol/base64.hpp"
#include "protocol/json_text.hpp"

namespace ramen {
namespace {

using Json = nlohmann::json;

[[noreturn]] void refuse(std::string_view code, std::string_view message) {
  throw Error(Status::unauthorized, std::string(code), "{}", message);
}

Json read_part(std::string_view part, std::string_view name) {
  Json json = Json::parse(decode_base64(part).value_or(""), nullptr, false);
  if (!json.is_object()) refuse("invalid_token", fmt::format("the token's {} is not a JSON object in base64url", name));
  return json;
}

/// Null if it is absent or `null`.
const Json* find(const Json& object, const char* name) {
  const auto found = object.find(name);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

std::string text_of(const Json& object, const char* name) {
  const Json* value = find(object, name);
  if (value && !value->is_string()) refuse("invalid_token", fmt::format("the token's {} is not a string", name));
  return value ? value->get<std::string>() : "";
}

std::optional<Time> time_of(const Json& claims, const char* name) {
  const Json* value = find(claims, name);
  if (!value) return std::nullopt;
  if (!value->is_number()) refuse("invalid_token", fmt::format("the token's {} is not a number of seconds", name));
  constexpr double far_future = 2e11;
  return Time(Duration(static_cast<Duration::rep>(std::clamp(value->get<double>(), 0.0, far_future) * 1e6)));
}

/// A token that does not say when it was issued counts as the oldest. So does one whose `iat` cannot be right, as in
/// milliseconds, or no revocation would ever reach it.
TokenIdentity identity_of(const Json& claims, std::string_view user, Time expires_at) {
  TokenIdentity identity{fingerprint_of(user)};
  if (const Json* id = find(claims, "jti"))
    identity.id = fingerprint_of(id->is_string() ? id->get<std::string>() : id->dump());
  if (const Json* issued = find(claims, "iat"); issued && issued->is_number())
    identity.issued_at = time_of(claims, "iat").value_or(Time());
  if (identity.issued_at >= expires_at) identity.issued_at = {};
  return identity;
}

/// Gives the key that made it.
const TokenKey& check_signature(const Json& header, std::string_view signed_text, std::string_view signature,
                                std::span<const TokenKey> keys) {
  const std::string algorithm = text_of(header, "alg");
  const std::string id = text_of(header, "kid");
  if (!TokenKey::knows(algorithm)) {
    refuse("invalid_algorithm", fmt::format("the token's alg is {}; it must be one of HMAC, RSA, ECDSA or EdDSA, such "
                                            "as HS256, RS256 or ES256",
                                            excerpt(algorithm)));
  }
  if (find(header, "crit")) refuse("invalid_token", "the token has a crit header, and no extension is supported");
  const std::string bytes = decode_base64(signature).value_or("");
  bool tried = false;
  bool named = false;
  for (const TokenKey& key : keys) {
    if (!key.fits(algorithm) || (!id.empty() && !key.id().empty() && key.id() != id)) continue;
    if (key.verify(algorithm, signed_text, bytes)) return key;
    tried = true;
    named = named || key.id() == id;
  }
  const bool uses_secret = algorithm.starts_with("HS");
  if (uses_secret && !tried)
    refuse("invalid_algorithm", fmt::format("the token's alg is {}, and the gateway has no --jwt-secret", algorithm));
  if (uses_secret || named) refuse("invalid_signature", "the token's signature does not match");
  if (tried) throw Error(Cause::unknown_key, "the token's signature matches no known key");
  throw Error(Cause::unknown_key, "the gateway has no key for the token's alg {} and kid {}", algorithm, excerpt(id));
}

/// Some providers' access tokens have no `aud`, and name the app that asked for them.
bool is_for(const Json& claims, const std::string& audience) {
  const auto names_it = [&](const char* claim) {
    const Json* value = find(claims, claim);
    // Iterating over a single value gives that value.
    return value && !value->is_object() && std::find(value->begin(), value->end(), audience) != value->end();
  };
  return find(claims, "aud") ? names_it("aud") : names_it("client_id") || names_it("azp");
}

void check_parties(const Json& claims, const TokenRules& rules) {
  if (!rules.issuer.empty() && text_of(claims, "iss") != rules.issuer) {
    refuse("invalid_issuer", "the token's iss is not the issuer in --jwt-issuer");
  }
  if (rules.checks_audience() && !is_for(claims, rules.audience)) {
    refuse("invalid_audience", "the token's aud, or lacking that its client_id or azp, is not that of --jwt-audience");
  }
}

/// A namespaced claim's name holds dots too, so each dot is tried as the start of a path.
const Json* find_claim(const Json& object, const std::string& name) {
  if (const Json* value = find(object, name.c_str())) return value;
  for (auto dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1)) {
    if (const Json* outer = find(object, name.substr(0, dot).c_str())) return find_claim(*outer, name.substr(dot + 1));
  }
  return nullptr;
}

/// Words that are no topics are passed over, since a claim such as `scope` holds other things too.
TopicSet read_topic_words(std::string_view words, const Limits& limits) {
  TopicSet topics;
  for (const auto word : split(words, ' ')) {
    const std::string topic = normal_topic(std::string(word));
    try {
      check_topic(topic, limits);
    } catch (const Error&) {
      continue;
    }
    topics.add(topic);
  }
  return topics;
}

TopicSet read_topics(const Json& claims, const std::string& name, const Limits& limits) {
  TopicSet topics;
  const Json* list = find_claim(claims, name);
  if (!list) return topics;
  if (list->is_string()) return read_topic_words(list->get_ref<const std::string&>(), limits);
  if (!list->is_array()) throw invalid("topics", "{} is neither an array nor a string", name);
  for (const Json& item : *list) {
    std::string topic;
    for (const Json& part : item) {
      if (!part.is_string() || item.is_object())
        throw invalid("topics", "{} holds something that is not a topic", name);
      if (item.is_array()) check_token("topic", part.get_ref<const std::string&>(), limits);
      topic.append(topic.empty() ? "" : "/").append(part.get_ref<const std::string&>());
    }
    topic = normal_topic(std::move(topic));
    check_topic(topic, limits);
    topics.add(topic);
  }
  return topics;
}

/// A provider may have a claim of this name that means something else. It then allows nothing.
TopicSet read_publish_claim(const Json& claims, const Limits& limits) {
  try {
    return read_topics(claims, "publish", limits);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

Principal verify_token(std::string_view token, std::span<const TokenKey> keys, const TokenRules& rules,
                       const Limits& limits, Time now) {
  const auto parts = split(token, '.');
  if (parts.size() != 3) refuse("invalid_credential", "the credential is neither a known API key nor a JWT token");
  const Json header = read_part(parts[0], "header");
  const TokenKey& key = check_signature(header, token.substr(0, token.rfind('.')), parts[2], keys);

  const Json claims = read_part(parts[1], "payload");
  const auto expires_at = time_of(claims, "exp");
  if (!expires_at) refuse("invalid_token", "the token has no exp");
  if (*expires_at <= now) refuse("token_expired", fmt::format("the token expired (exp) at {}", iso_time(*expires_at)));
  // The issuer's clock may be a little ahead, and its tokens are used at once.
  if (const auto start = time_of(claims, "nbf"); start && *start > now + std::chrono::seconds(10)) {
    refuse("token_not_yet_valid", fmt::format("the token is not valid (nbf) before {}", iso_time(*start)));
  }
  check_parties(claims, rules);

  Principal client{Principal::Role::client, text_of(claims, "sub"), text_of(claims, "name"), {}, *expires_at,
                   key.fingerprint()};
  client.token = identity_of(claims, client.user, *expires_at);
  client.display_name = std::string(truncated(client.display_name, limits.name_bytes));
  try {
    if (!find(claims, "sub")) throw invalid("sub", "sub is missing");
    check_name("sub", client.user, limits);
    client.topics = read_topics(claims, rules.topics_claim, limits);
    client.publish = read_publish_claim(claims, limits);
    for (auto [name, value] : {std::pair("device", &client.device), std::pair("app", &client.app)}) {
      if (!find(claims, name)) continue;
      if (!find(claims, name)->is_string()) throw invalid(name, "{} is not a string", name);
      check_name(name, *value = text_of(claims, name), limits);
    }
  } catch (const Error& error) {
    refuse("invalid_token", "in the token, " + error.message);
  }
  return client;
}

std::string mint_token(const Principal& client, std::string_view secret, const TokenRules& rules, Time now) {
  using std::chrono::seconds;
  Json claims{{"sub", client.user},
              {"iat", std::chrono::floor<seconds>(now).time_since_epoch().count()},
              {"exp", std::chrono::ceil<seconds>(client.expires_at).time_since_epoch().count()}};
  if (client.topics) claims[rules.topics_claim] = client.topics->list();
  if (!client.publish.list().empty()) claims["publish"] = client.publish.list();
  if (!client.display_name.empty()) claims["name"] = client.display_name;
  if (!rules.issuer.empty()) claims["iss"] = rules.issuer;
  if (rules.checks_audience()) claims["aud"] = rules.audience;
  const std::string text =
      encode_base64url(Json{{"alg", "HS256"}, {"typ", "JWT"}}.dump()) + "." + encode_base64url(claims.dump());
  return text + "." + encode_base64url(hmac_sha256(secret, text));
}

}  // namespace ramen
