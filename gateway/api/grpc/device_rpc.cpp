#include "core/internal_users.hpp"
#include "core/round_trip.hpp"
#include "gateway/api/grpc/frames.hpp"
#include "gateway/api/grpc/methods.hpp"
#include "gateway/api/grpc/session_rpc.hpp"
#include "gateway/base/random.hpp"
#include "gateway/rpc/parsing.hpp"

namespace ramen {
namespace {

/// `ramen.v1.Ramen/Receive`, for a device or a relay.
class DeviceRpc final : public SessionRpc {
 public:
  /// `relayed_store` is this gateway's if the peer is a relay, and otherwise null.
  DeviceRpc(RpcSet& set, std::shared_ptr<Rpc> rpc, const StoreBackend* relayed_store)
      : SessionRpc(set, std::move(rpc), StreamKind::grpc), relayed_store_(relayed_store) {}

 private:
  void on_opened(const Hello* hello) override {
    if (has_ended()) return;
    if (relayed_store_) own_mark_ = trail::relay_mark(relayed_store_->identity());
    rpc_->send(frames::opened());
    if (hello) rpc_->send(frames::hello(*hello));
    wake();
  }

  void work() override {
    // A client that does not read gets no more answers, so they cannot pile up.
    while (is_streaming() && !is_executing_ && rpc_->has_room()) {
      const auto frame = rpc_->receive();
      if (!frame) break;
      execute(*frame);
    }
    fill();
  }

  void fill() {
    if (!is_streaming() || !rpc_->has_room()) return;
    const Time now = time_now();
    session_.take([&](const Delivery& delivery) {
      if (delivery.seq != 0) round_trip_.on_sent(delivery.seq, now);
      return rpc_->send(frames::delivery(delivery, own_mark_, now));
    });
  }

  void execute(const std::string& bytes) {
    is_executing_ = true;
    command_came_at_ = time_now();
    session_.execute([&] {
      const auto frame = parse_frame<v1::ClientFrame>(bytes);
      ref_ = frame.publish().ref();
      auto command = frames::command_of(frame, set_.settings().limits);
      acknowledged_ = command.seq;
      return command;
    });
  }

  void on_answer(const Result<CommandAnswer>& answer) override {
    if (has_ended()) return;
    if (const auto time = answer ? round_trip_.on_ack(acknowledged_, command_came_at_) : std::nullopt)
      session_.record_round_trip(*time, round_trip_.smoothed());
    const std::uint64_t ref = std::exchange(ref_, 0);
    if (std::string frame = answer ? frames::answer(*answer, ref) : frames::error(answer.error(), ref); !frame.empty())
      rpc_->send(std::move(frame));
    is_executing_ = false;
    wake();
  }

  void send_heartbeat() override {
    if (rpc_->has_room()) rpc_->send(frames::heartbeat());
  }

  void send_goodbye(CloseReason reason) override { rpc_->send(frames::bye({reason, random_number()})); }

  const StoreBackend* relayed_store_;
  std::string own_mark_;
  RoundTrip round_trip_;
  Time command_came_at_;
  Seq acknowledged_ = 0;   ///< The number in the last command; 0 if that was not an ack.
  std::uint64_t ref_ = 0;  ///< Of the command under way.
  bool is_executing_ = false;
};

/// As the query of `GET /ramen/receive`, so that one function checks both.
Request::Fields query_of(const v1::Open& open) {
  Request::Fields query{{"seq", std::to_string(open.seq())}, {"ephemeral", open.ephemeral() ? "1" : "0"}};
  const auto add = [&query](const char* name, const std::string& value) {
    if (!value.empty()) query.emplace_back(name, value);
  };
  add("user", open.relay().empty() ? open.user() : open.relay());
  add("device", open.device());
  add("app", open.app());
  add("platform", open.platform());
  add("version", open.version());
  add("locale", open.locale());
  add("replay", open.replay());
  if (open.has_epoch()) query.emplace_back("epoch", open.epoch());
  if (open.has_topics()) query.emplace_back("topic", "");
  for (const auto& topic : open.topics().topics()) add("topic", topic);
  return query;
}

}  // namespace

void methods::receive(RpcExchange& exchange, const PerLoop<RpcSet>& sets, const StoreBackend& store) {
  const auto frame = parse_frame<v1::ClientFrame>(exchange.request.body);
  if (!frame.has_open()) throw invalid("frame", "the first frame must be open");
  exchange.request.query = query_of(frame.open());
  SessionRequest request = exchange.here.sessions().admit(exchange.request, exchange.admission);
  std::string& user = request.connect.key.user;
  const bool is_relay = !frame.open().relay().empty();
  if (is_relay) {
    exchange.admission.principal.require_backend();
    user = relay_queue(user);
  }
  sets.run_for(user, [rpc = exchange.rpc, request, relayed_store = is_relay ? &store : nullptr](RpcSet& owner) {
    owner.start<DeviceRpc>(rpc, relayed_store).open(request);
  });
}

}  // namespace ramen
