#include "gateway/regions/region.hpp"

#include "gateway/base/backoff.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/log.hpp"
#include "gateway/net/url.hpp"
#include "gateway/regions/publish.hpp"
#include "protocol/forward_json.hpp"
#include "protocol/message_json.hpp"

namespace ramen {
namespace {

/// Without a password that the URL may hold.
std::string label_of(std::string_view text) {
  const Url url = Url::parse(text).value_or(Url());
  return url.origin() + percent_encode(region_url(url.path), "/");
}

}  // namespace

Region::Region(Worker& worker, HttpPool& http, std::string_view url)
    : worker_(worker),
      http_(http),
      url_(std::string(region_url(url)) + "/ramen/forward"),
      queue_(region_queue(url)),
      stats_{label_of(url), true},
      lease_(worker, "regions"),
      consumer_(worker, queue_, *this),
      retry_(worker.loop) {}

void Region::tick(Instant now) {
  lease_.tick(now);
  consumer_.tick(now, lease_.is_held(now));
}

void Region::on_message(const Message& message, Finish finish) {
  items_.push_back({payload_in(message.json()).bytes, message.expires_at, std::move(finish)});
  bytes_ += items_.back().json.size();
  if (!std::exchange(is_busy_, true)) worker_.loop.post(lifetime_.guard([this] { send(); }));
}

void Region::on_overflow() {
  ++stats_.losses;
  log::error("messages for the region {} were dropped (--queue-messages, --queue-bytes)", stats_.name);
}

bool Region::on_expired(std::string_view queue, std::size_t count) {
  if (queue == queue_) count_expired(count);
  return queue == queue_;
}

void Region::count_expired(std::size_t count) {
  ++stats_.losses;
  log::warn("{} of the messages for the region {} expired before it took them", count, stats_.name);
}

void Region::send() {
  const Time now = time_now();
  std::string body;
  std::size_t count = 0;
  for (const std::size_t most = suspects_ > 0 ? 1 : items_.size(); count < most && body.size() < mib; ++count) {
    if (items_[count].expires_at <= now) continue;
    body += body.empty() ? '[' : ',';
    append_forward(body, items_[count].json, items_[count].expires_at - now);
  }
  if (body.empty()) {
    count_expired(count);
    return finish_first(count);
  }

  HttpCall call{url_, {"Content-Type: application/json"}, body + ']'};
  if (const auto key = worker_.settings.replicate_key.get(); !key.empty()) call.headers.push_back("X-API-Key: " + key);
  const auto live = std::count_if(items_.begin(), items_.begin() + static_cast<std::ptrdiff_t>(count),
                                  [now](const Item& item) { return item.expires_at > now; });
  http_.call(std::move(call), lifetime_.guard([this, count, live](const HttpAnswer& answer) {
    if (answer.succeeded()) stats_.messages += static_cast<std::uint64_t>(live);
    if (answer.succeeded() && std::cmp_less(live, count)) count_expired(count - static_cast<std::size_t>(live));
    on_answer(answer, count);
  }));
}

/// Only a refusal of the message itself is final: a wrong key or address can be put right in time.
void Region::on_answer(const HttpAnswer& answer, std::size_t count) {
  const bool is_refused = answer.status == 400 || answer.status == 413;
  const bool was_up = std::exchange(stats_.is_up, answer.succeeded() || is_refused);
  if (!stats_.is_up) {
    if (was_up) log::warn("the region {} takes no messages: {}", stats_.name, answer.problem());
    return retry_.start(backoff(++failures_), [this] { send(); });
  }
  if (!was_up) log::info("the region {} takes messages again", stats_.name);
  failures_ = 0;
  if (is_refused && count > 1) {
    suspects_ = count;
    return send();
  }
  if (is_refused) {
    ++stats_.losses;
    log::error("the region {} refused a message: {}, {}", stats_.name, answer.problem(), excerpt(answer.body));
  }
  finish_first(count);
}

void Region::finish_first(std::size_t count) {
  suspects_ -= std::min(suspects_, count);
  for (; count > 0; --count, items_.pop_front()) {
    bytes_ -= items_.front().json.size();
    items_.front().finish();
  }
  consumer_.resume();
  is_busy_ = !items_.empty();
  if (is_busy_) worker_.loop.post(lifetime_.guard([this] { send(); }));
}

}  // namespace ramen
