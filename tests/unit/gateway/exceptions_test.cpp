#include <doctest/doctest.h>
#include <sys/socket.h>

#include <array>
#include <stdexcept>

#include "gateway/net/connection_set.hpp"

namespace ramen::test {
namespace {

std::pair<Socket, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0);
  Socket socket;
  socket.fd = Descriptor(ends[0]);
  return {std::move(socket), Descriptor(ends[1])};
}

/// Sends back what it is sent, except that it throws at "!".
class Echo final : public Connection {
 public:
  using Connection::Connection;
  void on_drain() override {}

 private:
  void on_data(std::string_view bytes) override {
    if (bytes == "!") throw std::out_of_range("thrown by the test");
    send(bytes);
  }
  void on_due() override {}
};

TEST_CASE("connection: a handler that throws closes its own connection, and no other") {
  Loop loop;
  Budget budget(mib, 10, 10);
  ConnectionSet connections(loop, budget, std::chrono::minutes(1));
  const auto connect_and_send = [&](std::string_view text) {
    auto [socket, peer] = socket_pair();
    connections.make<Echo>(connections, std::move(socket), budget.strangers());
    REQUIRE(::send(peer.get(), text.data(), text.size(), 0) == std::ssize(text));
    return std::move(peer);
  };
  const Descriptor thrower = connect_and_send("!");
  const Descriptor other = connect_and_send("hello");
  const auto waiting_at = [](const Descriptor& peer) {
    std::array<char, 16> buffer{};
    return ::recv(peer.get(), buffer.data(), buffer.size(), MSG_PEEK);
  };

  Timer timer(loop);
  timer.repeat(std::chrono::milliseconds(1), [&, deadline = instant_now() + std::chrono::minutes(1)] {
    if ((waiting_at(thrower) >= 0 && waiting_at(other) >= 0) || instant_now() > deadline) loop.stop();
  });
  loop.run();
  CHECK(waiting_at(thrower) == 0);
  CHECK(waiting_at(other) == 5);
}

TEST_CASE("loop: a task that throws stops neither the tasks after it nor a repeating timer") {
  Loop loop;
  Timer timer(loop);
  std::string done;
  loop.post([] { throw std::logic_error("thrown by the test"); });
  loop.post([&done] { done += "task "; });
  timer.repeat(std::chrono::milliseconds(1), [&] {
    done += "tick ";
    if (done.size() < 15) throw std::bad_alloc();
    loop.stop();
  });
  loop.run();
  CHECK(done == "task tick tick ");
}

}  // namespace
}  // namespace ramen::test
