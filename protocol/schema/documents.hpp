#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "protocol/schema.hpp"
#include "protocol/schema/value.hpp"

namespace ramen::json_schema {

/// A part of one of a schema's files.
struct Location {
  std::filesystem::path file;  ///< Relative to the schema's folder.
  const Json* json = nullptr;
};

/// The files of one schema, each read when it is first referred to. Calls throw `std::runtime_error`.
class Documents {
 public:
  Documents(std::filesystem::path folder, Schema::ReadFile read);

  Location open(const std::filesystem::path& file);

  /// What a `$ref` in the file `from` refers to.
  Location follow(const std::filesystem::path& from, std::string_view reference);

  /// As in `schemas/trip.json#/properties/lat`.
  std::string name_of(const Location& location) const;

 private:
  std::filesystem::path folder_;
  Schema::ReadFile read_;
  std::map<std::filesystem::path, Json> files_;
};

}  // namespace ramen::json_schema
