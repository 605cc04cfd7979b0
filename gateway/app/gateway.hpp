#pragma once

#include "core/triggers/rule_index.hpp"
#include "gateway/api/grpc/grpc_api.hpp"
#include "gateway/app/http_front.hpp"
#include "gateway/app/services.hpp"

namespace ramen {

/// The running gateway: it builds every layer, wires them together, and has a thread for each loop. Its functions are
/// for the main thread.
class Gateway {
 public:
  /// Binds the ports and opens the store. `settings` must outlive it. Throws `std::runtime_error`.
  explicit Gateway(const Settings& settings);
  ~Gateway();

  /// Runs the loops, and waits a little for the store. Throws `std::runtime_error` if that can never work.
  void start();

  std::uint16_t port() const { return listener_.port(); }
  std::uint16_t grpc_port() const { return grpc_ ? grpc_->port() : 0; }

  /// Reads the keys, the certificate, the triggers and the types again.
  void reload();

  /// Asks the clients to leave, and waits a little for that.
  void drain();

  /// Closes what is left, stops the loops and closes the store.
  void stop();

 private:
  Listener::Options listener_options(const HostPort& address, std::string_view flag) const;
  void load_types() const;
  void build_layers();
  void start_loops();
  void tick(std::size_t loop);
  void accept(Socket socket);
  void add_metrics(Exposition& out) const;
  void add_problems(Overview::Problems& problems) const;

  /// Waits until it is done, and throws what it threw.
  void on_loop(std::size_t loop, std::function<void()> work);
  void on_every_loop(const std::function<void(std::size_t)>& work);

  // Members are destroyed from the last to the first. A loop's pending tasks hold parts of the budget and the store.
  const Settings& settings_;
  Revocations revocations_;
  Access access_;
  Budget budget_;
  Throttles throttles_;
  Gate gate_;
  Rules first_rules_;
  std::optional<TlsServer> tls_;
  Sockets sockets_;
  Quota http_sockets_{&sockets_.open};
  std::unique_ptr<StoreBackend> store_backend_;
  std::deque<Loop> loops_;
  Listener listener_;
  std::optional<Health> health_;
  std::optional<NodeGroup> group_;
  std::deque<Node> nodes_;
  std::optional<MetricsPage> metrics_;
  std::optional<Overview> overview_;
  PerLoop<StreamHost> stream_hosts_;
  std::deque<HttpFront> fronts_;
  std::unique_ptr<GrpcApi> grpc_;
  std::optional<Services> services_;  ///< Once the loops run, only the first may touch it.
  std::deque<Timer> tickers_;
  std::atomic<bool> reload_failed_ = false;
  std::size_t next_loop_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace ramen
