#pragma once

#include <string>

#include "core/gateway_status.hpp"
#include "core/principal.hpp"

namespace ramen {

// What the operators' routes say of the gateways themselves.

std::string gateways_answer(const ClusterStatus& cluster);
std::string busiest_topics_answer(const ClusterStatus& cluster);
std::string scopes_answer(Scopes scopes);

}  // namespace ramen
