#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace ramen::json_schema {

using Json = nlohmann::json;

/// Equal numbers get one form, so `1.0` is the integer 1. Throws `invalid_data`, with a place below `name`, for what
/// readers disagree on: a repeated key, half of a surrogate pair, or a number too large for a double.
/// `json` must be well-formed and of bounded depth.
Json parse(std::string_view json, std::string_view name);

/// Bytes that two parsed values share only if they are equal.
std::string identity(const Json& value);

bool is_whole(const Json& value);

/// Allows for rounding unless `divisor` is whole, so that 19.99 is a multiple of 0.01.
bool is_multiple(const Json& number, const Json& divisor);

/// Where `value` is within `root`, as in `data/items/3` if `name` is `data`. A long place is cut short.
std::string place_of(const Json& value, const Json& root, std::string_view name);

/// A value in a few words, for an error message.
std::string show(const Json& value);

}  // namespace ramen::json_schema
