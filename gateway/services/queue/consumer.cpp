#include "gateway/services/queue/consumer.hpp"

#include "gateway/base/clock.hpp"

namespace ramen {

Consumer::Consumer(Loop& loop, Store& store, const Limits& limits, const std::string& queue, Handler& handler)
    : loop_(loop), store_(store), limits_(limits), handler_(handler) {
  request_.key = key_of(queue);
}

void Consumer::tick(Instant now, bool is_wanted) {
  if (!is_wanted && feed_) close();
  if (is_wanted && !feed_ && attempts_.is_due(now)) open();
  if (window_.finished_seq() > acked_seq_) resume();
}

void Consumer::set_topics(const TopicSet& topics) {
  if (request_.topics == topics) return;
  request_.topics = topics;
  has_new_topics_ = true;
  resume();
}

void Consumer::open() {
  has_new_topics_ = false;
  feed_ = store_.connect(request_, *this, [this](const Result<Opened>& opened) {
    is_open_ = static_cast<bool>(opened);
    is_open_ ? resume() : on_detached(CloseReason::overloaded);
  });
}

void Consumer::on_detached(CloseReason /*reason*/) {
  is_open_ = false;
  loop_.post(lifetime_.guard([this] { close(); }));
}

void Consumer::close() {
  lifetime_.cancel();
  feed_.reset();
  window_.clear();
  acked_seq_ = 0;
  is_open_ = is_acking_ = work_requested_ = false;
}

void Consumer::resume() {
  if (is_open_ && !std::exchange(work_requested_, true)) loop_.post(lifetime_.guard([this] { work(); }));
}

void Consumer::work() {
  work_requested_ = false;
  take();
  acknowledge();
  if (has_new_topics_ && window_.size() == 0 && acked_seq_ == window_.finished_seq()) {
    close();
    open();
  }
}

void Consumer::take() {
  constexpr int most_in_a_turn = 1000;
  const Time now = time_now();
  for (int count = 0; is_open_ && !has_new_topics_ && handler_.has_room(); ++count) {
    if (window_.size() >= limits_.queue_messages || window_.bytes() >= limits_.queue_bytes) return;
    if (count == most_in_a_turn) return resume();
    const auto delivery = feed_->take(now);
    if (!delivery) return;

    const Message* message = delivery->message;
    const Join handled = window_.add(delivery->seq, message ? message->json().size() : 0);
    const char* cause = delivery->gap == Gap::reset ? "the store has lost data" : "--queue-messages, --queue-bytes";
    message ? handler_.on_message(*message, handled) : handler_.on_overflow(cause);
    handled.finish();
  }
}

void Consumer::acknowledge() {
  if (window_.finished_seq() == acked_seq_ || std::exchange(is_acking_, true)) return;
  const auto on_acked = [this, seq = window_.finished_seq()](const Result<std::size_t>& pending) {
    is_acking_ = false;
    if (!pending) return;
    acked_seq_ = seq;
    if (window_.finished_seq() > acked_seq_ || has_new_topics_) resume();
  };
  store_.ack({request_.key, window_.finished_seq()}, lifetime_.guard(on_acked));
}

}  // namespace ramen
