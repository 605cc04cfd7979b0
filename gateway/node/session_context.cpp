#include "gateway/node/session_context.hpp"

#include "gateway/node/session.hpp"

namespace ramen {

void SessionContext::verify_renewal(const std::string& token, const std::string& user, const Done<Principal>& done,
                                    bool may_wait) {
  Principal principal;
  const auto error = error_of([&] {
    principal = access_.authenticate({{}, {}, token});
    principal.require_token();
    if (principal.role == Principal::Role::client && principal.user != user)
      throw Error(Status::forbidden, "wrong_user", "the token is for {}, and the stream is not that user's",
                  excerpt(principal.user));
  });
  if (error && may_wait && access_.wants_refresh(*error)) {
    const auto retry = [this, token, user, done] { verify_renewal(token, user, done, false); };
    if (access_.refresh(*error, [&loop = loop_, retry] { loop.post(retry); })) return;
  }
  loop_.post([done, result = error ? Result<Principal>(*error) : principal] { done(result); });
}

void SessionContext::renew(const DeviceKey& key, const Admission& admission, Done<Time> done) {
  const Principal& token = admission.principal;
  throttles_.frame.check(admission, key.user);
  if (token.role != Principal::Role::client) return loop_.post([done = std::move(done)] { done(never); });
  users_.renew(key, token,
               [expires_at = token.expires_at, done = std::move(done)](const Result<DeviceTopics>& renewed) {
                 done(renewed ? Result(expires_at) : renewed.error());
               });
}

void SessionContext::on_revoked(const std::vector<std::uint64_t>& users) {
  ++revocation_changes_;
  if (users.empty()) {
    for (const auto& [user, session] : by_user_) session->check_access();
  }
  for (const std::uint64_t user : users) {
    for (auto next = by_user_.lower_bound({user, nullptr}); next != by_user_.end() && next->first == user; ++next)
      next->second->check_access();
  }
}

}  // namespace ramen
