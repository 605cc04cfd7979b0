#include "gateway/rpc/server.hpp"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/server_callback_handlers.h>
#include <grpcpp/impl/service_type.h>

#include <stdexcept>

#include "gateway/net/url.hpp"
#include "gateway/rpc/byte_buffer.hpp"
#include "gateway/rpc/connections.hpp"
#include "gateway/rpc/credentials.hpp"
#include "gateway/rpc/library_log.hpp"

namespace ramen {
namespace {

using Reactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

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
  const HostPort parts = HostPort::parse(peer.substr(peer.find(':') + 1)).value_or(HostPort());
  return {Address::parse(parts.host).value_or(Address()), parts.port};
}

/// One gRPC service. On the wire every kind of call is a stream each way, so one adapter serves all. It is registered
/// as generated code would do it, because reflection does not list a generic service.
class RawService final : public grpc::Service {
 public:
  void add(const char* path, std::function<Reactor*(grpc::CallbackServerContext*)> accept) {
    using namespace grpc::internal;
    AddMethod(new RpcServiceMethod(path, RpcMethod::BIDI_STREAMING, nullptr));
    MarkMethodRawCallback(count_++, new CallbackBidiHandler<grpc::ByteBuffer, grpc::ByteBuffer>(std::move(accept)));
  }

 private:
  int count_ = 0;
};

void set_limits(grpc::ServerBuilder& builder, const RpcServer::Options& options) {
  const auto set_time = [&builder](const char* name, Duration time) {
    builder.AddChannelArgument(
        name, static_cast<int>(std::min<Duration>(time, std::chrono::days(1)) / std::chrono::milliseconds(1)));
  };
  set_time(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, options.request_timeout);
  set_time(GRPC_ARG_MAX_CONNECTION_IDLE_MS, options.idle_timeout);
  set_time(GRPC_ARG_KEEPALIVE_TIME_MS, options.idle_timeout);
  set_time(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 2 * options.write_timeout);
  // Otherwise gRPC throws off a client that pings often, or between calls.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 1024);
  builder.AddChannelArgument(GRPC_ARG_MAX_METADATA_SIZE, static_cast<int>(options.metadata_bytes));
  // Probing would widen the window of a fast publisher, and with it the memory that it can take.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  // gRPC would inflate a frame to any size before it looked at the limit.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  builder.SetMaxReceiveMessageSize(static_cast<int>(options.frame_bytes));
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(options.buffered_bytes).SetMaxThreads(16));
}

}  // namespace

struct RpcServer::State {
  Reactor* accept(grpc::CallbackServerContext& context, std::size_t method, bool is_public) {
    const auto peer = peer_of(context);
    auto place = is_public ? connections->place_public_call(peer.first, peer.second) : nullptr;
    const bool has_no_place = is_public && !place;
    const auto rpc = std::make_shared<ServedRpc>(context, calls, [this, peer, place = std::move(place)] {
      return place ? place : connections->vouch_for(peer.first, peer.second);
    });
    rpc->self = rpc;
    if (has_no_place) {
      rpc->finish(
          RpcStatus::of(Error(Status::too_many, "too_many_calls", "too many calls with no credential are open")));
      return rpc.get();
    }
    IncomingCall call{method, rpc, peer.first, {}};
    for (const auto& [name, value] : context.client_metadata())
      call.metadata.emplace_back(std::string(name.begin(), name.end()), std::string(value.begin(), value.end()));
    handler(std::move(call));
    return rpc.get();
  }

  Handler handler;
  Quota calls;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor;
  std::optional<GrpcConnections> connections;
  std::map<std::string_view, RawService> services;
  std::shared_ptr<grpc::ServerCredentials> credentials;
  std::unique_ptr<grpc::Server> server;
};

RpcServer::RpcServer(Loop& loop, Sockets& sockets, const Options& options, const std::vector<Method>& methods,
                     Handler handler)
    : state_(std::make_unique<State>()) {
  State& state = *state_;
  state.handler = std::move(handler);
  for (std::size_t index = 0; index < methods.size(); ++index) {
    const Method method = methods[index];
    const std::string_view path = method.path;
    state.services[path.substr(0, path.rfind('/'))].add(method.path, [&state, index, method](auto* context) {
      return state.accept(*context, index, method.is_public);
    });
  }
  state.credentials = server_credentials(options.tls_cert, options.tls_key);
  capture_library_logs();
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  set_limits(builder, options);
  state.acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, state.credentials);
  state.connections.emplace(loop, options.listener, sockets, options.public_call_bytes, *state.acceptor);
  for (auto& [name, service] : state.services) builder.RegisterService(&service);
  state.server = builder.BuildAndStart();
  if (!state.server) throw std::runtime_error(fmt::format("cannot start gRPC ({})", options.listener.flag));
}

RpcServer::~RpcServer() = default;

std::uint16_t RpcServer::port() const {
  return state_->connections->port();
}

std::size_t RpcServer::open_calls() const {
  return state_->calls.used();
}

void RpcServer::stop_accepting() {
  state_->connections->stop();
}

void RpcServer::shut_down() {
  state_->server->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(200));
  state_->server.reset();
}

}  // namespace ramen
