#include <csignal>
#include <deque>
#include <iostream>
#include <stdexcept>
#include <thread>
#include <unordered_set>

#include "gateway/app/commands/commands.hpp"
#include "gateway/base/backoff.hpp"
#include "gateway/base/clock.hpp"
#include "gateway/net/url.hpp"
#include "protocol/json_writer.hpp"
#include "protocol/sse_reader.hpp"

namespace ramen::cli {
namespace {

using namespace std::chrono_literals;

volatile std::sig_atomic_t interrupted = 0;

/// Empty if the event holds no JSON object. It must not throw, since it is called from within libcurl.
OrderedJson object_in(const sse::Event& event) {
  auto json = OrderedJson::parse(event.data, nullptr, false);
  return json.is_object() ? std::move(json) : OrderedJson::object();
}

/// A device that prints each message as a line, and acknowledges it only once it is printed.
class Tail {
 public:
  Tail(const Remote& remote, const TailArguments& arguments) : remote_(remote), arguments_(arguments) {
    add_parameter(identity_, "user", arguments.user);
    add_parameter(identity_, "device", arguments.device);
    add_parameter(identity_, "app", arguments.app);
  }

  void run() {
    while (!is_done()) {
      const HttpAnswer answer = listen();
      if (is_done()) break;
      if (answer.status >= 300 && !answer.is_retryable()) {
        throw std::runtime_error(remote_.problem_of(answer));
      }
      if (answer.status != 200 && failures_ == 0)
        std::cerr << "ramen-gateway: " << remote_.problem_of(answer) << "; trying again\n";
      const Instant until = instant_now() + backoff(++failures_);
      while (instant_now() < until && !is_done()) std::this_thread::sleep_for(20ms);
    }
    if (!ending_.empty()) throw std::runtime_error("the gateway ended the stream: " + ending_);
    acknowledge();
  }

 private:
  static void add_parameter(std::string& query, std::string_view name, const std::string& value) {
    if (!value.empty()) query.append("&").append(name).append("=").append(percent_encode(value));
  }

  bool is_done() const {
    return interrupted != 0 || !std::cout || !ending_.empty() || (arguments_.count > 0 && printed_ == arguments_.count);
  }

  std::string cursor() const { return fmt::format("seq={}&epoch={}{}", handled_, percent_encode(epoch_), identity_); }

  HttpAnswer listen() {
    std::string target = "/ramen/receive?" + cursor();
    for (const auto& topic : arguments_.topics) add_parameter(target, "topic", topic);
    sse::Reader reader;
    Instant heard_at = instant_now();
    HttpCall call = remote_.call(target);
    call.timeout = {};
    call.on_data = [&](std::string_view bytes) {
      for (const auto& event : reader.feed(bytes)) {
        if (!is_done()) handle(event);
      }
      heard_at = instant_now();
      return !is_done();
    };
    call.on_wait = [&] {
      const bool silent = instant_now() - heard_at > 7s;
      if (instant_now() >= next_ack_ || handled_ - acknowledged_ >= 256) acknowledge();
      return !is_done() && !silent;
    };
    return call_and_wait(call);
  }

  void handle(const sse::Event& event) {
    if (event.name == "bye") {
      if (object_in(event)["reconnect"] == OrderedJson(false)) ending_ = event.data;
      return;
    }
    if (event.name == "hello") {
      if (const OrderedJson epoch = object_in(event)["epoch"]; epoch.is_string()) epoch_ = epoch.get<std::string>();
      return;
    }
    failures_ = 0;
    if (event.name == "gap" || event.name == "withdrawn" || event.name == "topics") {
      OrderedJson line{{"event", event.name}};
      line.update(object_in(event));
      std::cout << json_text(line) << '\n' << std::flush;
    } else if (is_new(event.data)) {
      std::cout << event.data << '\n' << std::flush;
      ++printed_;
    }
    if (std::cout) handled_ = parse_unsigned(event.id).value_or(handled_);
  }

  /// A message begins with its id.
  bool is_new(const std::string& message) {
    constexpr std::size_t remembered = 65536;
    const auto [id, added] = seen_.insert(message.substr(0, message.find(',')));
    if (added) seen_in_order_.push_back(*id);
    if (seen_in_order_.size() > remembered) {
      seen_.erase(seen_in_order_.front());
      seen_in_order_.pop_front();
    }
    return added;
  }

  /// A failure needs no handling: the next connection acknowledges too.
  void acknowledge() {
    if (handled_ == acknowledged_) return;
    HttpCall call = remote_.call("/ramen/ack?" + cursor());
    call.timeout = 3s;
    call_and_wait(call);
    acknowledged_ = handled_;
    next_ack_ = instant_now() + 1s;
  }

  const Remote& remote_;
  const TailArguments& arguments_;
  std::string identity_;
  std::string epoch_;
  std::uint64_t handled_ = 0;
  std::uint64_t acknowledged_ = 0;
  Instant next_ack_;
  std::size_t printed_ = 0;
  unsigned failures_ = 0;
  std::string ending_;
  std::unordered_set<std::string> seen_;
  std::deque<std::string> seen_in_order_;
};

}  // namespace

void tail(const Remote& remote, const TailArguments& arguments) {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { interrupted = 1; });
  std::signal(SIGPIPE, SIG_IGN);
  Tail(remote, arguments).run();
}

}  // namespace ramen::cli
