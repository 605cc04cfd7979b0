#include "core/budget.hpp"

namespace ramen {
namespace {

using Party = Account::Party;

constexpr std::size_t next_to_nothing = 32 * kib;

bool fits(const Quota& quota, std::size_t more_bytes, std::size_t most) {
  const std::size_t used = quota.used();
  return used < next_to_nothing || used + more_bytes <= most;
}

}  // namespace

Account::Account(Budget& budget, Party party)
    : bytes(party == Party::backends ? &budget.all_bytes_ : &budget.client_bytes_),
      budget_(budget),
      seats_(&budget.seats_),
      party_(party) {}

std::size_t Account::share() const {
  const std::size_t all = budget_.most_bytes_;
  return party_ == Party::backends ? all : party_ == Party::unnamed ? all / 2 : user_share_of(all);
}

bool Account::within_share(std::size_t more_bytes) const {
  return fits(bytes, more_bytes, share());
}

bool Account::within_pool(std::size_t more_bytes) const {
  const std::size_t all = budget_.most_bytes_;
  return party_ == Party::backends ? fits(budget_.all_bytes_, more_bytes, all)
                                   : fits(budget_.client_bytes_, more_bytes, all / 2);
}

std::optional<Error> Account::refusal_of(std::size_t more_bytes) const {
  if (has_room(more_bytes)) return std::nullopt;
  if (party_ == Party::user && within_pool(more_bytes)) {
    return Error(Status::too_many, "user_buffers_full",
                 "this user's requests and unread answers would pass {} bytes, an eighth of --max-buffered-bytes",
                 share());
  }
  return Error(Status::unavailable, "buffers_full",
               "requests and unsent answers would pass their part of {} bytes (--max-buffered-bytes)",
               budget_.most_bytes_);
}

std::optional<Error> Account::refusal_of_more() const {
  return bytes.used() < next_to_nothing ? std::nullopt : refusal_of(0);
}

void Account::check_room(std::size_t more_bytes) const {
  if (auto refusal = refusal_of(more_bytes)) throw Error(std::move(*refusal));
}

Charge Account::reserve(std::size_t more_bytes) {
  check_room(more_bytes);
  return {bytes, more_bytes};
}

Charge Account::take_seat() {
  Charge seat(seats_, 1);
  if (party_ == Party::user && seats_.used() > budget_.most_user_seats_) {
    throw Error(
        Status::too_many, "too_many_user_connections",
        "this user has {} connections, which is the most (--max-user-connections, or a quarter of --max-connections)",
        budget_.most_user_seats_);
  }
  if (budget_.seats_.used() > budget_.most_seats_) throw budget_.too_many_connections();
  return seat;
}

Budget::Budget(std::size_t bytes, std::size_t connections, std::size_t user_connections)
    : most_bytes_(bytes),
      most_seats_(connections),
      most_user_seats_(user_share_of(connections, user_connections)),
      backends_(std::make_shared<Account>(*this, Party::backends)),
      unnamed_(std::make_shared<Account>(*this, Party::unnamed)),
      strangers_(std::make_shared<Account>(*this, Party::strangers)) {}

std::shared_ptr<Account> Budget::account_of(const Principal& principal, bool as_user) {
  if (principal.role != Principal::Role::client) return as_user ? unnamed_ : backends_;
  const std::scoped_lock lock(mutex_);
  return users_.of(principal.user, *this, Party::user);
}

void Budget::check_free_seat() const {
  if (seats_.used() >= most_seats_) throw too_many_connections();
}

Error Budget::too_many_connections() const {
  return {Status::unavailable, "too_many_connections",
          "the gateway has {} connections, which is the most (--max-connections)", most_seats_};
}

}  // namespace ramen
