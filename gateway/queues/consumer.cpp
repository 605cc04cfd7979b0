#include "gateway/queues/consumer.hpp"

#include "gateway/base/clock.hpp"

namespace ramen {

Consumer::Consumer(Worker& worker, const std::string& queue, Handler& handler) : worker_(worker), handler_(handler) {
  request_.key = key_of(queue);
}

void Consumer::tick(Instant now, bool is_wanted) {
  if (!is_wanted && feed_) close();
  if (is_wanted && !feed_ && now >= next_open_) open();
  if (finished_seq_ > acked_seq_) resume();
}

void Consumer::set_topics(const TopicSet& topics) {
  if (request_.topics == topics) return;
  request_.topics = topics;
  has_new_topics_ = true;
  resume();
}

void Consumer::open() {
  next_open_ = instant_now() + std::chrono::milliseconds(500);
  has_new_topics_ = false;
  feed_ = worker_.store->connect(request_, *this, [this](const Result<Nothing>& opened) {
    is_open_ = static_cast<bool>(opened);
    is_open_ ? resume() : on_detached(CloseReason::overloaded);
  });
}

void Consumer::on_detached(CloseReason /*reason*/) {
  is_open_ = false;
  worker_.loop.post(connection_.guard([this] { close(); }));
}

void Consumer::close() {
  connection_.cancel();
  feed_.reset();
  taken_.clear();
  unfinished_ = unfinished_bytes_ = finished_seq_ = acked_seq_ = 0;
  is_open_ = is_acking_ = work_requested_ = false;
}

void Consumer::resume() {
  if (is_open_ && !std::exchange(work_requested_, true)) worker_.loop.post(connection_.guard([this] { work(); }));
}

void Consumer::work() {
  work_requested_ = false;
  take();
  acknowledge();
  if (has_new_topics_ && taken_.empty() && acked_seq_ == finished_seq_) {
    close();
    open();
  }
}

void Consumer::take() {
  constexpr int most_in_a_turn = 1000;
  const Limits& limits = worker_.settings.limits;
  const Time now = time_now();
  for (int count = 0; is_open_ && !has_new_topics_ && handler_.has_room(); ++count) {
    if (unfinished_ >= limits.queue_messages || unfinished_bytes_ >= limits.queue_bytes) return;
    if (count == most_in_a_turn) return resume();
    const auto delivery = feed_->take(now);
    if (!delivery) return;

    Taken& taken = taken_.emplace_back(Taken{delivery->seq, delivery->message ? delivery->message->json().size() : 0});
    ++unfinished_;
    unfinished_bytes_ += taken.bytes;
    if (delivery->message) {
      handler_.on_message(*delivery->message, connection_.guard([this, &taken] { finish(taken); }));
    } else {
      handler_.on_overflow();
      finish(taken);
    }
  }
}

void Consumer::finish(Taken& taken) {
  taken.is_finished = true;
  --unfinished_;
  unfinished_bytes_ -= taken.bytes;
  for (; !taken_.empty() && taken_.front().is_finished; taken_.pop_front()) finished_seq_ = taken_.front().seq;
  resume();
}

void Consumer::acknowledge() {
  if (finished_seq_ == acked_seq_ || std::exchange(is_acking_, true)) return;
  const auto on_acked = [this, seq = finished_seq_](const Result<std::size_t>& pending) {
    is_acking_ = false;
    if (!pending) return;
    acked_seq_ = seq;
    if (finished_seq_ > acked_seq_ || has_new_topics_) resume();
  };
  worker_.store->ack(request_.key, finished_seq_, connection_.guard(on_acked));
}

}  // namespace ramen
