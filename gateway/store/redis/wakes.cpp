#include "gateway/store/redis/wakes.hpp"

#include "gateway/net/listener.hpp"

namespace ramen {

Wakes::Wakes(RedisContext& context, Listener listener) : context_(context), listener_(std::move(listener)) {
  context.channels.subscribe(context.layout.loop(context.loop_id), {[this](std::string_view wakes) {
                                                                      last_heard_ = instant_now();
                                                                      receive(wakes);
                                                                    },
                                                                    [this] {
                                                                      last_heard_ = instant_now();
                                                                      listener_.on_may_have_missed();
                                                                    }});
}

void Wakes::send(std::string_view holder, Cause cause) {
  if (holder.size() <= RedisContext::token_bytes) return;
  if (unsent_.empty()) context_.loop.post([this] { flush(); });
  std::string& wakes = unsent_[std::string(holder.substr(0, RedisContext::token_bytes))];
  wakes += ' ';
  wakes += static_cast<char>(cause);
  wakes += holder.substr(RedisContext::token_bytes);
}

void Wakes::flush() {
  for (const auto& [loop_id, wakes] : std::exchange(unsent_, {})) {
    loop_id == context_.loop_id ? receive(wakes) : publish(loop_id, wakes);
  }
}

void Wakes::publish(const std::string& loop_id, const std::string& wakes) {
  const std::string channel = context_.layout.loop(loop_id);
  context_.client.call(channel, redis::Command("SPUBLISH", channel, wakes),
                       [this, loop_id, wakes](const Result<redis::Reply>& sent) {
                         if (!sent && failed_[loop_id].size() < 256 * kib) failed_[loop_id] += wakes;
                       });
}

void Wakes::tick() {
  for (const auto& [loop_id, wakes] : std::exchange(failed_, {})) publish(loop_id, wakes);
}

void Wakes::send_echo(redis::OnReply done) {
  const std::string channel = context_.layout.loop(context_.loop_id);
  context_.client.call(channel, redis::Command("SPUBLISH", channel, ""), std::move(done));
}

void Wakes::receive(std::string_view wakes) {
  for (const auto wake : split(wakes, ' ')) {
    if (!wake.empty()) listener_.on_wake(parse_unsigned(wake.substr(1)).value_or(0), static_cast<Cause>(wake[0]));
  }
}

}  // namespace ramen
