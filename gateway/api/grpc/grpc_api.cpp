#include "gateway/api/grpc/grpc_api.hpp"

#include "gateway/api/grpc/admitting_rpc.hpp"
#include "gateway/api/grpc/methods.hpp"
#include "gateway/api/grpc/slow_subscribers.hpp"
#include "gateway/rpc/server.hpp"

namespace ramen {
namespace {

RpcServer::Options server_options(const Listener::Options& listener, const NodeGroup& group) {
  const Settings& settings = group.settings;
  return {.listener = listener,
          .tls_cert = settings.tls_cert,
          .tls_key = settings.tls_key,
          .request_timeout = settings.request_timeout,
          .idle_timeout = settings.idle_timeout,
          .write_timeout = settings.write_timeout,
          .metadata_bytes = settings.header_bytes,
          .frame_bytes = settings.body_bytes,
          .buffered_bytes = settings.buffered_bytes,
          .public_call_bytes = group.budget.strangers()->share()};
}

class RunningGrpcApi final : public GrpcApi {
 public:
  RunningGrpcApi(const Listener::Options& listener, Sockets& sockets, const Gate& gate, const NodeGroup& group,
                 std::deque<Node>& nodes)
      : gate_(gate) {
    for (Node& node : nodes) {
      all_sets_.add(node.loop, sets_.emplace_back(node.loop, group.settings, group.access, group.budget, node.sessions,
                                                  node.stats));
      methods_.push_back(method_table(group, node, nodes.front()));
    }
    std::vector<RpcServer::Method> served;
    for (const Method& method : methods_.front()) served.push_back({method.path, method.is_public});
    server_.emplace(nodes.front().loop, sockets, server_options(listener, group), served,
                    std::bind_front(&RunningGrpcApi::deal_out, this));
  }

  std::uint16_t port() const override { return server_->port(); }
  std::size_t open_calls() const override { return server_->open_calls(); }
  void tick(std::size_t loop) override { sets_[loop].tick(); }
  void drain(std::size_t loop) override { sets_[loop].drain(); }
  void stop_accepting() override { server_->stop_accepting(); }
  void shut_down() override { server_->shut_down(); }

 private:
  /// Every method, bound to the parts of `node` that it uses.
  std::vector<Method> method_table(const NodeGroup& group, Node& node, Node& first) {
    using namespace methods;
    const auto with = [](auto method, auto&... parts) {
      return [method, &parts...](RpcExchange& exchange) { method(exchange, parts...); };
    };
    const Health& health = group.health;
    return {
        {"/ramen.v1.Ramen/Receive", std::nullopt, true, with(receive, all_sets_, group.store_backend)},
        {"/ramen.v1.Ramen/Publish", Scope::publish, true, with(publish, health, node.publisher), false, true},
        {"/transistor.v1.TransistorService/Command", Scope::metrics, true, with(transistor_command, group.counts)},
        {"/transistor.v1.TransistorService/Publish", Scope::publish, false,
         with(transistor_publish, sets_.front(), health, first.publisher, slow_subscribers_)},
        {"/transistor.v1.TransistorService/Subscribe", std::nullopt, false,
         with(transistor_subscribe, sets_.front(), slow_subscribers_)},
        // The library has a health service too, which would take any number of calls.
        {"/grpc.health.v1.Health/Check", std::nullopt, true, with(health_check, health), true},
        {"/grpc.health.v1.Health/Watch", std::nullopt, true, with(health_watch, health), true},
    };
  }

  void deal_out(RpcServer::IncomingCall call) {
    const std::size_t loop = next_loop_++ % sets_.size();
    sets_[loop].loop().post([this, loop, call = std::move(call)]() mutable {
      Request request;
      request.peer = call.peer;
      request.headers = std::move(call.metadata);
      admit_rpc(sets_[loop], gate_, methods_[loop][call.method], std::move(call.rpc), std::move(request));
    });
  }

  const Gate& gate_;
  std::optional<RpcServer> server_;  ///< Before `sets_`, whose calls it must outlive.
  SlowSubscribers slow_subscribers_;
  std::vector<std::vector<Method>> methods_;  ///< By loop.
  std::deque<RpcSet> sets_;                   ///< By loop.
  PerLoop<RpcSet> all_sets_;
  std::atomic<std::size_t> next_loop_ = 0;
};

}  // namespace

std::unique_ptr<GrpcApi> start_grpc_api(const Listener::Options& listener, Sockets& sockets, const Gate& gate,
                                        const NodeGroup& group, std::deque<Node>& nodes) {
  return std::make_unique<RunningGrpcApi>(listener, sockets, gate, group, nodes);
}

}  // namespace ramen
