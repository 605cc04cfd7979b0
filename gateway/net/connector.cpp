#include "gateway/net/connector.hpp"

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <vector>

namespace ramen {

using boost::asio::ip::tcp;
using boost::system::error_code;

struct Connector::State {
  explicit State(Loop& loop) : resolver(loop.context()), socket(loop.context()) {}

  tcp::resolver resolver;
  tcp::socket socket;
};

Connector::Connector(Loop& loop, const HostPort& peer, std::size_t attempt, Connected done)
    : state_(std::make_unique<State>(loop)) {
  auto on_connected = lifetime_.guard([this, done](error_code error) {
    if (!error) error = state_->socket.set_option(tcp::no_delay(true), error);
    if (!error) error = state_->socket.non_blocking(true, error);
    if (error) return done({}, error.message());
    Socket socket;
    socket.fd = Descriptor(state_->socket.release());
    done(std::move(socket), {});
  });
  auto on_resolved = [this, attempt, on_connected, done = std::move(done)](
                         error_code error, const tcp::resolver::results_type& found) mutable {
    if (error) return done({}, error.message());
    std::vector<tcp::endpoint> endpoints(found.begin(), found.end());
    std::sort(endpoints.begin(), endpoints.end());  // IPv4 first.
    state_->socket.async_connect(endpoints[attempt % endpoints.size()], std::move(on_connected));
  };
  state_->resolver.async_resolve(peer.host, std::to_string(peer.port), tcp::resolver::numeric_service,
                                 lifetime_.guard(std::move(on_resolved)));
}

Connector::~Connector() = default;

}  // namespace ramen
