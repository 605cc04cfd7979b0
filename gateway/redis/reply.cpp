#include "gateway/redis/reply.hpp"

#include <hiredis.h>

namespace ramen::redis {

bool Reply::is_error() const {
  return reply_ && reply_->type == REDIS_REPLY_ERROR;
}

bool Reply::is_null() const {
  return !reply_ || reply_->type == REDIS_REPLY_NIL;
}

std::string_view Reply::text() const {
  return reply_ && reply_->str ? std::string_view(reply_->str, reply_->len) : std::string_view();
}

std::int64_t Reply::integer() const {
  return reply_ ? reply_->integer : 0;
}

std::size_t Reply::size() const {
  return reply_ ? reply_->elements : 0;
}

Reply Reply::operator[](std::size_t index) const {
  return Reply(index < size() ? reply_->element[index] : nullptr);
}

}  // namespace ramen::redis
