#include "gateway/node/health.hpp"

namespace ramen {
namespace {

Error shutting_down() {
  return {Cause::shutting_down, "the gateway is shutting down"};
}

Error triggers_starting() {
  return {Cause::starting, "the triggers are starting"};
}

}  // namespace

std::optional<Error> Health::error() const {
  if (is_draining_) return shutting_down();
  if (auto error = store_.health_error()) return error;
  if (!have_services_started_) return triggers_starting();
  return keys_.health_error();
}

void Health::check_accepting() const {
  if (is_draining_) throw shutting_down();
  if (!have_services_started_) throw store_.health_error().value_or(triggers_starting());
}

}  // namespace ramen
