#include "gateway/routes/router.hpp"

#include <algorithm>
#include <array>

#include "gateway/base/log.hpp"
#include "gateway/routes/routes.hpp"

namespace ramen {
namespace {

/// Who may use a route.
struct Audience {
  bool needs_credential;
  std::optional<Scope> backend_scope;  ///< With one, tokens are refused. With none, an API key needs the scope `users`.
};
constexpr Audience everyone{false, std::nullopt};
constexpr Audience clients{true, std::nullopt};

constexpr Audience backends(Scope scope) {
  return {true, scope};
}

struct Route {
  std::string_view methods;
  std::string_view path;  ///< A `*` stands for one segment.
  Audience audience;
  void (*serve)(Call&);
  void (*turn_away)(Call&, const Error&) = nullptr;
};

constexpr std::array<Route, 20> table{{
    {"POST", "/ramen/publish", backends(Scope::publish), routes::publish},
    {"GET, POST", "/ramen/ack", clients, routes::ack},
    {"GET", "/ramen/receive", clients, routes::receive_sse, routes::turn_away_sse},
    {"GET", "/ramen/ws", clients, routes::receive_websocket, routes::turn_away_websocket},
    {"GET, PUT, DELETE", "/ramen/subscriptions", clients, routes::subscriptions},
    {"POST", "/chat/*/message", clients, routes::chat_post},
    {"GET, HEAD", "/chat/*/messages", clients, routes::chat_history},
    {"GET", "/chat/*/ws", clients, routes::chat_websocket},
    {"POST", "/ramen/forward", backends(Scope::publish), routes::forward},
    {"GET, HEAD", "/ramen/users/*/devices", backends(Scope::inspect), routes::devices},
    {"GET, HEAD", "/ramen/users/*/devices/*/messages", backends(Scope::inspect), routes::device_messages},
    {"DELETE", "/ramen/users/*/devices/*", backends(Scope::users), routes::forget_device},
    {"GET, HEAD", "/metrics", backends(Scope::metrics), routes::metrics},
    {"GET, HEAD", "/healthz", everyone, routes::health},
    {"GET, HEAD", "/readyz", everyone, routes::readiness},
    {"GET, HEAD", "/", everyone, routes::page},
    {"GET, HEAD", "/console", everyone, routes::page},
    {"GET, HEAD", "/ramen.js", everyone, routes::page},
    {"GET, HEAD", "/openapi.json", everyone, routes::page},
    {"GET, HEAD", "/web/*", everyone, routes::page},
}};

bool matches(std::string_view pattern, std::string_view path, std::vector<std::string>& arguments) {
  arguments.clear();
  for (auto star = pattern.find('*'); star != pattern.npos; star = pattern.find('*')) {
    if (!path.starts_with(pattern.substr(0, star))) return false;
    pattern.remove_prefix(star + 1);
    path.remove_prefix(star);
    path.remove_prefix(arguments.emplace_back(path.substr(0, path.find('/'))).size());
  }
  return path == pattern;
}

const Route* find_route(std::string_view path, std::vector<std::string>& arguments) {
  const auto* found =
      std::ranges::find_if(table, [&](const Route& each) { return matches(each.path, path, arguments); });
  return found == table.end() ? nullptr : found;
}

bool allows(const Route& route, std::string_view method) {
  return route.methods == method ||
         std::ranges::any_of(split(route.methods, ','), [method](auto each) { return trimmed(each) == method; });
}

bool is_public(const Route* route) {
  return route && !route->audience.needs_credential;
}

/// A browser's question before a request. Any other OPTIONS is a load balancer's check, or a mistake.
bool is_preflight(const Request& request) {
  return request.method == "OPTIONS" && request.header("origin") && request.header("access-control-request-method");
}

bool needs_no_credential(const Request& request, const Route* route) {
  return is_public(route) || is_preflight(request);
}

struct Admitted {
  Principal principal;
  std::shared_ptr<Account> account;
};

/// The one way in: every request passes this before its route. `route` is null for an unknown path.
Admitted admit(Gateway& gateway, const Request& request, const Responder& responder, const Route* route) {
  // Those on call can still look at a gateway that is full.
  const bool needs_seat = route && route->serve != routes::health && route->serve != routes::metrics;
  if (needs_no_credential(request, route)) {
    gateway.origins.check(request, is_public(route));
    if (needs_seat && !responder.is_seated()) gateway.budget.check_free_seat();
    return {};
  }
  Admitted admitted{gateway.identify(request), {}};
  if (!route) return admitted;
  const auto scope = route->audience.backend_scope;
  scope ? admitted.principal.require(*scope) : admitted.principal.require_user();
  admitted.account = gateway.budget.account_of(admitted.principal, !scope);
  try {
    responder.seat(admitted.account);
  } catch (const Error&) {
    if (needs_seat) throw;
  }
  return admitted;
}

Response preflight(const Request& request, const Route& route) {
  return {204, "", "",
          fmt::format("Allow: {0}\r\nAccess-Control-Allow-Methods: {0}\r\nAccess-Control-Allow-Headers: "
                      "{1}\r\nAccess-Control-Max-Age: 7200\r\n",
                      route.methods,
                      request.header("access-control-request-headers").value_or("authorization, content-type"))};
}

Response wrong_method(const Request& request, const Route& route) {
  Response response =
      Response::of(Error(Status::wrong_method, "method_not_allowed", "the method is {}; this route takes {}",
                         excerpt(request.method), route.methods));
  response.headers = fmt::format("Allow: {}\r\n", route.methods);
  return response;
}

void serve(Call& call, const Route* route) {
  const Request& request = call.request;
  Admitted admitted = admit(call.worker.gateway, request, call.responder, route);
  call.principal = std::move(admitted.principal);
  call.account = std::move(admitted.account);
  if (!route) throw Error(Status::not_found, "not_found", "there is no route {}", excerpt(request.path));
  if (is_preflight(request)) return call.responder.send(preflight(request, *route));
  const bool is_health_check = request.method == "OPTIONS" && is_public(route);
  if (!is_health_check && !allows(*route, request.method)) return call.responder.send(wrong_method(request, *route));
  for (auto& argument : call.arguments) argument = decode_url_part(argument, "path");
  route->serve(call);
}

void dispatch(Call& call, bool may_fetch_keys) {
  const Route* route = find_route(call.request.path, call.arguments);
  try {
    serve(call, route);
  } catch (const Error& error) {
    if (may_fetch_keys && call.worker.gateway.access.wants_new_keys(error)) {
      // The token may be from a key that is newer than the last fetch.
      Worker& worker = call.worker;
      const auto retry = [kept = std::make_shared<Call>(std::move(call))] { dispatch(*kept, false); };
      if (!worker.gateway.access.key_ring().refresh([&worker, retry] { worker.loop.post(retry); })) retry();
    } else if (error.is_retryable() && route && route->turn_away) {
      try {
        route->turn_away(call, error);
      } catch (const Error& malformed) {
        call.responder.fail(malformed);
      }
    } else {
      call.responder.fail(error);
    }
  } catch (const std::exception& cause) {
    call.responder.send(Response::of_failure(cause));
  }
}

}  // namespace

void route(Worker& worker, Request request, Responder responder) {
  // The query may hold a token.
  log::debug("{} {}", request.method, request.path);
  Call call{worker, std::move(request), std::move(responder)};
  dispatch(call, true);
}

bool screen(Worker& worker, const Request& request, const Responder& responder) {
  std::vector<std::string> arguments;
  const Route* route = find_route(request.path, arguments);
  try {
    admit(worker.gateway, request, responder, route);
  } catch (const Error& error) {
    if (!worker.gateway.access.wants_new_keys(error)) throw;
  }
  return needs_no_credential(request, route);
}

}  // namespace ramen
