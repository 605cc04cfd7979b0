#include "protocol/schema.hpp"

#include "core/error.hpp"
#include "protocol/schema/checker.hpp"
#include "protocol/schema/compiler.hpp"

namespace ramen {

std::shared_ptr<const Schema> Schema::load(const std::filesystem::path& path, const ReadFile& read) {
  return std::make_shared<const Schema>(json_schema::compile(path, read));
}

Schema::Schema(std::unique_ptr<const json_schema::Rules> rules) : rules_(std::move(rules)) {}

Schema::~Schema() = default;

void Schema::check(std::string_view json) const {
  const auto fault = json_schema::find_fault(*rules_, json_schema::parse(json, "data"), json.size());
  if (fault) throw invalid("data", "{}", *fault);
}

}  // namespace ramen
