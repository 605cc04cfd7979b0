#include "gateway/store/shared/messenger.hpp"

#include "core/encoding.hpp"

namespace ramen::shared {
namespace {

using namespace std::chrono_literals;
using encoding::Is;

constexpr Duration answer_time = 2s;

/// A loop that has lost its connection to the store is back within this.
constexpr Duration return_time = 750ms;

void request_fields(auto& io, Is<Request> auto& request) {
  io(request.kind, request.key.user, request.key.name, request.device_id, request.lease, request.seq, request.epoch,
     request.topic, request.reason);
  if (request.kind == Request::Kind::report) io(request.query);
  if (request.kind != Request::Kind::change_topics) return;
  auto& change = request.change;
  auto& token = change.principal;
  io(change.key.user, change.key.name, change.kind, change.topic, change.grants, change.replay, token.topics);
  if (change.kind != TopicChange::Kind::renew) return;
  io(token.role, token.user, token.display_name, token.expires_at, token.key, token.token.user, token.token.id,
     token.token.issued_at, token.device, token.app, token.publish);
}

/// A question names who asks, and an answer does not. Number 0 wants no answer.
std::string question_letter(std::uint64_t number, const std::string& asker, const Request& request) {
  std::string letter;
  encoding::Writer write(letter);
  write(number, asker);
  request_fields(write, request);
  return letter;
}

std::string answer_letter(std::uint64_t number, const Result<Answer>& answer) {
  std::string letter;
  encoding::Writer write(letter);
  write(number, std::string_view(), static_cast<bool>(answer));
  if (!answer) {
    write(answer.error().status, answer.error().cause, answer.error().code, answer.error().message);
    return letter;
  }
  write(answer->has_device, answer->pending, answer->topics.own, answer->topics.granted, answer->report.devices.size());
  for (const auto& device : answer->report.devices) {
    DeviceState state;
    state.profile = device.profile;
    state.since.resize(state.profile.topics.list().size());
    write(device.id, encode_state(state), device.online, device.pending_count, device.pending, device.fates);
  }
  return letter;
}

Result<Answer> read_answer(encoding::Reader& read) {
  bool has_succeeded = false;
  read(has_succeeded);
  if (!has_succeeded) {
    Error error = internal_error();
    read(error.status, error.cause, error.code, error.message);
    return error;
  }
  Answer answer;
  read(answer.has_device, answer.pending, answer.topics.own, answer.topics.granted);
  answer.report.devices.resize(read.length());
  for (auto& device : answer.report.devices) {
    std::string_view state;
    read(device.id, state, device.online, device.pending_count, device.pending, device.fates);
    device.profile = decode_device(state).profile;
  }
  return answer;
}

std::string loop_of(const Request& request) {
  return request.lease.substr(0, StoredDevice::loop_bytes);
}

}  // namespace

void Messenger::ask(const Request& request, Done<Answer> done) {
  const std::string& own = context_.storage.loop_id();
  if (loop_of(request) == own)
    return context_.host.post([this, request, done = std::move(done)] { serve_(request, done); });
  const std::uint64_t number = ++last_number_;
  questions_.emplace(number, Question{loop_of(request), question_letter(number, own, request), std::move(done),
                                      context_.host.instant()});
  send(number);
}

void Messenger::tell(const Request& request) {
  context_.storage.send(loop_of(request), question_letter(0, context_.storage.loop_id(), request), [](const auto&) {});
}

void Messenger::send(std::uint64_t number) {
  const Question& question = questions_.at(number);
  context_.storage.send(question.loop, question.letter,
                        [this, number](const Result<bool>& was_heard) { on_sent(number, was_heard); });
}

void Messenger::on_sent(std::uint64_t number, const Result<bool>& was_heard) {
  const auto found = questions_.find(number);
  if (found == questions_.end()) return;
  if (!was_heard) return finish(number, was_heard.error());
  const Question& question = found->second;
  const Instant now = context_.host.instant();
  if (*was_heard) {
    absent_.erase(question.loop);
    return context_.after(answer_time, [this, number] { finish(number, Answer{false}); });
  }
  std::erase_if(absent_, [now](const auto& each) { return each.second + 10s < now; });
  if (!absent_.contains(question.loop) && now < question.asked_at + return_time)
    return context_.after(100ms, [this, number] { send(number); });
  absent_[question.loop] = now;
  finish(number, Answer{false});
}

void Messenger::finish(std::uint64_t number, Result<Answer> answer) {
  if (auto question = questions_.extract(number)) question.mapped().done(std::move(answer));
}

void Messenger::on_letter(std::string_view bytes) {
  encoding::Reader read(bytes);
  std::uint64_t number = 0;
  std::string asker;
  read(number, asker);
  if (asker.empty()) return finish(number, read_answer(read));
  Request request;
  request_fields(read, request);
  serve_(request, [this, number, asker](const Result<Answer>& answer) {
    if (number != 0) context_.storage.send(asker, answer_letter(number, answer), [](const auto&) {});
  });
}

}  // namespace ramen::shared
