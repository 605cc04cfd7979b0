#pragma once

#include "gateway/api/http/metrics_page.hpp"
#include "gateway/api/http/router.hpp"
#include "gateway/api/streams/stream.hpp"
#include "gateway/node/node.hpp"
#include "gateway/node/overview.hpp"

namespace ramen {

/// Every route, bound to the parts of one loop's `node` that it uses. `host` is that loop's, and one of `hosts`.
std::vector<Route> route_table(Node& node, const Health& health, StreamHost& host, const PerLoop<StreamHost>& hosts,
                               const MetricsPage& metrics, Overview& overview);

}  // namespace ramen
