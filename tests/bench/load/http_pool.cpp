#include "tests/bench/load/http_pool.hpp"

#include <utility>

#include "tests/bench/load/failure.hpp"
#include "tests/bench/load/http_response.hpp"

namespace ramen::load {

class HttpPool::Client final : public Connection {
 public:
  explicit Client(HttpPool& pool) : Connection(pool.poller_), pool_(pool) {}

 private:
  std::size_t consume(std::string_view input) override {
    const auto response = parse_response(input);
    if (!response) return 0;
    if (response->chunked) fail("a chunked answer: {}", input.substr(0, response->bytes));
    if (response->status / 100 != 2) fail("a request was answered {}: {}", response->status, response->body);
    pool_.on_answer(*this);
    return response->bytes;
  }

  HttpPool& pool_;
};

HttpPool::HttpPool(Poller& poller, std::size_t most_connections)
    : poller_(poller), most_connections_(most_connections) {}

HttpPool::~HttpPool() = default;

void HttpPool::submit(std::string request) {
  ++submitted_;
  if (!free_.empty()) {
    free_.front()->send(request);
    free_.pop_front();
  } else if (clients_.size() < most_connections_) {
    clients_.emplace_back(std::make_unique<Client>(*this))->send(request);
  } else {
    waiting_.push_back(std::move(request));
  }
}

void HttpPool::on_answer(Client& client) {
  ++answered_;
  if (waiting_.empty()) {
    free_.push_back(&client);
  } else {
    client.send(waiting_.front());
    waiting_.pop_front();
  }
}

}  // namespace ramen::load
