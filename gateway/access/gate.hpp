#pragma once

#include "core/budget.hpp"
#include "gateway/access/access.hpp"
#include "gateway/access/origins.hpp"
#include "gateway/net/loop.hpp"

namespace ramen {

/// Who a request that was let in is from.
struct Admission {
  Principal principal;
  std::shared_ptr<Account> account;  ///< Null if the request needed no credential.
  Address address;                   ///< The peer, or whom it speaks for if it is a trusted proxy.
};

/// The one check that a request passes before it is served, over HTTP or gRPC. Any thread may call it.
class Gate {
 public:
  Gate(const Settings& settings, Access& access, Budget& budget);

  /// Checks where the request comes from, and its credential. Throws `Error`.
  Principal identify(const Request& request) const;

  /// With a `backend_scope`, tokens are refused, unless it `takes_tokens` too. With none, an API key needs the scope
  /// `users`. Throws a 403.
  Admission authorize(Principal principal, const Request& request, std::optional<Scope> backend_scope,
                      bool takes_tokens) const;

  // As `Access`'s, for an error that `identify` has thrown. `then` is called on `loop`.
  bool wants_refresh(const Error& error) const { return access_.wants_refresh(error); }
  bool refresh(const Error& error, Loop& loop, std::function<void()> then) const;

  const Origins& origins() const { return origins_; }
  const Budget& budget() const { return budget_; }

 private:
  Address client_address(const Request& request) const;

  Access& access_;
  Budget& budget_;
  Origins origins_;
  std::vector<Network> trusted_proxies_;
};

}  // namespace ramen
