#include "gateway/rpc/connections.hpp"

#include <fcntl.h>

#include "core/limits.hpp"

namespace ramen {

/// gRPC has a second descriptor for the socket. It tells no one when it closes that, but shuts the socket down first.
class GrpcConnections::Connection final : Watch::Watcher {
 public:
  Connection(GrpcConnections& owner, Socket accepted)
      : key(accepted.peer.bytes, accepted.peer_port),
        socket(std::move(accepted)),
        owner_(owner),
        watch_(std::in_place, owner.loop_, socket.fd.get(), static_cast<Watcher&>(*this)) {
    watch_->wait_failed();
  }

  /// Another thread may hold the connection a little longer, and the watch belongs to the loop.
  void close() {
    watch_.reset();
    const Socket closed = std::move(socket);
  }

  const Key key;
  Socket socket;
  std::size_t calls = 0;
  std::size_t public_calls = 0;

 private:
  void on_readable() override {}

  void on_failed() override {
    // Urgent data wakes the watch too, and must not leave a live connection uncounted.
    socket.shut_down();
    owner_.remove(*this);
  }

  GrpcConnections& owner_;
  std::optional<Watch> watch_;
};

GrpcConnections::GrpcConnections(Loop& loop, const Listener::Options& options, Sockets& sockets,
                                 std::size_t public_call_bytes,
                                 grpc::experimental::ExternalConnectionAcceptor& acceptor)
    : loop_(loop),
      sockets_(sockets),
      public_call_bytes_(public_call_bytes),
      acceptor_(acceptor),
      listener_(std::in_place, loop, options, sockets, sockets.open,
                [this](Socket socket) { accept(std::move(socket)); }),
      port_(listener_->port()) {}

GrpcConnections::~GrpcConnections() = default;

void GrpcConnections::stop() {
  listener_.reset();
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, connection] : std::exchange(by_peer_, {})) connection->close();
}

void GrpcConnections::accept(Socket socket) {
  // HTTP/2's own window bounds what is on its way.
  socket.lift_unsent_limit();
  grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters parameters;
  parameters.fd = ::fcntl(socket.fd.get(), F_DUPFD_CLOEXEC, 0);
  if (parameters.fd < 0) return;
  const auto connection = std::make_shared<Connection>(*this, std::move(socket));
  {
    const std::scoped_lock lock(mutex_);
    by_peer_.emplace(connection->key, connection);
  }
  acceptor_.HandleNewConnection(&parameters);
}

void GrpcConnections::remove(const Connection& connection) {
  const std::scoped_lock lock(mutex_);
  auto entry = by_peer_.lower_bound(connection.key);
  while (entry->second.get() != &connection) ++entry;
  entry->second->close();
  by_peer_.erase(entry);
}

std::shared_ptr<GrpcConnections::Connection> GrpcConnections::find(const Address& peer, std::uint16_t peer_port) const {
  const auto [first, last] = by_peer_.equal_range({peer.bytes, peer_port});
  return first == last ? nullptr : std::prev(last)->second;
}

std::shared_ptr<void> GrpcConnections::place_public_call(const Address& peer, std::uint16_t peer_port) {
  constexpr std::size_t call_bytes = 24 * kib;
  const std::size_t most_shared = public_call_bytes_ / call_bytes;
  const std::scoped_lock lock(mutex_);
  const auto connection = find(peer, peer_port);
  if (!connection || (connection->public_calls > 0 && shared_public_calls_ >= most_shared)) return nullptr;
  if (connection->public_calls++ > 0) ++shared_public_calls_;
  return {connection.get(), [this, connection](void*) {
            const std::scoped_lock locked(mutex_);
            if (--connection->public_calls > 0) --shared_public_calls_;
          }};
}

std::shared_ptr<void> GrpcConnections::vouch_for(const Address& peer, std::uint16_t peer_port) {
  const std::scoped_lock lock(mutex_);
  const auto connection = find(peer, peer_port);
  if (!connection) return nullptr;
  ++connection->calls;
  connection->socket.stranger.reset();
  return {connection.get(), [this, connection](void*) {
            const std::scoped_lock locked(mutex_);
            Socket& socket = connection->socket;
            if (--connection->calls == 0 && socket.fd)
              socket.stranger = std::make_unique<Strangers::Ticket>(sockets_.strangers, socket.fd.get());
          }};
}

}  // namespace ramen
