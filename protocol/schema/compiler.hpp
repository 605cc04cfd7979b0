#pragma once

#include <filesystem>
#include <memory>

#include "protocol/schema.hpp"
#include "protocol/schema/rules.hpp"

namespace ramen::json_schema {

/// See `Schema::load`.
std::unique_ptr<const Rules> compile(const std::filesystem::path& path, const Schema::ReadFile& read);

}  // namespace ramen::json_schema
