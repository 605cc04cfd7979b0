#pragma once

#include "gateway/store/redis/user_calls.hpp"

namespace ramen {

/// Takes a notice on `loss_topic` to every user. No set lists the topics below one, so it scans each primary's keys.
void pass_on_loss(RedisContext& context, UserCalls& users, const std::shared_ptr<Message>& notice, const Join& join);

}  // namespace ramen
