#include "core/internal_users.hpp"
#include "gateway/base/random.hpp"
#include "gateway/grpc/methods.hpp"
#include "gateway/grpc/rpc_handler.hpp"
#include "gateway/grpc/slow_subscribers.hpp"
#include "gateway/grpc/transistor_frames.hpp"
#include "gateway/transports/session.hpp"

namespace ramen {
namespace {

/// A device that lasts as long as its call, and acknowledges whatever it is sent.
class TransistorSubscriber final : public RpcHandler, Receiver {
 public:
  TransistorSubscriber(Worker& worker, std::shared_ptr<Rpc> rpc, const Admission& admission)
      : RpcHandler(worker, std::move(rpc), Transport::transistor),
        key_(admission.request.key),
        principal_(admission.principal),
        address_(admission.address),
        commands_(admission) {}

  void open(const Admission& admission) {
    end_when_expired(admission.principal);
    session_.open(worker_, admission, *this, [this](const Result<Nothing>& opened) {
      if (!opened) return turn_away(opened.error());
      is_open_ = true;
      wake();
    });
  }

 private:
  void work() override {
    if (!is_open_) return;
    fill();
    if (sent_seq_ > acked_seq_ && !std::exchange(is_acking_, true)) acknowledge();
    if (is_changing_ || has_ended()) return;
    if (const auto frame = rpc_->receive()) change(*frame);
  }

  void fill() {
    if (!is_open_ || has_ended() || !may_fill()) return;
    bool has_missed = false;
    const bool is_behind = !rpc_->has_room() || session_.take(worker_, [&](const Delivery& delivery) {
      sent_seq_ = delivery.seq;
      has_missed = !delivery.message;
      return !has_missed && rpc_->send(transistor_frames::delivery(*delivery.message));
    });
    // A client may not slow a backend.
    SlowSubscribers::here().mark(topics_, is_behind && principal_.role != Principal::Role::client);
    if (has_missed) end(CloseReason::slow);
  }

  void acknowledge() {
    worker_.store->ack(key_, sent_seq_, lifetime_.guard([this, seq = sent_seq_](const auto& /*pending*/) {
      acked_seq_ = seq;
      is_acking_ = false;
      if (sent_seq_ > acked_seq_) wake();
    }));
  }

  /// The service has no frame for an error, so one ends the call.
  void change(const std::string& frame) {
    worker_.gateway.frame_throttle.check(principal_, principal_.user, address_);
    const auto command =
        transistor_frames::command_of(parse_frame<transistor::v1::SubscribeRequest>(frame), worker_.settings.limits);
    is_changing_ = true;
    commands_.execute(worker_, command, lifetime_.guard([this](const Result<std::optional<TopicSet>>& topics) {
      if (!topics) return fail(topics.error());
      topics_ = topics->value_or(TopicSet());
      is_changing_ = false;
      wake();
    }));
  }

  void on_ended(CloseReason reason) override {
    SlowSubscribers::here().mark(topics_, false);
    commands_.close();
    session_.close(worker_, reason);
    worker_.store->forget(key_.user, key_.id(), [](const auto&) {});
  }

  void on_ready(bool /*urgent*/) override { wake(); }
  void on_full() override {
    guarded([this] { fill(); });
  }
  void on_detached(CloseReason reason) override { end(reason); }

  DeviceKey key_;
  Principal principal_;
  Address address_;
  Session session_;
  Commands commands_;
  TopicSet topics_;
  Seq sent_seq_ = 0;
  Seq acked_seq_ = 0;
  bool is_open_ = false;
  bool is_acking_ = false;
  bool is_changing_ = false;
};

}  // namespace

void methods::transistor_subscribe(Call& call, const std::shared_ptr<Rpc>& rpc) {
  Admission admission{{}, call.principal, call.account, call.client_address(), {}};
  call.worker.gateway.connect_throttle.check(call.principal, call.principal.user, admission.address);
  // The calls of a token's user are devices of one user, so that --max-user-devices bounds them.
  const std::string id = message_ids().next(time_now()).text();
  const bool is_client = call.principal.role == Principal::Role::client;
  admission.request.key = {live_user(is_client ? "user:" + call.principal.user : id), {id, "transistor"}};
  admission.request.ephemeral = true;
  Worker& first = call.worker.gateway.worker_of(admission.request.key.user);
  call.worker.run_on(first, [&first, rpc, admission] {
    RpcHandler::start<TransistorSubscriber>(first, rpc, admission).open(admission);
  });
}

}  // namespace ramen
