#include "gateway/config/types_file.hpp"

#include <doctest/doctest.h>

#include <fstream>

#include "protocol/schema.hpp"
#include "refusal.hpp"
#include "scratch_folder.hpp"

namespace ramen::test {
namespace {

namespace fs = std::filesystem;

struct TypesFixture {
  void write(const std::string& name, std::string_view text) const {
    fs::create_directories((folder.path() / name).parent_path());
    std::ofstream(folder.path() / name, std::ios::binary) << text;
  }

  MessageTypes read(std::string_view text) const {
    write("types.toml", text);
    return read_types(folder.path() / "types.toml", Limits());
  }

  /// The error's message without the scratch folder, or `accepted`.
  std::string fault(std::string_view text) const {
    try {
      read(text);
    } catch (const std::runtime_error& error) {
      std::string message = error.what();
      const std::string prefix = folder.path().string() + '/';
      for (auto at = message.find(prefix); at != message.npos; at = message.find(prefix))
        message.erase(at, prefix.size());
      return message;
    }
    return "accepted";
  }

  ScratchFolder folder;
};

TEST_CASE_FIXTURE(TypesFixture, "types file: gives each type's defaults and schema") {
  write("schemas/place.json", R"({"required":["lat"]})");
  const auto types = read(R"(
    [[type]]
    name = "place"
    priority = "low"
    ttl = "30s"
    dedup = true
    retain = true
    schema = "schemas/place.json"
    [[type]]
    name = "fare"
    ttl = 90
    dedup = "trip"
    [[type]]
    name = "plain"
    dedup = false)");
  REQUIRE(types.size() == 3);
  const MessageType& place = types.at("place");
  CHECK(place.priority == Priority::low);
  CHECK(place.ttl == std::chrono::seconds(30));
  CHECK(place.dedup_key == "place");
  CHECK(place.retain);
  CHECK(refusal([&] { DataCheck().check(place, {"{}"}); }) ==
        "400 invalid_data: data: Missing required property 'lat'.");
  CHECK(types.at("fare").ttl == std::chrono::seconds(90));
  CHECK(types.at("fare").dedup_key == "trip");
  const MessageType& plain = types.at("plain");
  CHECK_FALSE((plain.priority || plain.ttl || !plain.dedup_key.empty() || plain.retain || plain.schema));
}

TEST_CASE_FIXTURE(TypesFixture, "types file: may be empty, or as Windows saves it") {
  for (const char* text : {"", "# None yet.\n", "type = []"}) CHECK(read(text).empty());
  const auto types = read("\xEF\xBB\xBF[[Type]]\r\nName = 'Fare' # Of a trip.\r\npriority = 'HIGH'\r\n");
  CHECK(types.at("Fare").priority == Priority::high);
}

TEST_CASE_FIXTURE(TypesFixture, "types file: a mistake is refused with its line and key") {
  const std::pair<const char*, const char*> cases[] = {
      {"colour = 1", "types.toml:3: colour: unknown key; the keys are name,"},
      {"priority = 'urgent'", R"(types.toml:3: priority: priority is "urgent")"},
      {"ttl = '8d'", "types.toml:3: ttl: ttl is 691200 s; the most is 604800 s (--max-ttl)"},
      {"ttl = [1]", "types.toml:3: ttl: it must be one"},
      {"ttl = 5\nTTL = 6", "ttl: it is given twice"},
      {"dedup = 1", "types.toml:3: dedup: it must be a string key, or true"},
      {"dedup = ''", "types.toml:3: dedup: it is empty"},
      {"retain = 'maybe'", "types.toml:3: retain"},
      {"schema = true", "types.toml:3: schema: it must be a string"},
      {"schema = 'none.json'", "types.toml:3: schema: cannot read none.json"},
      {"[[type]]\nname = 'a'", R"(types.toml:4: name: an earlier type is also named "a")"},
      {"[[type]]\nttl = 5", "types.toml:3: type: it needs a name"},
      {"[[types]]", "types.toml:3: types: each type must start with [[type]]"},
      {"ttl = 5s", "types.toml:3: this is not TOML"},
  };
  for (const auto& [lines, message] : cases)
    CHECK(fault(std::string("[[type]]\nname = 'a'\n") + lines).c_str() == doctest::Contains(message));
}

TEST_CASE_FIXTURE(TypesFixture, "types file: a schema's references follow only the links that stay in its folder") {
  write("s-other/a.json", "{}");
  write("s/real/a.json", "{}");
  fs::create_symlink("real/a.json", folder.path() / "s/in.json");
  fs::create_symlink("../s-other/a.json", folder.path() / "s/out.json");
  fs::create_directory_symlink("../s-other", folder.path() / "s/out");
  fs::create_directory_symlink("s", folder.path() / "current");
  const auto refer = [&](std::string_view target) {
    write("s/main.json", fmt::format(R"({{"$ref":"{}"}})", target));
    return fault("[[type]]\nname = 'a'\nschema = 'current/main.json'");
  };
  CHECK(refer("in.json") == "accepted");
  CHECK(
      refer("out.json") ==
      "types.toml:3: schema: current/main.json#/$ref: current/out.json leaves the schema's folder by a symbolic link");
  CHECK(refer("out/a.json").c_str() == doctest::Contains("by a symbolic link"));
  CHECK(fault("[[type]]\nname = 'a'\nschema = 's/out.json'") == "accepted");
}

}  // namespace
}  // namespace ramen::test
