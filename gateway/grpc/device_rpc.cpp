#include "core/internal_users.hpp"
#include "core/round_trip.hpp"
#include "gateway/base/random.hpp"
#include "gateway/grpc/frames.hpp"
#include "gateway/grpc/methods.hpp"
#include "gateway/grpc/rpc_handler.hpp"
#include "gateway/routes/admission.hpp"

namespace ramen {
namespace {

/// `ramen.v1.Ramen/Receive`, for a device or a relay.
class DeviceRpc final : public RpcHandler, Receiver {
 public:
  DeviceRpc(Worker& worker, std::shared_ptr<Rpc> rpc, const Admission& admission)
      : RpcHandler(worker, std::move(rpc), Transport::grpc),
        commands_(admission),
        is_relay_(is_queue(admission.request.key.user)) {}

  void open(const Admission& admission) {
    end_when_expired(admission.principal);
    due_ = instant_now() + worker_.settings.request_timeout;
    session_.open(worker_, admission, *this, [this](const Result<Nothing>& opened) {
      if (!opened) return turn_away(opened.error());
      if (has_ended()) return;
      if (is_relay_) own_mark_ = frames::relay_mark(worker_.gateway.store_backend->identity());
      is_open_ = true;
      send(frames::opened());
      wake();
    });
  }

 private:
  void work() override {
    // A client that does not read gets no more answers, so they cannot pile up.
    while (is_open_ && !is_executing_ && rpc_->has_room()) {
      const auto frame = rpc_->receive();
      if (!frame) break;
      execute(*frame);
    }
    fill();
  }

  void fill() {
    if (!is_open_ || has_ended() || !rpc_->has_room() || !may_fill()) return;
    const Time now = time_now();
    session_.take(worker_, [&](const Delivery& delivery) {
      round_trip_.on_sent(delivery.seq, now);
      return send(frames::delivery(delivery, own_mark_, now));
    });
  }

  bool send(std::string frame) {
    due_ = instant_now() + worker_.settings.heartbeat;
    return rpc_->send(std::move(frame));
  }

  void execute(const std::string& bytes) {
    is_executing_ = true;
    try {
      commands_.check_rate(worker_);
      const auto command = frames::command_of(parse_frame<v1::ClientFrame>(bytes), worker_.settings.limits);
      const auto on_result = [this, seq = command.seq, came_at = time_now()](const auto& result) {
        if (result) measure(seq, came_at);
        answer(result);
      };
      commands_.execute(worker_, command, lifetime_.guard(on_result));
    } catch (const Error& error) {
      answer(error);
    }
  }

  void measure(Seq acknowledged, Time came_at) {
    const auto time = round_trip_.on_ack(acknowledged, came_at);
    if (!time) return;
    worker_.stats.round_trip.record(*time);
    session_.set_round_trip(round_trip_.smoothed());
  }

  void answer(const Result<std::optional<TopicSet>>& result) {
    if (has_ended()) return;
    if (!result || *result) send(result ? frames::topics(**result) : frames::error(result.error()));
    is_executing_ = false;
    wake();
  }

  void on_due() override {
    if (!is_open_) return end(CloseReason::overloaded);
    if (rpc_->has_room()) send(frames::heartbeat());
    due_ = instant_now() + worker_.settings.heartbeat;
  }

  void send_goodbye(CloseReason reason) override { rpc_->send(frames::bye({reason, random_number()})); }
  void on_ended(CloseReason reason) override {
    commands_.close();
    session_.close(worker_, reason);
  }

  void on_ready(bool /*urgent*/) override { wake(); }
  void on_full() override {
    guarded([this] { fill(); });
  }
  void on_detached(CloseReason reason) override { end(reason); }

  Session session_;
  Commands commands_;
  RoundTrip round_trip_;
  std::string own_mark_;
  bool is_relay_;
  bool is_open_ = false;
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
  if (open.has_topics()) query.emplace_back("topic", "");
  for (const auto& topic : open.topics().topics()) add("topic", topic);
  return query;
}

}  // namespace

void methods::receive(Call& call, const std::shared_ptr<Rpc>& rpc) {
  const auto frame = parse_frame<v1::ClientFrame>(call.request.body);
  if (!frame.has_open()) throw invalid("frame", "the first frame must be open");
  call.request.query = query_of(frame.open());
  Admission admission = admit_device(call);
  std::string& user = admission.request.key.user;
  if (!frame.open().relay().empty()) {
    call.principal.require_backend();
    user = relay_queue(user);
  }
  Worker& owner = call.worker.gateway.worker_of(user);
  call.worker.run_on(owner, [&owner, rpc, admission = std::move(admission)] {
    RpcHandler::start<DeviceRpc>(owner, rpc, admission).open(admission);
  });
}

}  // namespace ramen
