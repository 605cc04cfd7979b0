#pragma once

#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>
#include <utility>

namespace ramen {

/// How an object hands out a callback that uses `this`: it has a `Lifetime` member, and guards the callback with it.
/// A guarded callback does not keep its owner alive. One that is given to something the object owns, such as a `Timer`,
/// needs no guard. Any thread may copy or destroy a guarded callback, but only the owner's loop may call it.
class Lifetime {
  struct Token : boost::intrusive_ref_counter<Token> {
    bool is_alive = true;
  };

 public:
  /// Says whether the lifetime goes on. It is what a guarded callback holds.
  class Handle {
   public:
    explicit Handle(boost::intrusive_ptr<Token> token) : token_(std::move(token)) {}
    bool is_alive() const { return token_->is_alive; }

   private:
    boost::intrusive_ptr<Token> token_;
  };

  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;
  ~Lifetime() { cancel(); }

  Handle handle() {
    if (!token_) token_ = new Token;
    return Handle(token_);
  }

  /// `callback`, but doing nothing once this has been destroyed or cancelled.
  template <class Callback>
  auto guard(Callback callback) {
    return [owner = handle(), callback = std::move(callback)](auto&&... arguments) mutable {
      if (owner.is_alive()) callback(std::forward<decltype(arguments)>(arguments)...);
    };
  }

  /// Silences the callbacks that have been guarded so far.
  void cancel() {
    if (const auto token = std::exchange(token_, nullptr)) token->is_alive = false;
  }

 private:
  boost::intrusive_ptr<Token> token_;  ///< Made on first use, since every idle connection has several lifetimes.
};

}  // namespace ramen
