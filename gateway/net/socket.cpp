#include "gateway/net/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <climits>
#include <cstring>

namespace ramen {
namespace {

using Outcome = Socket::Outcome;

Outcome system_outcome(Outcome if_busy) {
  if (errno == EAGAIN || errno == EINTR) return if_busy;
  return errno == ETIMEDOUT || errno == EHOSTUNREACH ? Outcome::timed_out : Outcome::failed;
}

Outcome tls_outcome(const SSL* tls) {
  const int error = SSL_get_error(tls, 0);
  if (error == SSL_ERROR_WANT_READ) return Outcome::wants_read;
  if (error == SSL_ERROR_WANT_WRITE) return Outcome::wants_write;
  if (error == SSL_ERROR_ZERO_RETURN) return Outcome::ended;
  return error == SSL_ERROR_SYSCALL ? system_outcome(Outcome::failed) : Outcome::failed;
}

}  // namespace

// OpenSSL's errors pile up for each thread, and a stale one would be taken for this socket's.

Socket::Transfer Socket::read(std::span<char> buffer) {
  if (tls) {
    std::size_t size = 0;
    ERR_clear_error();
    if (SSL_read_ex(tls.get(), buffer.data(), buffer.size(), &size) == 1) return {size};
    return {0, tls_outcome(tls.get())};
  }
  const auto size = ::recv(fd.get(), buffer.data(), buffer.size(), 0);
  if (size > 0) return {static_cast<std::size_t>(size)};
  return {0, size == 0 ? Outcome::ended : system_outcome(Outcome::wants_read)};
}

Socket::Transfer Socket::write(std::string_view bytes) {
  std::size_t total = 0;
  if (tls) {
    ERR_clear_error();
    for (std::size_t size = 0; total < bytes.size(); total += size) {
      if (SSL_write_ex(tls.get(), &bytes[total], bytes.size() - total, &size) != 1)
        return {total, tls_outcome(tls.get())};
    }
    return {total};
  }
  const auto size = ::send(fd.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (size < 0) return {0, system_outcome(Outcome::wants_write)};
  total = static_cast<std::size_t>(size);
  return {total, total == bytes.size() ? Outcome::done : Outcome::wants_write};
}

std::string Socket::failure(Outcome outcome) {
  const int system_error = errno;
  // A write may meet the peer's reset before the alert that gives its reason has been read.
  if (char byte = 0; tls && ERR_peek_last_error() == 0) read({&byte, 1});
  if (const long result = tls ? SSL_get_verify_result(tls.get()) : X509_V_OK; result != X509_V_OK) {
    return std::string("its certificate is not trusted: ") + X509_verify_cert_error_string(result);
  }
  if (const auto code = tls ? ERR_peek_last_error() : 0; code != 0 && ERR_reason_error_string(code)) {
    const bool wants_certificate = ERR_GET_REASON(code) == SSL_R_TLSV13_ALERT_CERTIFICATE_REQUIRED ||
                                   ERR_GET_REASON(code) == SSL_R_SSLV3_ALERT_HANDSHAKE_FAILURE;
    return std::string("TLS failed: ") + ERR_reason_error_string(code) +
           (wants_certificate ? "; it may want a client certificate" : "");
  }
  if (outcome == Outcome::ended) return "it closed the connection";
  return system_error == 0 || system_error == EAGAIN ? "TLS failed" : std::strerror(system_error);
}

bool Socket::has_room() const {
  pollfd wanted{fd.get(), POLLOUT, 0};
  return ::poll(&wanted, 1, 0) == 1 && wanted.revents == POLLOUT;
}

void Socket::lift_unsent_limit() {
  const int bytes = INT_MAX;
  ::setsockopt(fd.get(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &bytes, sizeof bytes);
}

void Socket::shut_down() {
  ::shutdown(fd.get(), SHUT_RDWR);
}

void Socket::shut_down_output() {
  if (tls && SSL_is_init_finished(tls.get())) SSL_shutdown(tls.get());
  ::shutdown(fd.get(), SHUT_WR);
}

}  // namespace ramen
