#pragma once

#include "gateway/http/request.hpp"
#include "gateway/http/responder.hpp"

namespace ramen {

struct Worker;

/// Checks who is asking, and hands the request to its route.
void route(Worker& worker, Request request, Responder responder);

/// Throws `Error` for a request that would be refused whatever its body, so that a large one need not be read.
/// Returns whether it needs no credential.
bool screen(Worker& worker, const Request& request, const Responder& responder);

}  // namespace ramen
