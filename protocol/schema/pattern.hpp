#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace re2 {
class RE2;
}

namespace ramen::json_schema {

/// A regular expression. It runs on RE2, which neither backtracks nor recurses.
class Pattern {
 public:
  /// Throws `std::runtime_error` for what RE2 cannot take.
  explicit Pattern(std::string_view source);

  const std::string& source() const { return source_; }
  bool is_found_in(std::string_view text) const;

  /// An estimate of the most states that a search of `text` may visit.
  std::size_t worst_case(std::string_view text) const;

 private:
  std::string source_;
  std::shared_ptr<const re2::RE2> expression_;
  std::size_t breadth_;  ///< How many states may be live at once.
};

/// A value of the keyword `format` that is enforced.
struct Format {
  std::string_view name;
  std::string_view example;
  bool (*matches)(std::string_view text);
};

/// Null for any other name, which the drafts let a validator pass over.
const Format* find_format(std::string_view name);

}  // namespace ramen::json_schema
