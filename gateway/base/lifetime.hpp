#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <utility>

namespace ramen {

/// How an object hands out a callback that uses `this`: it has a `Lifetime` member, and guards the callback with it.
/// A callback never keeps its owner alive. Any thread may copy or destroy a guarded callback, but only the owner's
/// loop may call it.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;
  ~Lifetime() { cancel(); }

  /// `callback`, but doing nothing once this has been destroyed or cancelled.
  template <class Callback>
  auto guard(Callback callback) {
    if (!token_) token_ = new Token;
    return [token = token_, callback = std::move(callback)](auto&&... arguments) mutable {
      if (token->is_alive) callback(std::forward<decltype(arguments)>(arguments)...);
    };
  }

  /// Silences the callbacks that have been guarded so far.
  void cancel() {
    if (const auto token = std::exchange(token_, nullptr)) token->is_alive = false;
  }

 private:
  struct Token : boost::intrusive_ref_counter<Token> {
    bool is_alive = true;
  };

  boost::intrusive_ptr<Token> token_;  ///< Made on first use, since every idle connection has several lifetimes.
};

}  // namespace ramen
