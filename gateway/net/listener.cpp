#include "gateway/net/listener.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "gateway/base/log.hpp"

namespace ramen {
namespace {

void set_option(const Descriptor& fd, int level, int name, int value) {
  ::setsockopt(fd.get(), level, name, &value, sizeof value);
}

/// Whether it has said nothing in the listen queue, for as long as a stranger is given.
bool has_idled(const Descriptor& fd) {
  tcp_info info{};
  socklen_t size = sizeof info;
  char byte = 0;
  return ::getsockopt(fd.get(), IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
         std::chrono::milliseconds(info.tcpi_last_ack_recv) >= Strangers::time_to_speak &&
         ::recv(fd.get(), &byte, 1, MSG_PEEK) <= 0;
}

Descriptor bind_and_listen(const Listener::Options& options) {
  const Address address = resolve(options.host).front();
  sockaddr_in v4{AF_INET, htons(options.port), {}, {}};
  sockaddr_in6 v6{AF_INET6, htons(options.port), 0, {}, 0};
  std::memcpy(&v4.sin_addr, &address.bytes[12], 4);
  std::memcpy(&v6.sin6_addr, address.bytes.data(), 16);

  Descriptor fd(::socket(address.is_v4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // Accepted sockets inherit these. Little may wait unsent in the kernel, where priority no longer acts on it.
  set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
  set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 16 * 1024);
  set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT,
             static_cast<int>(std::min<long>(options.silence_limit.count(), 1L << 30)));
  const int bound = address.is_v4() ? ::bind(fd.get(), reinterpret_cast<sockaddr*>(&v4), sizeof v4)
                                    : ::bind(fd.get(), reinterpret_cast<sockaddr*>(&v6), sizeof v6);
  if (bound != 0 || ::listen(fd.get(), 65535) != 0) {
    throw std::runtime_error(fmt::format("cannot listen on {}:{}: {} (choose another address with {})", options.host,
                                         options.port, std::strerror(errno), options.flag));
  }
  return fd;
}

}  // namespace

std::vector<Address> resolve(const std::string& host) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), nullptr, &hints, &found)) {
    throw std::runtime_error(fmt::format("cannot find the host {}: {}", host, ::gai_strerror(error)));
  }
  std::vector<Address> addresses;
  for (const addrinfo* each = found; each; each = each->ai_next) addresses.push_back(Address::of(*each->ai_addr));
  ::freeaddrinfo(found);
  std::ranges::partition(addresses, &Address::is_v4);
  return addresses;
}

Listener::Listener(Loop& loop, const Options& options, Sockets& sockets, Quota& open,
                   std::function<void(Socket)> on_accept)
    : fd_(bind_and_listen(options)),
      watch_(loop, fd_.get(), *this),
      timer_(loop),
      sockets_(sockets),
      open_(open),
      on_accept_(std::move(on_accept)) {
  watch_.wait_readable();
}

std::uint16_t Listener::port() const {
  sockaddr_in6 address{};  // The port is in the same place for both versions.
  socklen_t size = sizeof address;
  ::getsockname(fd_.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

void Listener::on_readable() {
  constexpr int most_in_a_turn = 256;
  Strangers& strangers = sockets_.strangers;
  for (int i = 0; i < most_in_a_turn; ++i) {
    const bool is_full = sockets_.open.used() >= sockets_.most + strangers.evicted();
    if (is_full && !strangers.can_evict()) return pause();
    sockaddr_in6 storage{};
    auto& peer = reinterpret_cast<sockaddr&>(storage);
    socklen_t size = sizeof storage;
    Descriptor fd(::accept4(fd_.get(), &peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (fd) {
      if (is_full && has_idled(fd)) continue;
      if (is_full) strangers.evict_oldest();
      Socket socket{std::move(fd), nullptr, Address::of(peer), ntohs(storage.sin6_port), Charge(open_, 1), {}, {}};
      socket.stranger = std::make_unique<Strangers::Ticket>(strangers, socket.fd.get());
      log::contain([&] { on_accept_(std::move(socket)); });
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
      if (strangers.can_evict()) strangers.evict_oldest();
      return pause();
    } else if (errno == EAGAIN) {
      break;
    }
  }
  watch_.wait_readable();
}

/// The socket stays readable while connections wait, so watching it now would spin.
void Listener::pause() {
  if (warnings_.is_due(instant_now())) {
    log::warn("new connections must wait: {} are open, and there is no room for more", sockets_.open.used());
  }
  timer_.start(std::chrono::milliseconds(50), [this] { watch_.wait_readable(); });
}

}  // namespace ramen
