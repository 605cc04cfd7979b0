#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace ramen {

namespace json_schema {
struct Rules;
}

/// A JSON Schema with the keywords of draft 7, which valijson parses and checks.
class Schema {
 public:
  /// Gives a file's text, or throws `std::runtime_error`.
  using ReadFile = std::function<std::string(const std::filesystem::path&)>;

  /// `read` is asked for `path`, and for the files that it refers to, whose paths are all within its folder as written.
  /// Throws `std::runtime_error` with the file and the cause, also for a keyword that would not be enforced.
  static std::shared_ptr<const Schema> load(const std::filesystem::path& path, const ReadFile& read);

  explicit Schema(std::unique_ptr<const json_schema::Rules> rules);
  ~Schema();

  /// Throws `invalid_data` with a place that does not fit, or if the work would be out of proportion to the
  /// size of `json`. That must be well-formed and of bounded depth, as from `JsonReader`. Any thread may call it.
  ///
  /// A pattern that might take long is still tried, since most are quick, for as long as there is `spare_time`. All the
  /// messages of a request share that.
  void check(std::string_view json, std::chrono::nanoseconds& spare_time) const;

 private:
  std::unique_ptr<const json_schema::Rules> rules_;
};

}  // namespace ramen
