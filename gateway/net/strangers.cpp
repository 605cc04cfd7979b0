#include "gateway/net/strangers.hpp"

#include <sys/socket.h>

namespace ramen {

Strangers::Ticket::Ticket(Strangers& strangers, int fd) : strangers_(strangers) {
  const std::scoped_lock lock(strangers_.mutex_);
  entry_ = strangers_.waiting_.insert(strangers_.waiting_.end(), {fd, instant_now()});
}

Strangers::Ticket::~Ticket() {
  const std::scoped_lock lock(strangers_.mutex_);
  (entry_->is_evicted ? strangers_.evicted_ : strangers_.waiting_).erase(entry_);
  strangers_.evicted_count_ = strangers_.evicted_.size();
}

bool Strangers::can_evict() const {
  const std::scoped_lock lock(mutex_);
  return !waiting_.empty() && waiting_.front().since + time_to_speak <= instant_now();
}

void Strangers::evict_oldest() {
  const std::scoped_lock lock(mutex_);
  if (waiting_.empty()) return;
  ::shutdown(waiting_.front().fd, SHUT_RDWR);
  waiting_.front().is_evicted = true;
  evicted_.splice(evicted_.end(), waiting_, waiting_.begin());
  evicted_count_ = evicted_.size();
}

}  // namespace ramen
