#include <algorithm>

#include "gateway/routes/call.hpp"
#include "protocol/answers.hpp"
#include "protocol/report_json.hpp"

namespace ramen::routes {
namespace {

const std::string& named_user(const Call& call) {
  check_name("user", call.arguments.front(), call.limits());
  return call.arguments.front();
}

Error unknown_device(const std::string& id) {
  return {Status::not_found, "unknown_device", "the user has no device with the id {}", excerpt(id)};
}

void ask_report(Call& call, const std::string& id, Done<UserReport> done) {
  const std::string& user = named_user(call);
  call.worker.ask<UserReport>(
      user, [user, id](Worker& owner, auto reported) { owner.store->report(user, id, std::move(reported)); },
      std::move(done));
}

}  // namespace

void health(Call& call) {
  call.responder.send({200, status_answer("ok")});
}

void readiness(Call& call) {
  const auto health_error = call.worker.gateway.health_error();
  call.responder.send(health_error ? Response::of(*health_error) : Response{200, status_answer("ready")});
}

void devices(Call& call) {
  ask_report(call, "", call.answer_with<UserReport>(200, devices_answer));
}

void device_messages(Call& call) {
  const std::string id = lower_case(call.arguments.back());
  ask_report(call, id, [id, responder = call.responder](const Result<UserReport>& report) {
    if (!report) return responder.fail(report.error());
    const auto device = std::ranges::find(report->devices, id, &UserReport::Device::id);
    if (device == report->devices.end()) return responder.fail(unknown_device(id));
    responder.send({200, messages_answer(*device)});
  });
}

void forget_device(Call& call) {
  const std::string& user = named_user(call);
  const std::string id = lower_case(call.arguments.back());
  call.worker.ask<bool>(
      user, [user, id](Worker& owner, auto done) { owner.store->forget(user, id, std::move(done)); },
      [id, responder = call.responder](const Result<bool>& found) {
        if (!found || !*found) return responder.fail(found ? unknown_device(id) : found.error());
        responder.send({200, deleted_answer()});
      });
}

}  // namespace ramen::routes
