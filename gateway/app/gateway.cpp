#include "gateway/app/gateway.hpp"

#include <malloc.h>

#include <future>
#include <stdexcept>

#include "gateway/app/machine.hpp"
#include "gateway/app/sizing.hpp"
#include "gateway/config/redis_url.hpp"
#include "gateway/config/types_file.hpp"
#include "gateway/services/triggers/rule_file.hpp"
#include "gateway/store/embedded/embedded_backend.hpp"
#include "gateway/store/redis/redis_backend.hpp"

namespace ramen {

using std::chrono::milliseconds;

Gateway::Gateway(const Settings& settings)
    : settings_(settings),
      revocations_(settings.limits.revocations),
      access_(settings, revocations_),
      budget_(settings.buffered_bytes, settings.connections, settings.user_connections),
      throttles_(settings),
      gate_(settings, access_, budget_),
      first_rules_(read_rules(settings)),
      tls_(settings.tls_cert.empty() ? std::nullopt
                                     : std::optional<TlsServer>(std::in_place, settings.tls_cert, settings.tls_key)),
      sockets_{settings.connections + surplus_connections(settings.connections)},
      loops_(settings.threads),
      listener_(loops_.front(), listener_options(settings.listen, "--listen"), sockets_, http_sockets_,
                [this](Socket socket) { accept(std::move(socket)); }) {
  load_types();
  // Only now, so that a gateway which cannot start leaves no file behind.
  store_backend_ = (is_redis_url(settings.store) ? open_redis_backend : open_embedded_backend)(settings, revocations_);
  build_layers();
  // Loading a large store leaves much freed memory behind.
  ::malloc_trim(0);
  try {
    if (settings.grpc_listen)
      grpc_ =
          start_grpc_api(listener_options(*settings.grpc_listen, "--grpc-listen"), sockets_, gate_, *group_, nodes_);
    services_.emplace(*group_, nodes_, *health_, std::move(first_rules_), grpc_port());
  } catch (const std::runtime_error&) {
    // The store is open, and would take anything but a clean stop for a crash.
    start_loops();
    stop();
    throw;
  }
}

/// The key fetcher posts to the loops.
Gateway::~Gateway() {
  access_.key_ring().stop();
}

Listener::Options Gateway::listener_options(const HostPort& address, std::string_view flag) const {
  return {address, flag, std::chrono::duration_cast<milliseconds>(2 * settings_.write_timeout)};
}

void Gateway::load_types() const {
  settings_.types.set(std::make_shared<const MessageTypes>(read_types(settings_.types_file, settings_.limits)));
}

void Gateway::build_layers() {
  health_.emplace(*store_backend_, access_.key_ring());
  group_.emplace(NodeGroup{settings_, *store_backend_, *health_, access_, revocations_, budget_, throttles_});
  metrics_.emplace(group_->counts, *health_, loops_.front(), [this](Exposition& out) { add_metrics(out); });
  for (std::size_t index = 0; index < loops_.size(); ++index) nodes_.emplace_back(*group_, index, loops_[index]);
  overview_.emplace(loops_.front(), nodes_.front().store->status_board(), HostPort{host_name(), port()}.text(),
                    Overview::Sources{group_->counts, *health_, budget_, [this](auto& list) { add_problems(list); }});
  for (std::size_t index = 0; index < loops_.size(); ++index) {
    fronts_.emplace_back(nodes_[index], *group_, gate_, stream_hosts_, *metrics_, *overview_);
    tickers_.emplace_back(loops_[index]).repeat(tick_interval, [this, index] { tick(index); });
  }
  revocations_.on_check([this](std::optional<Time> started_at) {
    group_->sessions.post_to_all(
        [started_at](SessionContext& sessions) { sessions.on_revocations_checked(started_at); });
  });
  revocations_.on_change([this](const std::vector<std::uint64_t>& users) {
    group_->sessions.post_to_all([shared = std::make_shared<const std::vector<std::uint64_t>>(users)](
                                     SessionContext& sessions) { sessions.on_revoked(*shared); });
  });
}

void Gateway::start_loops() {
  for (Loop& loop : loops_) threads_.emplace_back(&Loop::run, &loop);
}

/// A store that is only away does not stop the start: it may be starting too.
void Gateway::start() {
  access_.key_ring().start();
  start_loops();
  const Instant deadline = instant_now() + std::chrono::seconds(5);
  auto error = health_->error();
  for (; error && error->cause == Cause::starting && instant_now() < deadline; error = health_->error())
    std::this_thread::sleep_for(milliseconds(10));
  if (!error || error->cause != Cause::store_unusable) return;
  stop();
  throw std::runtime_error(error->message);
}

void Gateway::tick(std::size_t loop) {
  Node& node = nodes_[loop];
  fronts_[loop].tick();
  node.chat.history().resume();
  node.rooms.tick();
  node.read_turns.tick();
  node.presence.tick();
  node.store->tick();
  if (auto expired = node.store->take_expired(); !expired.empty()) {
    loops_.front().dispatch([this, expired = std::move(expired)] {
      if (services_) services_->on_expired(expired);
    });
  }
  if (grpc_) grpc_->tick(loop);
  if (loop == 0 && services_) services_->tick();
  if (loop == 0) overview_->tick();
}

void Gateway::accept(Socket socket) {
  if (tls_) socket.tls = tls_->accept(socket.fd.get());
  const std::size_t loop = next_loop_++ % loops_.size();
  loops_[loop].dispatch([&front = fronts_[loop], moved = std::make_shared<Socket>(std::move(socket))] {
    front.serve(std::move(*moved));
  });
}

void Gateway::add_metrics(Exposition& out) const {
  out.single("ramen_reload_failed", Exposition::Type::Gauge, "Whether the last SIGHUP left some file unread.",
             reload_failed_ ? 1 : 0);
  out.single("ramen_revocations", Exposition::Type::Gauge, "What counts against --max-revocations.",
             revocations_.size());
  if (services_) services_->add_metrics(out);
}

void Gateway::add_problems(Overview::Problems& problems) const {
  if (reload_failed_) problems.push_back({"reload_failed", "the last SIGHUP left a file unread; the log says which"});
  if (services_) services_->add_problems(problems);
}

/// Each file stands alone: one that is bad keeps its old content, and holds up no other.
void Gateway::reload() {
  bool has_failed = false;
  const auto attempt = [&has_failed](std::string_view what_stays, const std::function<void()>& read) {
    try {
      read();
      return true;
    } catch (const std::exception& error) {
      log::error("{}; {}", error.what(), what_stays);
      has_failed = true;
      return false;
    }
  };
  if (!settings_.key_files.empty()) {
    for (const auto& read : settings_.key_files) attempt("the file's old keys stay", read);
    attempt("the old API keys stay", [this] { access_.reload(); });
    if (!has_failed) log::info("reloaded the keys");
  }
  if (tls_ && attempt("the old certificate stays", [this] { tls_->reload(); }))
    log::info("reloaded the TLS certificate");
  if (!settings_.triggers.empty()) {
    attempt("the old triggers stay", [this] {
      Rules rules = read_rules(settings_);
      on_loop(0, [&] { services_->reload(std::move(rules)); });
    });
  }
  if (!settings_.types_file.empty() && attempt("the old types stay", [this] { load_types(); }))
    log::info("reloaded the types");
  if (settings_.key_files.empty() && !tls_ && settings_.triggers.empty() && settings_.types_file.empty())
    log::info("there is no file to reload");
  reload_failed_ = has_failed;
}

/// The listener stays open meanwhile: an EventSource that comes is told when to retry, and acks are still taken.
void Gateway::drain() {
  health_->start_draining();
  std::this_thread::sleep_for(settings_.drain_delay);
  const Instant deadline = instant_now() + std::chrono::seconds(4);
  do {
    on_every_loop([this](std::size_t loop) {
      fronts_[loop].drain();
      if (grpc_) grpc_->drain(loop);
    });
    std::this_thread::sleep_for(milliseconds(20));
  } while (http_sockets_.used() + (grpc_ ? grpc_->open_calls() : 0) > 0 && instant_now() < deadline);
}

void Gateway::stop() {
  on_every_loop([this](std::size_t loop) {
    fronts_[loop].close_all();
    if (loop == 0) services_.reset();
    if (loop == 0) overview_->leave();
  });
  if (grpc_) {
    on_loop(0, [this] { grpc_->stop_accepting(); });
    grpc_->shut_down();
  }
  on_every_loop([this](std::size_t loop) { nodes_[loop].store->stop([&stopped = loops_[loop]] { stopped.stop(); }); });
  threads_.clear();
  // The requests that wait for a check must go with their loops.
  revocations_.finish_check(std::nullopt);
  if (!store_backend_->close())
    log::warn("the store could not record a clean stop, so the next start will renumber messages");
}

void Gateway::on_loop(std::size_t loop, std::function<void()> work) {
  const auto task = std::make_shared<std::packaged_task<void()>>(std::move(work));
  auto done = task->get_future();
  loops_[loop].post([task] { (*task)(); });
  done.get();
}

void Gateway::on_every_loop(const std::function<void(std::size_t)>& work) {
  for (std::size_t loop = 0; loop < loops_.size(); ++loop) log::contain([&] { on_loop(loop, [&] { work(loop); }); });
}

}  // namespace ramen
