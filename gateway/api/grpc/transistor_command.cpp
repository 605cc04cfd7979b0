#include <transistor.pb.h>

#include <numeric>

#include "gateway/api/grpc/methods.hpp"
#include "gateway/api/grpc/rpc_handler.hpp"
#include "gateway/node/totals.hpp"
#include "gateway/rpc/parsing.hpp"

namespace ramen {
namespace {

std::string line_frame(std::string line) {
  transistor::v1::CommandResponse response;
  response.set_line(std::move(line));
  return response.SerializeAsString();
}

class Ping final : public RpcHandler {
 public:
  Ping(RpcSet& set, std::shared_ptr<Rpc> rpc) : RpcHandler(set, std::move(rpc), StreamKind::transistor) {}

 private:
  void work() override {
    rpc_->send(line_frame("pong"));
    finish({});
  }
};

/// A line each second, until the client ends the call.
class Rates final : public RpcHandler {
 public:
  Rates(RpcSet& set, std::shared_ptr<Rpc> rpc, const PerLoop<Counts>& counts)
      : RpcHandler(set, std::move(rpc), StreamKind::transistor), counts_(counts) {
    due_ = instant_now();
  }

 private:
  struct Reading {
    Instant time;
    std::uint64_t published;
    std::uint64_t sent;
  };

  void work() override {}
  void on_due() override {
    collect_totals(counts_, set_.loop(), lifetime_.guard([this](const Totals& totals) { report(totals); }));
  }

  void report(const Totals& totals) {
    if (has_ended()) return;
    const Reading reading{instant_now(), totals.store.published, totals.traffic.write_latency.count()};
    if (last_ && rpc_->has_room()) {
      const double seconds = std::chrono::duration<double>(reading.time - last_->time).count();
      const auto& streams = totals.traffic.streams;
      rpc_->send(
          line_frame(fmt::format("published={:.0f}/s sent={:.0f}/s connections={}",
                                 static_cast<double>(reading.published - last_->published) / seconds,
                                 static_cast<double>(reading.sent - last_->sent) / seconds,
                                 std::accumulate(streams.begin(), streams.end(), totals.traffic.http.connections))));
      wake();
    }
    last_ = reading;
    due_ = reading.time + std::chrono::seconds(1);
  }

  const PerLoop<Counts>& counts_;
  std::optional<Reading> last_;
};

}  // namespace

void methods::transistor_command(RpcExchange& exchange, const PerLoop<Counts>& counts) {
  const auto request = parse_frame<transistor::v1::CommandRequest>(exchange.request.body);
  const std::string name = request.args().empty() ? "" : lower_case(trimmed(request.args(0)));
  if (name == "ping") {
    exchange.here.start<Ping>(exchange.rpc);
  } else if (name == "rates") {
    exchange.here.start<Rates>(exchange.rpc, counts);
  } else {
    throw invalid("command", "the command is {}; it must be ping or rates", excerpt(name));
  }
}

}  // namespace ramen
