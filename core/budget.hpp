#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>

#include "core/principal.hpp"
#include "core/quota.hpp"
#include "core/shares.hpp"

namespace ramen {

class Budget;

/// A connection may always hold so much of a request, and of what it has yet to send. That is part of what a
/// connection costs, and is charged to no account.
inline constexpr std::size_t free_input_bytes = 8 * kib;
inline constexpr std::size_t free_output_bytes = 4 * kib;

/// What the connections of one party hold. Any thread may use it.
class Account {
 public:
  enum class Party : std::uint8_t {
    backends,
    unnamed,    ///< On the clients' routes with no token: backends in a user's name, and anyone in open mode.
    user,       ///< One user's tokens.
    strangers,  ///< Those who have shown no credential.
  };

  Account(Budget& budget, Party party);

  Party party() const { return party_; }

  /// The most bytes that it may hold.
  std::size_t share() const;

  /// A 429 or 503, if it may not hold so many more bytes. One that holds next to nothing may have one thing of any
  /// size.
  std::optional<Error> refusal_of(std::size_t more_bytes) const;
  bool has_room(std::size_t more_bytes) const { return within_share(more_bytes) && within_pool(more_bytes); }

  /// The same for what must be done before its size is known. One that holds next to nothing may always do it.
  std::optional<Error> refusal_of_more() const;

  /// Throws what `refusal_of` gives.
  void check_room(std::size_t more_bytes) const;
  Charge reserve(std::size_t more_bytes);

  /// A place among `--max-connections`. Throws a 429 or 503.
  Charge take_seat();

  std::size_t used() const { return bytes.used() + seats_.used(); }

  Quota bytes;

 private:
  bool within_share(std::size_t more_bytes) const;
  bool within_pool(std::size_t more_bytes) const;

  Budget& budget_;
  Quota seats_;
  Party party_;
};

/// Divides the connections, and the memory for requests and unsent answers. A user may fill an eighth of that memory,
/// and so may strangers. Clients' requests may fill half, and with their streams three quarters: the rest is the
/// backends'. Any thread may use it.
class Budget {
 public:
  Budget(std::size_t bytes, std::size_t connections, std::size_t user_connections);

  /// `as_user` says whether the request is one that a client could make.
  std::shared_ptr<Account> account_of(const Principal& principal, bool as_user);
  const std::shared_ptr<Account>& strangers() const { return strangers_; }

  /// Whether slow readers hold so much that no stream should be given more until they have made way.
  bool is_congested() const { return client_bytes_.used() > most_bytes_ / 4 * 3; }

  /// Whether connections with no credential hold over half their share, so that stalled ones should be closed.
  bool has_crowd() const { return strangers_->bytes.used() > strangers_->share() / 2; }

  /// Throws a 503 if every seat is taken.
  void check_free_seat() const;

 private:
  friend class Account;

  Error too_many_connections() const;

  std::size_t most_bytes_;
  std::size_t most_seats_;
  std::size_t most_user_seats_;
  Quota all_bytes_;
  Quota client_bytes_{&all_bytes_};
  Quota seats_;
  std::shared_ptr<Account> backends_;
  std::shared_ptr<Account> unnamed_;
  std::shared_ptr<Account> strangers_;
  std::mutex mutex_;
  Shares<Account> users_;
};

}  // namespace ramen
