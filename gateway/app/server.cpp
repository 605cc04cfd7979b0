#include "gateway/app/server.hpp"

#include <malloc.h>

#include <csignal>
#include <future>
#include <stdexcept>
#include <thread>

#include "gateway/app/banner.hpp"
#include "gateway/app/services.hpp"
#include "gateway/app/sizing.hpp"
#include "gateway/app/worker.hpp"
#include "gateway/base/log.hpp"
#include "gateway/config/redis_url.hpp"
#include "gateway/grpc/grpc.hpp"
#include "gateway/http/http_connection.hpp"
#include "gateway/net/listener.hpp"
#include "gateway/store/embedded/embedded_backend.hpp"
#include "gateway/store/redis/redis_backend.hpp"
#include "gateway/triggers/rule_file.hpp"

namespace ramen {
namespace {

using std::chrono::milliseconds;

/// The main thread: it starts the loops, waits for signals, and stops them.
class Server {
 public:
  explicit Server(Settings settings) : gateway_(fit_to_machine(std::move(settings))), settings_(gateway_.settings) {
    Rules rules = read_rules(settings_);
    if (!settings_.tls_cert.empty()) tls_.emplace(settings_.tls_cert, settings_.tls_key);
    listener_.emplace(first().loop, gateway_.listener_options(settings_.listen, "--listen"), gateway_.sockets,
                      gateway_.http_sockets, [this](Socket socket) { accept(std::move(socket)); });
    gateway_.store_backend = (is_redis_url(settings_.store) ? open_redis_backend : open_embedded_backend)(settings_);
    for (const auto& worker : gateway_.workers)
      worker->store = gateway_.store_backend->attach(worker->index, worker->loop, worker->rooms);
    // Loading a large store leaves much freed memory behind.
    ::malloc_trim(0);
    try {
      if (settings_.grpc_listen) grpc_ = start_grpc_server(gateway_);
      services_.emplace(first(), std::move(rules), grpc_port());
    } catch (const std::runtime_error&) {
      start_loops();
      stop();
      throw;
    }
  }

  int run(const sigset_t& signals) {
    gateway_.access.key_ring().start();
    start_loops();
    if (const auto health_error = await_store(); health_error && health_error->cause == Cause::store_unusable) {
      stop();
      throw std::runtime_error(health_error->message);
    }
    print_banner(settings_, listener_->port(), grpc_port());
    log::info("serving with {} threads and {} MiB of memory: {}", settings_.threads, settings_.memory / mib,
              describe_sizing(settings_));
    if (settings_.open_mode()) log::info("open mode: no key is set, so names are taken on trust");

    for (int signal = 0; ::sigwait(&signals, &signal) == 0 && signal == SIGHUP;) reload();
    drain();
    stop();
    log::info("stopped");
    return 0;
  }

 private:
  Worker& first() const { return *gateway_.workers.front(); }
  std::uint16_t grpc_port() const { return grpc_ ? grpc_->port() : 0; }

  void start_loops() {
    for (const auto& worker : gateway_.workers) threads_.emplace_back(&Server::work, this, std::ref(*worker));
  }

  /// A store that is only away does not stop the start: it may be starting too.
  std::optional<Error> await_store() const {
    const Instant deadline = instant_now() + std::chrono::seconds(5);
    for (;; std::this_thread::sleep_for(milliseconds(10))) {
      auto health_error = gateway_.health_error();
      if (!health_error || health_error->cause != Cause::starting || instant_now() >= deadline) return health_error;
    }
  }

  void stop() {
    on_every_loop([this](Worker& worker) {
      worker.ticker.repeat(tick_interval, [&worker] { worker.store->tick(); });
      worker.connections.close_all();
      if (worker.index == 0) services_.reset();
    });
    if (grpc_) on_loop(first(), [this] { grpc_->stop_accepting(); });
    grpc_.reset();
    on_every_loop([](Worker& worker) { worker.store->stop([&worker] { worker.loop.stop(); }); });
    threads_.clear();
    if (!gateway_.store_backend->close()) {
      log::warn("the store could not record a clean stop, so the next start will renumber messages");
    }
  }

  void work(Worker& worker) {
    worker.ticker.repeat(tick_interval, [this, &worker] {
      const auto keys = gateway_.access.generation();
      if (std::exchange(worker.key_generation, keys) != keys) worker.connections.on_keys_changed();
      worker.connections.tick();
      worker.history.resume();
      worker.store->tick();
      if (auto expired = worker.store->take_expired(); !expired.empty()) {
        worker.run_on(first(), [this, expired = std::move(expired)] {
          if (services_) services_->on_expired(expired);
        });
      }
      if (grpc_) grpc_->tick(worker);
      if (worker.index == 0 && services_) services_->tick();
    });
    worker.loop.run();
  }

  void accept(Socket socket) {
    if (tls_) socket.tls = tls_->accept(socket.fd.get());
    Worker& worker = *gateway_.workers[next_worker_++ % gateway_.workers.size()];
    first().run_on(worker, [&worker, moved = std::make_shared<Socket>(std::move(socket))] {
      worker.connections.make<HttpConnection>(worker, std::move(*moved)).start();
    });
  }

  /// Each file stands alone: one that is bad keeps its old content, and holds up no other.
  void reload() {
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
      attempt("the old API keys stay", [this] { gateway_.access.reload(); });
      if (!has_failed) log::info("reloaded the keys");
    }
    if (tls_ && attempt("the old certificate stays", [this] { tls_->reload(); }))
      log::info("reloaded the TLS certificate");
    if (!settings_.triggers.empty()) attempt("the old triggers stay", [this] { reload_rules(); });
    if (settings_.key_files.empty() && !tls_ && settings_.triggers.empty()) log::info("there is no file to reload");
    gateway_.reload_failed = has_failed;
  }

  void reload_rules() {
    Rules rules = read_rules(settings_);
    on_loop(first(), [&] { gateway_.services->set_rules(std::move(rules)); });
  }

  /// The listener stays open meanwhile: an EventSource that comes is told when to retry, and acks are still taken.
  void drain() {
    log::info("shutting down");
    gateway_.draining = true;
    std::this_thread::sleep_for(settings_.drain_delay);
    const Instant deadline = instant_now() + std::chrono::seconds(4);
    do {
      on_every_loop([this](Worker& worker) {
        worker.connections.drain();
        if (grpc_) grpc_->drain(worker);
      });
      std::this_thread::sleep_for(milliseconds(20));
    } while (gateway_.http_sockets.used() + gateway_.grpc_calls.used() > 0 && instant_now() < deadline);
  }

  /// Waits until it is done, and throws what it threw.
  static void on_loop(Worker& worker, std::function<void()> work) {
    const auto task = std::make_shared<std::packaged_task<void()>>(std::move(work));
    auto done = task->get_future();
    worker.loop.post([task] { (*task)(); });
    done.get();
  }

  void on_every_loop(const std::function<void(Worker&)>& task) {
    for (const auto& worker : gateway_.workers) log::contain([&] { on_loop(*worker, [&] { task(*worker); }); });
  }

  Gateway gateway_;
  const Settings& settings_;
  std::optional<TlsServer> tls_;
  std::optional<Listener> listener_;
  std::unique_ptr<GrpcServer> grpc_;
  std::optional<Services> services_;
  std::size_t next_worker_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace

int serve(Settings settings) {
  log::configure(settings.log_level, settings.log_json);
  // Both then show as errors from the write.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Blocked before any thread starts, so that only `sigwait` gets them.
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) ::sigaddset(&signals, signal);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return Server(std::move(settings)).run(signals);
}

void check_files(const Settings& settings) {
  const Access access(settings);
  read_rules(settings);
  if (!settings.tls_cert.empty()) const TlsServer checked(settings.tls_cert, settings.tls_key);
}

}  // namespace ramen
