#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/server_callback_handlers.h>
#include <grpcpp/impl/service_type.h>

#include <span>
#include <stdexcept>

#include "gateway/grpc/byte_buffer.hpp"
#include "gateway/grpc/connections.hpp"
#include "gateway/grpc/credentials.hpp"
#include "gateway/grpc/gate.hpp"
#include "gateway/grpc/grpc.hpp"
#include "gateway/grpc/library_log.hpp"
#include "gateway/net/url.hpp"
#include "gateway/queues/consumer.hpp"

namespace ramen {
namespace {

using Reactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

constexpr std::array<Method, 2> ramen_methods{{
    {"/ramen.v1.Ramen/Receive", std::nullopt, true, methods::receive},
    {"/ramen.v1.Ramen/Publish", Scope::publish, true, methods::publish},
}};
constexpr std::array<Method, 3> transistor_methods{{
    {"/transistor.v1.TransistorService/Command", Scope::metrics, true, methods::transistor_command},
    {"/transistor.v1.TransistorService/Publish", Scope::publish, false, methods::transistor_publish},
    {"/transistor.v1.TransistorService/Subscribe", std::nullopt, false, methods::transistor_subscribe},
}};
// The library has a health service too, which would take any number of calls.
constexpr std::array<Method, 2> health_methods{{
    {"/grpc.health.v1.Health/Check", std::nullopt, true, methods::health_check, true},
    {"/grpc.health.v1.Health/Watch", std::nullopt, true, methods::health_watch, true},
}};

class ServedRpc final : public Rpc, public Reactor {
 public:
  /// `vouch` is called once the call is let in, and what it gives is kept until the call is done.
  ServedRpc(grpc::CallbackServerContext& context, Quota& open, std::function<std::shared_ptr<void>()> vouch)
      : context_(context), charge_(open, 1), vouch_(std::move(vouch)) {}

  std::shared_ptr<Rpc> self;  ///< Until gRPC is done with it.

 private:
  void on_admitted() override { voucher_ = vouch_(); }
  void start_read() override { StartRead(&input_); }
  void start_cancel() override { context_.TryCancel(); }

  void start_write(const std::string& frame, bool more_follows) override {
    output_ = buffer_of(frame);
    // The first write carries the metadata, and would never complete if it were held back.
    const bool may_wait = std::exchange(has_written_, true) && more_follows;
    StartWrite(&output_, may_wait ? grpc::WriteOptions().set_buffer_hint() : grpc::WriteOptions());
  }

  void start_finish(const RpcStatus& status) override {
    if (!status.name.empty()) context_.AddTrailingMetadata("ramen-error", status.name);
    Finish({static_cast<grpc::StatusCode>(status.code), status.message});
  }

  void OnReadDone(bool ok) override { on_read(ok ? std::optional(take_frame(input_)) : std::nullopt); }
  void OnWriteDone(bool ok) override { on_written(ok); }
  void OnCancel() override { on_cancelled(); }

  void OnDone() override {
    const auto last = std::move(self);
    on_done(std::nullopt);
    voucher_.reset();
  }

  grpc::CallbackServerContext& context_;
  Charge charge_;
  std::function<std::shared_ptr<void>()> vouch_;
  std::shared_ptr<void> voucher_;
  grpc::ByteBuffer input_;
  grpc::ByteBuffer output_;
  bool has_written_ = false;
};

std::pair<Address, std::uint16_t> peer_of(const grpc::CallbackServerContext& context) {
  // As in `ipv4:127.0.0.1:5000`.
  const std::string peer = percent_decode(context.peer(), false).value_or("");
  const auto start = peer.find(':') + 1;
  const auto end = peer.rfind(':');
  return {Address::parse(peer.substr(start, end - start)).value_or(Address()),
          static_cast<std::uint16_t>(parse_unsigned(peer.substr(end + 1)).value_or(0))};
}

Request request_of(const grpc::CallbackServerContext& context, const Address& peer) {
  Request request;
  request.peer = peer;
  for (const auto& [name, value] : context.client_metadata()) {
    request.headers.emplace_back(std::string(name.begin(), name.end()), std::string(value.begin(), value.end()));
  }
  return request;
}

/// On the wire every kind of call is a stream each way, so one adapter serves all. It is registered as generated code
/// would do it, because reflection does not list a generic service.
class MethodAdapter final : public grpc::Service {
 public:
  MethodAdapter(Gateway& gateway, std::optional<GrpcConnections>& connections, std::span<const Method> methods)
      : gateway_(gateway), connections_(connections) {
    for (int index = 0; const Method& method : methods) {
      AddMethod(new grpc::internal::RpcServiceMethod(method.path, grpc::internal::RpcMethod::BIDI_STREAMING, nullptr));
      MarkMethodRawCallback(index++, new grpc::internal::CallbackBidiHandler<grpc::ByteBuffer, grpc::ByteBuffer>(
                                         [this, &method](auto* context) { return accept(*context, method); }));
    }
  }

 private:
  Reactor* accept(grpc::CallbackServerContext& context, const Method& method) {
    const auto peer = peer_of(context);
    auto place = method.is_public ? connections_->place_public_call(peer.first, peer.second) : nullptr;
    const bool has_no_place = method.is_public && !place;
    const auto rpc = std::make_shared<ServedRpc>(context, gateway_.grpc_calls, [this, peer, place = std::move(place)] {
      return place ? place : connections_->vouch_for(peer.first, peer.second);
    });
    rpc->self = rpc;
    if (has_no_place) {
      rpc->finish(
          RpcStatus::of(Error(Status::too_many, "too_many_calls", "too many calls with no credential are open")));
      return rpc.get();
    }
    Request request = request_of(context, peer.first);
    Worker& worker = *gateway_.workers[next_worker_++ % gateway_.workers.size()];
    worker.loop.post(
        [&worker, rpc, &method, request = std::move(request)] { admit_rpc(worker, rpc, method, request); });
    return rpc.get();
  }

  Gateway& gateway_;
  std::optional<GrpcConnections>& connections_;
  std::atomic<std::size_t> next_worker_ = 0;
};

void set_limits(grpc::ServerBuilder& builder, const Settings& settings) {
  const auto set_time = [&builder](const char* name, Duration time) {
    builder.AddChannelArgument(
        name, static_cast<int>(std::min<Duration>(time, std::chrono::days(1)) / std::chrono::milliseconds(1)));
  };
  set_time(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, settings.request_timeout);
  set_time(GRPC_ARG_MAX_CONNECTION_IDLE_MS, settings.idle_timeout);
  set_time(GRPC_ARG_KEEPALIVE_TIME_MS, settings.idle_timeout);
  set_time(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 2 * settings.write_timeout);
  // Otherwise gRPC throws off a client that pings often, or between calls.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 1024);
  builder.AddChannelArgument(GRPC_ARG_MAX_METADATA_SIZE, static_cast<int>(settings.header_bytes));
  // Probing would widen the window of a fast publisher, and with it the memory that it can take.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  // gRPC would inflate a frame to any size before it looked at the limit.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  builder.SetMaxReceiveMessageSize(static_cast<int>(settings.body_bytes));
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(settings.buffered_bytes).SetMaxThreads(16));
}

class RunningServer final : public GrpcServer {
 public:
  RunningServer(Gateway& gateway, const HostPort& address)
      : ramen_(gateway, connections_, ramen_methods),
        transistor_(gateway, connections_, transistor_methods),
        health_(gateway, connections_, health_methods),
        credentials_(server_credentials(gateway.settings)) {
    capture_library_logs();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    set_limits(builder, gateway.settings);
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials_);
    connections_.emplace(gateway, address, *acceptor_);
    server_ = builder.RegisterService(&ramen_).RegisterService(&transistor_).RegisterService(&health_).BuildAndStart();
    if (!server_) throw std::runtime_error("cannot start gRPC (--grpc-listen)");
  }

  ~RunningServer() override { server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(200)); }

  std::uint16_t port() const override { return connections_->port(); }
  void stop_accepting() override { connections_->stop(); }

  void tick(Worker& worker) override {
    const Instant now = instant_now();
    for (const auto& [address, handler] : worker.rpcs) handler->tick(now);
  }

  void drain(Worker& worker) override {
    tick(worker);
    for (const auto& [address, handler] : worker.rpcs) handler->on_drain();
  }

 private:
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::optional<GrpcConnections> connections_;
  MethodAdapter ramen_;
  MethodAdapter transistor_;
  MethodAdapter health_;
  std::shared_ptr<grpc::ServerCredentials> credentials_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

std::unique_ptr<GrpcServer> start_grpc_server(Gateway& gateway) {
  return std::make_unique<RunningServer>(gateway, gateway.settings.grpc_listen.value_or(HostPort()));
}

}  // namespace ramen
