#pragma once

#include "gateway/api/http/exchange.hpp"
#include "gateway/http/http_server.hpp"
#include "gateway/node/health.hpp"

namespace ramen {

/// Who may use a route.
struct Audience {
  bool needs_credential;
  std::optional<Scope> backend_scope = {};  ///< As `Gate::authorize` takes it.
  bool is_served_when_full = false;         ///< Past `--max-connections`, for those who watch the gateway.
  Scopes other_scopes = {};                 ///< Each does as well as `backend_scope`.
  bool takes_tokens = false;                ///< As `Gate::authorize` takes it.
};

/// A path has several, one after another, if its methods have different audiences.
struct Route {
  std::string_view methods;
  std::string_view path;  ///< A `*` stands for one segment.
  Audience audience;
  std::function<void(Exchange&)> serve;

  /// For a stream: sends a retryable refusal as a `bye`, in place of an error status.
  std::function<void(Exchange&, const Error&)> turn_away = {};
};

/// Puts each of one loop's requests through the gate, and hands it to its route.
class Router final : public RequestHandler {
 public:
  Router(Loop& loop, const Gate& gate, const Health& health, const Limits& limits, std::vector<Route> routes)
      : loop_(loop), gate_(gate), health_(health), limits_(limits), routes_(std::move(routes)) {}

  std::string common_headers(const Request& request) override { return gate_.origins().cors_headers(request); }
  bool screen(const Request& request, const Responder& responder) override;
  void serve(Request request, Responder responder) override;
  bool is_draining() const override { return health_.is_draining(); }

 private:
  std::string methods_of(const Route& route) const;
  const Route* find_route(const Request& request, std::vector<std::string>& arguments) const;
  Admission admit(const Request& request, const Responder& responder, const Route* route) const;
  void run_route(Exchange& exchange, const Route* route) const;
  void dispatch(Exchange& exchange, bool may_refresh);

  Loop& loop_;
  const Gate& gate_;
  const Health& health_;
  const Limits& limits_;
  std::vector<Route> routes_;
  Lifetime lifetime_;
};

}  // namespace ramen
