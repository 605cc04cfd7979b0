#include "tests/bench/load/connection.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "tests/bench/load/failure.hpp"
#include "tests/bench/load/socket.hpp"

namespace ramen::load {
namespace {

constexpr std::size_t read_buffer_bytes = std::size_t{256} * 1024;

/// Once half of one address's ports are in use, Linux takes long to find a free one.
constexpr std::uint32_t source_addresses = 8;

}  // namespace

Poller::Poller(std::vector<std::uint16_t> ports, bool tls)
    : ports_(std::move(ports)), epoll_(checked(::epoll_create1(0), "epoll_create1")), buffer_(read_buffer_bytes) {
  if (tls) tls_.emplace();
}

Poller::~Poller() {
  ::close(epoll_);
}

void Poller::poll(std::chrono::milliseconds timeout) {
  std::array<epoll_event, 256> events;
  const int ready = ::epoll_wait(epoll_, events.data(), events.size(), static_cast<int>(timeout.count()));
  if (ready < 0 && errno == EINTR) return;
  for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(checked(ready, "epoll_wait")))) {
    auto& connection = *static_cast<Connection*>(event.data.ptr);
    if (event.events != EPOLLOUT) connection.read(buffer_);
    if (!connection.unsent_.empty()) connection.flush();  // The read may have finished a TLS handshake.
  }
}

Connection::Connection(Poller& poller)
    : epoll_(poller.epoll_), socket_(checked(::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket")) {
  set_option(socket_, IPPROTO_TCP, TCP_NODELAY, 1);
  // Close with a reset, so that one run leaves the next no sockets in TIME_WAIT.
  set_option(socket_, SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
  set_option(socket_, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);

  const std::uint32_t nth = poller.opened_++;
  const sockaddr_in source = loopback_address(0, nth % source_addresses);
  checked(::bind(socket_, reinterpret_cast<const sockaddr*>(&source), sizeof source), "bind");
  const sockaddr_in server = loopback_address(poller.ports_[nth % poller.ports_.size()]);
  const int result = ::connect(socket_, reinterpret_cast<const sockaddr*>(&server), sizeof server);
  if (errno != EINPROGRESS) checked(result, "connect");

  if (poller.tls_) tls_.emplace(*poller.tls_, socket_);
  watch(EPOLL_CTL_ADD, false);
}

Connection::~Connection() {
  ::close(socket_);
}

void Connection::send(std::string_view bytes) {
  unsent_ += bytes;
  flush();
}

void Connection::flush() {
  unsent_.erase(0, write_some(unsent_));
  const bool blocked = !unsent_.empty() && !(tls_ && tls_->wants_input());
  if (blocked != watches_writable_) watch(EPOLL_CTL_MOD, blocked);
}

void Connection::watch(int operation, bool writable) {
  watches_writable_ = writable;
  epoll_event event{.events = EPOLLIN, .data = {.ptr = this}};
  if (writable) event.events |= EPOLLOUT;
  checked(::epoll_ctl(epoll_, operation, socket_, &event), "epoll_ctl");
}

void Connection::read(std::span<char> buffer) {
  do {
    const std::span<char> room = buffer.subspan(unconsumed_.copy(buffer.data(), buffer.size()));
    if (room.empty()) fail("the server sent {} bytes that do not parse: {:.200}", unconsumed_.size(), unconsumed_);
    const std::size_t received = read_some(room);
    if (received == 0) return;

    const std::string_view input(buffer.data(), room.data() + received);
    unconsumed_ = input.substr(consume(input));
  } while (tls_ && tls_->holds_input());
}

std::size_t Connection::write_some(std::string_view bytes) {
  if (tls_) return tls_->write(bytes);
  const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), 0);
  return sent < 0 && errno == EAGAIN ? 0 : static_cast<std::size_t>(checked(sent, "send"));
}

std::size_t Connection::read_some(std::span<char> room) {
  if (tls_) return tls_->read(room);
  const ssize_t received = ::recv(socket_, room.data(), room.size(), 0);
  if (received == 0) fail("the server closed a connection");
  return received < 0 && errno == EAGAIN ? 0 : static_cast<std::size_t>(checked(received, "recv"));
}

}  // namespace ramen::load
