#pragma once

#include "gateway/api/http/exposition.hpp"
#include "gateway/node/health.hpp"
#include "gateway/node/totals.hpp"

namespace ramen {

/// The text of `/metrics`. Any thread may call it.
class MetricsPage {
 public:
  /// `add_more` is called on `first_loop`, to add the metrics of `services/` and `app/`.
  MetricsPage(const PerLoop<Counts>& counts, const Health& health, Loop& first_loop,
              std::function<void(Exposition&)> add_more)
      : counts_(counts), health_(health), first_loop_(first_loop), add_more_(std::move(add_more)) {}

  /// `done` is called on `home`.
  void render(Loop& home, std::function<void(std::string)> done) const;

 private:
  std::string text_of(const Totals& totals) const;

  const PerLoop<Counts>& counts_;
  const Health& health_;
  Loop& first_loop_;
  std::function<void(Exposition&)> add_more_;
};

}  // namespace ramen
