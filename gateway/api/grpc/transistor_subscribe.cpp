#include "gateway/api/grpc/methods.hpp"
#include "gateway/api/grpc/session_rpc.hpp"
#include "gateway/api/grpc/transistor_frames.hpp"
#include "gateway/base/random.hpp"
#include "gateway/rpc/parsing.hpp"

namespace ramen {
namespace {

/// A device that lasts as long as its call, and acknowledges whatever it is sent.
class TransistorSubscriber final : public SessionRpc {
 public:
  /// `slow` is null for a client, who may not slow a backend down.
  TransistorSubscriber(RpcSet& set, std::shared_ptr<Rpc> rpc, SlowSubscribers* slow)
      : SessionRpc(set, std::move(rpc), StreamKind::transistor), slow_(slow) {}

 private:
  void on_opened(const Hello* /*hello*/) override { wake(); }
  void send_heartbeat() override {}

  void work() override {
    if (!is_streaming()) return;
    fill();
    if (sent_seq_ > acked_seq_ && !std::exchange(is_acking_, true)) acknowledge();
    if (is_changing_ || has_ended()) return;
    const auto frame = rpc_->receive();
    if (!frame) return;
    is_changing_ = true;
    session_.execute([&] {
      return transistor_frames::command_of(parse_frame<transistor::v1::SubscribeRequest>(*frame),
                                           set_.settings().limits);
    });
  }

  void fill() {
    if (!is_streaming() || !session_.may_take()) return;
    bool has_missed = false;
    const bool is_behind = !rpc_->has_room() || session_.take([&](const Delivery& delivery) {
      sent_seq_ = std::max(sent_seq_, delivery.seq);
      has_missed = !delivery.message;
      return !has_missed && rpc_->send(transistor_frames::delivery(*delivery.message));
    });
    if (slow_) slow_->mark(topics_, is_behind);
    if (has_missed) end(CloseReason::slow);
  }

  void acknowledge() {
    session_.ack(sent_seq_, lifetime_.guard([this, seq = sent_seq_](const auto& /*pending*/) {
      acked_seq_ = seq;
      is_acking_ = false;
      if (sent_seq_ > acked_seq_) wake();
    }));
  }

  /// The service has no frame for an error, so one ends the call.
  void on_answer(const Result<CommandAnswer>& answer) override {
    if (!answer) return fail(answer.error());
    if (const auto* topics = std::get_if<DeviceTopics>(&*answer)) topics_ = topics->own;
    is_changing_ = false;
    wake();
  }

  void on_ended(CloseReason reason) override {
    if (slow_) slow_->mark(topics_, false);
    SessionRpc::on_ended(reason);
    session_.forget_device();
  }

  SlowSubscribers* slow_;
  TopicSet topics_;
  Seq sent_seq_ = 0;
  Seq acked_seq_ = 0;
  bool is_acking_ = false;
  bool is_changing_ = false;
};

}  // namespace

void methods::transistor_subscribe(RpcExchange& exchange, RpcSet& first, SlowSubscribers& slow) {
  const Principal& principal = exchange.admission.principal;
  exchange.here.sessions().check_connect_rate(exchange.admission, principal.user);
  // The calls of a token's user are devices of one user, so that --max-user-devices bounds them.
  const std::string id = message_ids().next(time_now()).text();
  const bool is_client = principal.role == Principal::Role::client;
  SessionRequest request{{}, exchange.admission};
  request.connect.key = {live_user(is_client ? "user:" + principal.user : id), {id, "transistor"}};
  request.connect.ephemeral = true;
  first.loop().dispatch([&first, rpc = exchange.rpc, request, slow = is_client ? nullptr : &slow] {
    first.start<TransistorSubscriber>(rpc, slow).open(request);
  });
}

}  // namespace ramen
