#include "gateway/api/grpc/methods.hpp"
#include "gateway/api/grpc/rpc_handler.hpp"
#include "gateway/api/grpc/slow_subscribers.hpp"
#include "gateway/api/grpc/transistor_frames.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/base/random.hpp"
#include "gateway/rpc/parsing.hpp"

namespace ramen {
namespace {

/// Stores a batch at a time. Meanwhile it reads little, so flow control slows the publisher.
class TransistorPublisher final : public RpcHandler {
 public:
  TransistorPublisher(RpcSet& set, std::shared_ptr<Rpc> rpc, const Health& health, Publisher& publisher,
                      const SlowSubscribers& slow)
      : RpcHandler(set, std::move(rpc), StreamKind::transistor),
        health_(health),
        publisher_(publisher),
        slow_(slow),
        pause_(set.loop()) {}

 private:
  void work() override {
    if (is_storing_) return;
    if (refusal_)
      throw Error(refusal_->status, refusal_->code, "{}; messages accepted: {}", refusal_->message, accepted_);
    if (slow_.must_wait(last_topics_)) return pause_.start(std::chrono::milliseconds(1), [this] { wake(); });

    auto batch = read_batch();
    if (!batch.empty()) return store(std::move(batch));
    if (refusal_) return wake();
    if (!rpc_->state().input_ended) return;
    rpc_->send(transistor::v1::PublishResponse().SerializeAsString());
    finish({});
  }

  /// Small enough that the subscribers' mailboxes can hold several.
  std::vector<Publication> read_batch() {
    const Limits& limits = set_.settings().limits;
    const Time now = time_now();
    std::vector<Publication> batch;
    try {
      health_.check_accepting();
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
    publisher_.publish(std::move(batch), lifetime_.guard([this](const Result<std::vector<MessageId>>& ids) {
      is_storing_ = false;
      if (ids)
        accepted_ += ids->size();
      else
        refusal_ = ids.error();
      wake();
    }));
  }

  void on_drain() override { wake(); }

  const Health& health_;
  Publisher& publisher_;
  const SlowSubscribers& slow_;
  std::set<std::string> last_topics_;
  std::optional<Error> refusal_;
  std::size_t accepted_ = 0;
  bool is_storing_ = false;
  Timer pause_;
};

}  // namespace

void methods::transistor_publish(RpcExchange& exchange, RpcSet& first, const Health& health, Publisher& publisher,
                                 const SlowSubscribers& slow) {
  first.loop().dispatch([&, rpc = exchange.rpc] { first.start<TransistorPublisher>(rpc, health, publisher, slow); });
}

}  // namespace ramen
