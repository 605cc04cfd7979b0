#include "gateway/services/regions/region.hpp"

#include "gateway/base/clock.hpp"
#include "gateway/base/log.hpp"
#include "gateway/net/url.hpp"
#include "gateway/services/regions/replication.hpp"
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

Region::Region(Loop& loop, Store& store, const Settings& settings, HttpPool& http, std::string_view url)
    : http_(http),
      url_(std::string(region_url(url)) + "/ramen/forward"),
      api_key_(settings.replicate_key),
      queue_(region_queue(url)),
      stats_{label_of(url), true},
      lease_(store, "regions"),
      consumer_(loop, store, settings.limits, queue_, *this),
      publisher_(loop, {std::bind_front(&Region::forward, this), Duration::max()}) {}

void Region::tick(Instant now) {
  lease_.tick(now);
  consumer_.tick(now, lease_.is_held(now));
  if (expired_ == 0) return;
  ++stats_.losses;
  log::warn("{} of the messages for the region {} expired before it took them", std::exchange(expired_, 0),
            stats_.name);
}

void Region::on_message(const Message& message, const Join& handled) {
  handled.add();
  publisher_.push({message.unstored_copy(), {}, {}}, [this, handled](RetryingPublisher::Ending ending) {
    if (ending == RetryingPublisher::Ending::expired) ++expired_;
    handled.finish();
    consumer_.resume();
  });
}

void Region::on_overflow(std::string_view cause) {
  ++stats_.losses;
  log::error("messages for the region {} were dropped ({})", stats_.name, cause);
}

bool Region::on_expired(std::string_view queue, std::size_t count) {
  if (queue == queue_) expired_ += count;
  return queue == queue_;
}

void Region::forward(const std::vector<Publication>& batch, std::function<void(Verdict)> done) {
  const Time now = time_now();
  std::string body;
  for (const Publication& each : batch) {
    body += body.empty() ? '[' : ',';
    append_forward(body, payload_in(each.message->json()).bytes, std::max(each.message->expires_at - now, Duration(1)));
  }
  HttpCall call{url_, {"Content-Type: application/json"}, body + ']'};
  if (const auto key = api_key_.get(); !key.empty()) call.headers.push_back("X-API-Key: " + key);
  http_.call(std::move(call), lifetime_.guard([this, count = batch.size(), done = std::move(done)](
                                                  const HttpAnswer& answer) { done(verdict_of(answer, count)); }));
}

/// Only a refusal of the message itself is final: a wrong key or address can be put right in time.
Region::Verdict Region::verdict_of(const HttpAnswer& answer, std::size_t count) {
  const bool is_refused = answer.status == 400 || answer.status == 413;
  const bool was_up = std::exchange(stats_.is_up, answer.succeeded() || is_refused);
  if (was_up && !stats_.is_up) log::warn("the region {} takes no messages: {}", stats_.name, answer.problem());
  if (!was_up && stats_.is_up) log::info("the region {} takes messages again", stats_.name);
  if (!stats_.is_up) return Verdict::try_again;
  if (!is_refused) {
    stats_.messages += count;
    return Verdict::accepted;
  }
  if (count == 1) {
    ++stats_.losses;
    log::error("the region {} refused a message: {}, {}", stats_.name, answer.problem(), excerpt(answer.body));
  }
  return Verdict::refused;
}

}  // namespace ramen
