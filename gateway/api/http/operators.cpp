#include <algorithm>

#include "gateway/api/http/routes.hpp"
#include "protocol/answers.hpp"
#include "protocol/report_json.hpp"
#include "protocol/status_json.hpp"

namespace ramen::routes {
namespace {

Error unknown_device(const std::string& id) {
  return {Status::not_found, "unknown_device", "the user has no device with the id {}", excerpt(id)};
}

}  // namespace

void liveness(Exchange& exchange) {
  exchange.responder.send({200, status_answer("ok")});
}

void readiness(Exchange& exchange, const Health& health) {
  const auto error = health.error();
  exchange.responder.send(error ? Response::of(*error) : Response{200, status_answer("ready")});
}

void metrics(Exchange& exchange, const MetricsPage& page, Loop& loop) {
  page.render(loop, [responder = exchange.responder](std::string text) {
    responder.send({200, std::move(text), "text/plain; version=0.0.4; charset=utf-8"});
  });
}

void gateways(Exchange& exchange, Overview& overview, Loop& loop) {
  overview.read(loop, exchange.answer_with<ClusterStatus>(200, gateways_answer));
}

void busiest_topics(Exchange& exchange, Overview& overview, Loop& loop) {
  overview.read(loop, exchange.answer_with<ClusterStatus>(200, busiest_topics_answer));
}

void key_scopes(Exchange& exchange) {
  exchange.responder.send({200, scopes_answer(exchange.admission.principal.scopes)});
}

void devices(Exchange& exchange, Users& users) {
  users.report(exchange.named_user(), "", exchange.answer_with<UserReport>(200, devices_answer));
}

void device_messages(Exchange& exchange, Users& users) {
  const std::string id = lower_case(exchange.arguments.back());
  users.report(exchange.named_user(), id, [id, responder = exchange.responder](const Result<UserReport>& report) {
    if (!report) return responder.fail(report.error());
    const auto device = std::ranges::find(report->devices, id, &UserReport::Device::id);
    if (device == report->devices.end()) return responder.fail(unknown_device(id));
    responder.send({200, messages_answer(*device)});
  });
}

void forget_device(Exchange& exchange, Users& users) {
  const std::string& user = exchange.named_user();
  const std::string id = lower_case(exchange.arguments.back());
  users.forget(user, id, [id, responder = exchange.responder](const Result<bool>& found) {
    if (!found || !*found) return responder.fail(found ? unknown_device(id) : found.error());
    responder.send({200, deleted_answer()});
  });
}

}  // namespace ramen::routes
