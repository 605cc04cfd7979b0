#include "gateway/net/listener.hpp"

#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <stdexcept>

#include "gateway/base/log.hpp"

namespace ramen {
namespace {

using boost::asio::ip::tcp;
using boost::system::errc::errc_t;

/// Whether it has waited in the listen queue for `time_to_speak` without sending a byte.
bool has_idled(const Descriptor& fd) {
  tcp_info info{};
  socklen_t size = sizeof info;
  char byte = 0;
  return ::getsockopt(fd.get(), IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
         std::chrono::milliseconds(info.tcpi_last_ack_recv) >= Strangers::time_to_speak &&
         ::recv(fd.get(), &byte, 1, MSG_PEEK) <= 0;
}

/// Of the host's addresses, one of version 4 if there is any.
tcp::endpoint endpoint_of(const HostPort& address) {
  boost::asio::io_context context;
  boost::system::error_code error;
  const auto found =
      tcp::resolver(context).resolve(address.host, std::to_string(address.port), tcp::resolver::numeric_service, error);
  if (error) throw std::runtime_error(fmt::format("cannot find the host {}: {}", address.host, error.message()));
  const auto v4 =
      std::find_if(found.begin(), found.end(), [](const tcp::endpoint& each) { return each.address().is_v4(); });
  return *(v4 == found.end() ? found.begin() : v4);
}

bool is_out_of_resources(const boost::system::error_code& error) {
  return error == errc_t::too_many_files_open || error == errc_t::too_many_files_open_in_system ||
         error == errc_t::no_buffer_space || error == errc_t::not_enough_memory;
}

}  // namespace

struct Listener::Acceptor : tcp::acceptor {
  Acceptor(Loop& loop, const Options& options) : tcp::acceptor(loop.context()) {
    const tcp::endpoint endpoint = endpoint_of(options.address);
    open(endpoint.protocol());
    non_blocking(true);
    // Without this, `accept` blocks after a connection that was aborted in the queue.
    set_option(enable_connection_aborted(true));
    set_option(reuse_address(true));
    // Accepted sockets inherit the rest. Little may wait unsent in the kernel, where priority no longer acts on it.
    set_option(tcp::no_delay(true));
    set_tcp_option(TCP_NOTSENT_LOWAT, 16 * 1024);
    set_tcp_option(TCP_USER_TIMEOUT, static_cast<int>(std::min<long>(options.silence_limit.count(), 1L << 30)));
    try {
      bind(endpoint);
      listen(65535);
    } catch (const boost::system::system_error& error) {
      throw std::runtime_error(fmt::format("cannot listen on {}: {} (choose another address with {})",
                                           options.address.text(), error.code().message(), options.flag));
    }
  }

  /// For those that Asio has no type for.
  void set_tcp_option(int name, int value) { ::setsockopt(native_handle(), IPPROTO_TCP, name, &value, sizeof value); }
};

Address listening_address(const std::string& host) {
  return Address::of(endpoint_of({host, 0}).address());
}

Listener::Listener(Loop& loop, const Options& options, Sockets& sockets, Quota& open,
                   std::function<void(Socket)> on_accept)
    : acceptor_(std::make_unique<Acceptor>(loop, options)),
      timer_(loop),
      sockets_(sockets),
      open_(open),
      on_accept_(std::move(on_accept)) {
  wait();
}

Listener::~Listener() = default;

std::uint16_t Listener::port() const {
  return acceptor_->local_endpoint().port();
}

/// Waiting and accepting are two steps, because a full gateway leaves connections in the kernel's queue.
void Listener::wait() {
  acceptor_->async_wait(tcp::acceptor::wait_read, lifetime_.guard([this](const boost::system::error_code&) {
    if (!log::contain([this] { accept_waiting(); })) pause();
  }));
}

void Listener::accept_waiting() {
  constexpr int most_in_a_turn = 256;
  Strangers& strangers = sockets_.strangers;
  for (int i = 0; i < most_in_a_turn; ++i) {
    const bool is_full = sockets_.open.used() >= sockets_.most + strangers.evicted();
    if (is_full && !strangers.can_evict()) return pause();
    tcp::endpoint peer;
    boost::system::error_code error;
    tcp::socket accepted = acceptor_->accept(peer, error);
    if (error == boost::asio::error::would_block) break;
    if (is_out_of_resources(error)) {
      if (strangers.can_evict()) strangers.evict_oldest();
      return pause();
    }
    if (error) continue;
    accepted.non_blocking(true);
    Descriptor fd(accepted.release());
    if (is_full && has_idled(fd)) continue;
    if (is_full) strangers.evict_oldest();
    Socket socket{std::move(fd), nullptr, Address::of(peer.address()), peer.port(), Charge(open_, 1), {}, {}};
    socket.stranger = std::make_unique<Strangers::Ticket>(strangers, socket.fd.get());
    log::contain([&] { on_accept_(std::move(socket)); });
  }
  wait();
}

/// The socket stays readable while connections wait, so watching it now would spin.
void Listener::pause() {
  if (warnings_.is_due(instant_now()))
    log::warn("new connections must wait: {} are open, and there is no room for more", sockets_.open.used());
  timer_.start(std::chrono::milliseconds(50), [this] { wait(); });
}

}  // namespace ramen
