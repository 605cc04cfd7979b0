#include "gateway/access/key_ring.hpp"

#include <algorithm>
#include <stdexcept>

#include "gateway/base/log.hpp"
#include "gateway/net/http_client.hpp"

namespace ramen {

KeyRing::KeyRing(const Settings& settings)
    : settings_(settings), fetching_(!settings.jwks_url.empty()), refreshes_(settings.jwks_min_refresh) {
  if (fetching_) health_error_ = Error(Cause::starting, "--jwks-url has not answered yet");
  gather();
}

void KeyRing::reload() {
  const std::scoped_lock lock(mutex_);
  gather();
}

void KeyRing::gather() {
  std::vector<TokenKey> keys = fetched_ ? fetched_->keys : std::vector<TokenKey>();
  for (const auto& secret : settings_.jwt_secrets) keys.push_back(TokenKey::from_secret(secret.get()));
  for (const auto& file : settings_.jwt_public_keys) std::ranges::move(file.get(), std::back_inserter(keys));
  const bool any_gone = std::ranges::any_of(*keys_, [&keys](const TokenKey& old) {
    return std::ranges::find(keys, old.fingerprint(), &TokenKey::fingerprint) == keys.end();
  });
  keys_ = std::make_shared<const std::vector<TokenKey>>(std::move(keys));
  if (any_gone) ++removals_;
}

void KeyRing::start() {
  if (!settings_.jwks_url.empty())
    fetcher_ = std::jthread([this](const std::stop_token& stop) { keep_fetching(stop); });
}

std::shared_ptr<const std::vector<TokenKey>> KeyRing::keys() const {
  const std::scoped_lock lock(mutex_);
  return keys_;
}

bool KeyRing::is_incomplete() const {
  const std::scoped_lock lock(mutex_);
  return !settings_.jwks_url.empty() && !fetched_;
}

std::optional<Error> KeyRing::health_error() const {
  const std::scoped_lock lock(mutex_);
  return health_error_;
}

bool KeyRing::refresh(std::function<void()> then) {
  const std::scoped_lock lock(mutex_);
  if (!fetching_) {
    if (settings_.jwks_url.empty() || !refreshes_.is_due(instant_now())) return false;
    fetching_ = true;
    wanted_.notify_one();
  }
  waiting_.push_back(std::move(then));
  return true;
}

void KeyRing::keep_fetching(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    auto set = fetch(stop);
    if (!set && !stop.stop_requested()) log::warn("{}; the keys stay as they are", set.error().message);
    std::unique_lock lock(mutex_);
    if (set) {
      take(std::move(*set));
    } else if (health_error_) {
      health_error_ = set.error();
    }
    fetching_ = false;
    for (const auto& then : std::exchange(waiting_, {})) then();
    wanted_.wait_for(lock, stop, set && !health_error_ ? settings_.jwks_refresh : settings_.jwks_min_refresh,
                     [this] { return fetching_; });
    fetching_ = true;
  }
}

Result<KeySet> KeyRing::fetch(const std::stop_token& stop) const {
  HttpCall call{settings_.jwks_url};
  call.proxy = settings_.http_proxy;
  call.timeout = std::chrono::seconds(5);
  call.on_wait = [&stop] { return !stop.stop_requested(); };
  const HttpAnswer answer = call_and_wait(call);
  try {
    if (!answer.succeeded() || answer.too_large) throw std::runtime_error(answer.problem());
    return KeySet::parse(answer.body);
  } catch (const std::exception& error) {
    return Error(Cause::keys_unavailable, "cannot fetch --jwks-url: {}", error.what());
  }
}

void KeyRing::take(KeySet set) {
  const bool is_news =
      !fetched_ || fetched_->passed_over != set.passed_over || fetched_->keys.empty() != set.keys.empty();
  health_error_.reset();
  if (set.keys.empty()) {
    health_error_ = Error(Cause::keys_unavailable, "--jwks-url has no usable key: {}",
                          set.passed_over.empty() ? "the set is empty" : set.passed_over);
    if (is_news) log::error("{}", health_error_->message);
  } else if (is_news && !set.passed_over.empty()) {
    log::info("some keys at --jwks-url are passed over: {}", set.passed_over);
  }
  fetched_ = std::move(set);
  gather();
}

}  // namespace ramen
