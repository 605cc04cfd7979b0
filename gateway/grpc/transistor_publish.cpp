#include "gateway/base/clock.hpp"
#include "gateway/base/random.hpp"
#include "gateway/grpc/methods.hpp"
#include "gateway/grpc/rpc_handler.hpp"
#include "gateway/grpc/slow_subscribers.hpp"
#include "gateway/grpc/transistor_frames.hpp"

namespace ramen {
namespace {

/// Stores a batch at a time. Meanwhile it reads little, so flow control slows the publisher.
class TransistorPublisher final : public RpcHandler {
 public:
  TransistorPublisher(Worker& worker, std::shared_ptr<Rpc> rpc)
      : RpcHandler(worker, std::move(rpc), Transport::transistor), pause_(worker.loop) {}

 private:
  void work() override {
    if (is_storing_) return;
    if (refusal_)
      throw Error(refusal_->status, refusal_->code, "{}; messages accepted: {}", refusal_->message, accepted_);
    if (SlowSubscribers::here().must_wait(last_topics_))
      return pause_.start(std::chrono::milliseconds(1), [this] { wake(); });

    auto batch = read_batch();
    if (!batch.empty()) return store(std::move(batch));
    if (refusal_) return wake();
    if (!rpc_->state().input_ended) return;
    rpc_->send(transistor::v1::PublishResponse().SerializeAsString());
    finish({});
  }

  /// Small enough that the subscribers' mailboxes can hold several.
  std::vector<Publication> read_batch() {
    const Limits& limits = worker_.settings.limits;
    const Time now = time_now();
    std::vector<Publication> batch;
    try {
      worker_.gateway.check_accepting();
      for (std::size_t bytes = 0; batch.size() <= limits.mailbox_messages / 8 && bytes <= limits.mailbox_bytes / 16;) {
        const auto frame = rpc_->receive();
        if (!frame) break;
        const auto draft = transistor_frames::draft_of(parse_frame<transistor::v1::PublishRequest>(*frame), limits);
        batch.push_back({make_message(draft, message_ids().next(now), now), {}, {}});
        bytes += frame->size();
      }
    } catch (const Error& error) {
      refusal_ = error;
    }
    return batch;
  }

  void store(std::vector<Publication> batch) {
    is_storing_ = true;
    last_topics_.clear();
    for (const auto& publication : batch) last_topics_.emplace(publication.message->topic());
    worker_.store->publish(std::move(batch), lifetime_.guard([this](const Result<std::vector<MessageId>>& ids) {
      is_storing_ = false;
      if (ids)
        accepted_ += ids->size();
      else
        refusal_ = ids.error();
      wake();
    }));
  }

  void on_drain() override { wake(); }

  std::set<std::string> last_topics_;
  std::optional<Error> refusal_;
  std::size_t accepted_ = 0;
  bool is_storing_ = false;
  Timer pause_;
};

}  // namespace

void methods::transistor_publish(Call& call, const std::shared_ptr<Rpc>& rpc) {
  Worker& first = *call.worker.gateway.workers.front();
  call.worker.run_on(first, [&first, rpc] { RpcHandler::start<TransistorPublisher>(first, rpc); });
}

}  // namespace ramen
