#include "protocol/schema/assertion.hpp"

#include <fmt/ranges.h>

#include <vector>

// Without it, valijson ends the process where it would throw.
#ifndef VALIJSON_USE_EXCEPTIONS
#define VALIJSON_USE_EXCEPTIONS 1
#endif
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "core/text.hpp"

namespace ramen::json_schema {
namespace {

using Adapter = valijson::adapters::NlohmannJsonAdapter;

/// valijson would take an integer of 2^63 or more for a negative one.
Json as_double(const Json& number) {
  return number.get<double>();
}

}  // namespace

Assertion::Assertion(std::string_view keyword, const Json& operand)
    : keyword_(keyword), operand_(operand), schema_(std::make_shared<valijson::Schema>()) {
  Json alone;
  alone[keyword_] = operand.is_number_unsigned() ? as_double(operand) : operand;
  valijson::SchemaParser().populateSchema(Adapter(alone), *schema_);
}

bool Assertion::holds_for(const Json& value) const {
  const auto validate = [this](const Json& target) {
    return valijson::Validator().validate(*schema_, Adapter(target), nullptr);
  };
  // To valijson, no double is an integer, not even 1e30.
  if (is_type() && is_whole(value)) return validate(0);
  return value.is_number_unsigned() ? validate(as_double(value)) : validate(value);
}

std::string Assertion::explain(const Json& value) const {
  if (is_type()) {
    std::vector<std::string> names;
    for (const Json& name : operand_) names.push_back(name.get<std::string>());
    return fmt::format("is {}; its type must be {}", show(value), fmt::join(names, " or "));
  }
  if (keyword_ == "required") {
    for (const Json& each : operand_) {
      const auto& name = each.get_ref<const std::string&>();
      if (!value.contains(name)) return fmt::format("lacks the required property {}", excerpt(name));
    }
    return "lacks a required property";
  }
  const bool is_lower = keyword_.starts_with("min") || keyword_ == "exclusiveMinimum";
  if (keyword_.starts_with("exclusive"))
    return fmt::format("is {}; it must be {} than {}", show(value), is_lower ? "more" : "less", show(operand_));
  const auto found = value.is_number() ? "is " + show(value) : fmt::format("has a size of {}", value.size());
  return fmt::format("{}; the {} is {} ({})", found, is_lower ? "least" : "most", show(operand_), keyword_);
}

}  // namespace ramen::json_schema
