#include "gateway/rpc/dialler.hpp"

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <thread>

#include "gateway/rpc/byte_buffer.hpp"

namespace ramen {
namespace {

std::shared_ptr<grpc::Channel> channel_to(std::string_view address, bool uses_tls) {
  grpc::ChannelArguments arguments;
  // A shared connection would bring gRPC's own backoff, which grows to two minutes.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetMaxReceiveMessageSize(static_cast<int>(256 * mib));
  return grpc::CreateCustomChannel("dns:///" + std::string(address),
                                   uses_tls ? grpc::SslCredentials({}) : grpc::InsecureChannelCredentials(), arguments);
}

class DialledRpc final : public Rpc, grpc::ClientBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer> {
 public:
  void start(std::string_view address, bool uses_tls, const char* method, const std::string& api_key) {
    if (!api_key.empty()) context_.AddMetadata("x-api-key", api_key);
    grpc::GenericStub(channel_to(address, uses_tls)).PrepareBidiStreamingCall(&context_, method, {}, this);
    AddHold();
    StartCall();
  }

 private:
  void start_read() override { StartRead(&input_); }
  void start_cancel() override { context_.TryCancel(); }

  void start_write(const std::string& frame, bool /*more_follows*/) override {
    output_ = buffer_of(frame);
    StartWrite(&output_);
  }

  void start_finish(const RpcStatus& /*status*/) override { RemoveHold(); }

  void OnReadDone(bool ok) override { on_read(ok ? std::optional(take_frame(input_)) : std::nullopt); }
  void OnWriteDone(bool ok) override { on_written(ok); }

  void OnDone(const grpc::Status& status) override {
    on_done(RpcStatus{static_cast<RpcStatus::Code>(status.error_code()), status.error_message()});
  }

  grpc::ClientContext context_;
  grpc::ByteBuffer input_;
  grpc::ByteBuffer output_;
};

}  // namespace

Dialler::~Dialler() {
  for (const auto& call : calls_) {
    while (!call->state().is_done) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

std::shared_ptr<Rpc> Dialler::dial(std::string_view address, bool uses_tls, const char* method,
                                   const std::string& api_key) {
  auto rpc = std::make_shared<DialledRpc>();
  rpc->start(address, uses_tls, method, api_key);
  // Only now, so that the new channel keeps gRPC's threads alive.
  std::erase_if(calls_, [](const auto& call) { return call->state().is_done; });
  calls_.push_back(rpc);
  return rpc;
}

}  // namespace ramen
