#pragma once

// Without it, valijson ends the process where it would throw.
#ifndef VALIJSON_USE_EXCEPTIONS
#define VALIJSON_USE_EXCEPTIONS 1
#endif

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>
#include <vector>

namespace ramen::json_schema {

using Json = nlohmann::json;
using Adapter = valijson::adapters::NlohmannJsonAdapter;
using Value = valijson::adapters::Adapter;

/// The way to a value, as valijson gives it: `<root>`, then each key or index in square brackets.
using Path = std::vector<std::string>;

/// Gives the cause if the value fails, and otherwise an empty string.
using Test = std::function<std::string(const Value&, const Path&)>;

/// The constraint that comes first in every subschema. It ends a check that has run too long or too deep, keeps
/// valijson's list of errors short, and tests the keywords that valijson cannot be left with.
struct Guard final : valijson::constraints::PolyConstraint {
  bool validate(const Value& value, const Path& path, valijson::ValidationResults* errors) const override;
  Constraint* cloneInto(void* memory) const override { return new (memory) Guard(*this); }
  std::size_t sizeOf() const override { return sizeof(Guard); }

  std::size_t names = 0;  ///< How many properties the subschema looks up.
  std::vector<Test> tests;
};

struct Rules {
  valijson::Schema schema;
  std::size_t size = 0;  ///< Its guards and their names.
};

/// What stands in for `keyword`, or null if it needs nothing. Throws `std::exception` for a bad operand.
Test test_for(std::string_view keyword, const Json& operand);
Test test_key(const std::string& pattern);
Test test_whole();

/// Always fails, and names the property that `propertyNames` has just refused.
Test blame_property_name();

/// Whether the stack has grown too far since `__builtin_frame_address(0)` gave `start`.
bool is_too_deep(const void* start);

/// `path` below `root`, as in `data/items/3`, cut short.
std::string place_of(std::string_view root, const Path& path);

/// Throws `invalid_data` unless `data`, whose text had `bytes`, fits.
void enforce(const Rules& rules, const Json& data, std::size_t bytes, std::chrono::nanoseconds& spare_time);

}  // namespace ramen::json_schema
