#include "gateway/api/http/router.hpp"

#include <algorithm>
#include <bit>

#include "gateway/base/log.hpp"

namespace ramen {
namespace {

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

Response preflight(const Request& request, std::string_view methods) {
  return {
      204, "", "",
      fmt::format("Allow: {0}\r\nAccess-Control-Allow-Methods: {0}\r\nAccess-Control-Allow-Headers: "
                  "{1}\r\nAccess-Control-Max-Age: 7200\r\n",
                  methods, request.header("access-control-request-headers").value_or("authorization, content-type"))};
}

Response wrong_method(const Request& request, std::string_view methods) {
  Response response = Response::of(Error(Status::wrong_method, "method_not_allowed",
                                         "the method is {}; this route takes {}", excerpt(request.method), methods));
  response.headers = fmt::format("Allow: {}\r\n", methods);
  return response;
}

}  // namespace

/// If none of the path's routes takes the method, it gives one of them.
const Route* Router::find_route(const Request& request, std::vector<std::string>& arguments) const {
  const auto first =
      std::ranges::find_if(routes_, [&](const Route& each) { return matches(each.path, request.path, arguments); });
  if (first == routes_.end()) return nullptr;
  auto found = first;
  while (!allows(*found, request.method) && std::next(found) != routes_.end() && std::next(found)->path == first->path)
    ++found;
  return &*found;
}

std::string Router::methods_of(const Route& route) const {
  std::string methods;
  for (const Route& each : routes_) {
    if (each.path == route.path) methods.append(methods.empty() ? "" : ", ").append(each.methods);
  }
  return methods;
}

/// `route` is null for an unknown path.
Admission Router::admit(const Request& request, const Responder& responder, const Route* route) const {
  const bool needs_seat = route && !route->audience.is_served_when_full;
  if (needs_no_credential(request, route)) {
    gate_.origins().check(request, is_public(route));
    if (needs_seat && !responder.is_seated()) gate_.budget().check_free_seat();
    return {};
  }
  Principal principal = gate_.identify(request);
  if (!route) return {};
  const Audience& audience = route->audience;
  const Scopes others = audience.other_scopes & principal.scopes;
  const auto scope = others.any() ? static_cast<Scope>(std::countr_zero(others.to_ulong())) : audience.backend_scope;
  Admission admission = gate_.authorize(std::move(principal), request, scope, audience.takes_tokens);
  try {
    responder.seat(admission.account);
  } catch (const Error&) {
    if (needs_seat) throw;
  }
  return admission;
}

void Router::run_route(Exchange& exchange, const Route* route) const {
  const Request& request = exchange.request;
  exchange.admission = admit(request, exchange.responder, route);
  if (!route) throw Error(Status::not_found, "not_found", "there is no route {}", excerpt(request.path));
  if (is_preflight(request)) return exchange.responder.send(preflight(request, methods_of(*route)));
  const bool is_health_check = request.method == "OPTIONS" && is_public(route);
  if (!is_health_check && !allows(*route, request.method))
    return exchange.responder.send(wrong_method(request, methods_of(*route)));
  for (auto& argument : exchange.arguments) argument = decode_url_part(argument, "path");
  route->serve(exchange);
}

void Router::dispatch(Exchange& exchange, bool may_refresh) {
  const Route* route = find_route(exchange.request, exchange.arguments);
  auto error = error_of([&] { run_route(exchange, route); });
  if (!error) return;
  if (may_refresh && gate_.wants_refresh(*error)) {
    auto retry =
        lifetime_.guard([this, kept = std::make_shared<Exchange>(std::move(exchange))] { dispatch(*kept, false); });
    if (!gate_.refresh(*error, loop_, retry)) retry();
    return;
  }
  if (error->is_retryable() && route && route->turn_away) error = error_of([&] { route->turn_away(exchange, *error); });
  if (error) exchange.responder.fail(*error);
}

void Router::serve(Request request, Responder responder) {
  // The query may hold a token.
  log::debug("{} {}", request.method, request.path);
  Exchange exchange{limits_, std::move(request), std::move(responder)};
  dispatch(exchange, true);
}

bool Router::screen(const Request& request, const Responder& responder) {
  std::vector<std::string> arguments;
  const Route* route = find_route(request, arguments);
  try {
    admit(request, responder, route);
  } catch (const Error& error) {
    if (!gate_.wants_refresh(error)) throw;
  }
  return needs_no_credential(request, route);
}

}  // namespace ramen
