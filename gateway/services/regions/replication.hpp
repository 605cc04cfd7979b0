#pragma once

#include "core/message.hpp"

namespace ramen {

/// The same for two spellings of one `--replicate-to`.
std::string_view region_url(std::string_view url);

/// The queue of what is yet to be forwarded to the region at `url`.
std::string region_queue(std::string_view url);

/// A `Publisher::Observer`: for a message that other regions must get, what joins their queues.
std::optional<Publication> copy_for_regions(const Publication& publication, const std::vector<std::string>& urls);

}  // namespace ramen
