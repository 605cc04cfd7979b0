#include "gateway/app/gateway.hpp"

#include "core/shard.hpp"
#include "gateway/app/sizing.hpp"
#include "gateway/app/worker.hpp"

namespace ramen {
namespace {

Error shutting_down() {
  return {Cause::shutting_down, "the gateway is shutting down"};
}

Error triggers_starting() {
  return {Cause::starting, "the triggers are starting"};
}

}  // namespace

Gateway::Gateway(Settings given)
    : settings(std::move(given)),
      origins(settings),
      access(settings),
      connect_throttle("connect", settings.connect_rate, usual_connect_rates, settings.open_mode()),
      chat_throttle("chat", settings.chat_rate, usual_chat_rates, settings.open_mode()),
      frame_throttle("frame", settings.frame_rate, usual_frame_rates, settings.open_mode()),
      budget(settings.buffered_bytes, settings.connections, settings.user_connections),
      sockets{settings.connections + surplus_connections(settings.connections)} {
  for (const auto& range : settings.trusted_proxies) trusted_proxies.push_back(*Network::parse(range));
  for (std::size_t i = 0; i < settings.threads; ++i) workers.push_back(std::make_unique<Worker>(*this, i));
}

Gateway::~Gateway() {
  access.key_ring().stop();
}

Worker& Gateway::worker_of(std::string_view name) const {
  return *workers[shard_of(name, workers.size())];
}

Principal Gateway::identify(const Request& request) const {
  origins.check(request, false);
  return access.authenticate(
      {request.header("authorization"), request.header("x-api-key"), request.parameter("token")});
}

std::optional<Error> Gateway::health_error() const {
  if (draining) return shutting_down();
  if (auto health_error = store_backend->health_error()) return health_error;
  if (!services_started) return triggers_starting();
  return access.key_ring().health_error();
}

void Gateway::check_accepting() const {
  if (draining) throw shutting_down();
  if (!services_started) throw store_backend->health_error().value_or(triggers_starting());
}

Listener::Options Gateway::listener_options(const HostPort& address, std::string_view flag) const {
  return {address, flag, std::chrono::duration_cast<std::chrono::milliseconds>(2 * settings.write_timeout)};
}

}  // namespace ramen
