#pragma once

#include "tests/bench/load/http_pool.hpp"
#include "tests/bench/load/subscriber.hpp"

namespace ramen::load {

/// Reads server-sent events, and acknowledges by HTTP requests on `acks`.
class SseSubscriber final : public Subscriber {
 public:
  SseSubscriber(Audience& audience, std::uint32_t user, HttpPool& acks, bool is_gzipped);

 private:
  std::size_t consume_stream(std::string_view input) override;
  void acknowledge() override;

  HttpPool& acks_;
  bool is_gzipped_;
};

}  // namespace ramen::load
