#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "protocol/schema/value.hpp"

namespace valijson {
class Schema;
}

namespace ramen::json_schema {

/// A keyword that valijson checks: `type`, `required`, or a bound on a number or on a count of items or properties.
/// It is given no other. Its walk through a document has no bound on work, its patterns backtrack, its lengths stop at
/// a NUL, and its `multipleOf` drops fractions.
class Assertion {
 public:
  /// `operand` must be one that the keyword takes.
  Assertion(std::string_view keyword, const Json& operand);

  bool holds_for(const Json& value) const;

  /// Why it does not hold, worded to follow the value's place.
  std::string explain(const Json& value) const;

  bool is_type() const { return keyword_ == "type"; }

  /// How many tests it makes.
  std::size_t size() const { return operand_.size(); }

 private:
  std::string keyword_;
  Json operand_;
  std::shared_ptr<valijson::Schema> schema_;
};

}  // namespace ramen::json_schema
