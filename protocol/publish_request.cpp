#include "protocol/publish_request.hpp"

#include <algorithm>
#include <utility>

#include "core/text.hpp"
#include "core/topic.hpp"
#include "core/trail.hpp"
#include "protocol/base64.hpp"
#include "protocol/fields.hpp"
#include "protocol/json_text.hpp"
#include "protocol/message_json.hpp"

namespace ramen {
namespace {

using Kind = JsonReader::Kind;

/// Reads one message object.
class PublicationReader {
 public:
  /// Without `ids`, it reads a forwarded message, which has its id already.
  PublicationReader(JsonReader& reader, const Limits& limits, IdSource* ids, PublishRules rules)
      : reader_(reader), limits_(limits), ids_(ids), rules_(rules) {
    draft_.ttl = std::min(default_ttl, limits.max_ttl);
  }

  Publication read(Time now, DataCheck& data_check) {
    if (reader_.peek() != Kind::object) {
      throw invalid("message", R"(a message must be a JSON object, such as {{"user":"alice","data":"hello"}})");
    }
    reader_.read_object([this](std::string_view key) {
      if (ids_ || !read_forwarded_field(key)) read_field(key);
    });
    check_whole();
    if (rules_.client) check_client_message(draft_, *rules_.client);
    if (const MessageType* type = find_type(rules_.types, draft_.type)) {
      apply_defaults(*type, given_, draft_);
      data_check.check(*type, draft_.payload);
    }
    if (rules_.client) make_clients_own(draft_, publication_, *rules_.client);
    if (draft_.fallback_after != Duration()) check_fallback(draft_.fallback_after, draft_.ttl);
    // A forward always has `ttl_ms`, and tells by `"ttl":null` that its publisher gave none.
    if (has_ttl_ms_ && !ttl_is_null_) draft_.has_default_ttl = false;
    if (ids_) id_ = ids_->next(now);
    if (!ids_) draft_.trail = trail::extended(draft_.trail, trail::forwarded);
    if (!id_) throw invalid("id", "id must be a UUID");
    publication_.message = make_message(draft_, *id_, now);
    return std::move(publication_);
  }

 private:
  void read_field(std::string_view key) {
    using Read = void (*)(PublicationReader&);
    static constexpr std::array<std::pair<std::string_view, Read>, 17> fields{{
        {"data", [](auto& self) { self.read_data(); }},
        {"user", [](auto& self) { self.read_user(); }},
        {"topic", [](auto& self) { self.read_topic(); }},
        {"users", [](auto& self) { self.read_users(); }},
        {"data_base64", [](auto& self) { self.read_bytes(); }},
        {"type", [](auto& self) { self.draft_.type = self.name("type"); }},
        {"device", [](auto& self) { self.draft_.device = self.name("device"); }},
        {"app", [](auto& self) { self.draft_.app = self.name("app"); }},
        {"priority", [](auto& self) { self.read_priority(); }},
        {"ttl", [](auto& self) { self.read_ttl(); }},
        {"dedup", [](auto& self) { self.read_dedup(); }},
        {"idempotency_key", [](auto& self) { self.publication_.idempotency_key = self.name("idempotency_key"); }},
        {"receipt", [](auto& self) { self.draft_.receipt = self.read_switch("receipt"); }},
        {"once", [](auto& self) { self.draft_.once = self.read_switch("once"); }},
        {"fallback_after", [](auto& self) { self.draft_.fallback_after = self.read_time("fallback_after"); }},
        {"retain", [](auto& self) { self.read_retain(); }},
        {"volatile", [](auto& self) { self.draft_.is_volatile = self.read_switch("volatile"); }},
    }};
    const auto* field = std::ranges::find(fields, key, &std::pair<std::string_view, Read>::first);
    if (field == fields.end()) {
      throw unknown_field(key,
                          "user, users, topic, device, app, data, data_base64, type, priority, ttl, dedup, "
                          "idempotency_key, receipt, once, fallback_after, retain and volatile");
    }
    if (!reader_.skip_null()) {
      field->second(*this);
    } else if (key == "data") {
      data_is_null_ = true;
    } else if (key == "ttl") {
      ttl_is_null_ = true;
    }
  }

  bool read_forwarded_field(std::string_view key) {
    if (key == "id") {
      id_ = MessageId::parse(reader_.read_string("id"));
    } else if (key == "trail") {
      draft_.trail = reader_.read_string("trail");
    } else if (key == "ttl_ms") {
      const auto left = reader_.peek() == Kind::number ? parse_unsigned(reader_.read_number()) : std::nullopt;
      if (!left || std::cmp_greater(*left, limits_.max_ttl / std::chrono::milliseconds(1))) {
        throw invalid("ttl_ms", "ttl_ms must be a whole number of milliseconds, up to --max-ttl");
      }
      draft_.ttl = std::chrono::milliseconds(*left);
      has_ttl_ms_ = true;
    } else {
      return false;
    }
    return true;
  }

  std::string name(std::string_view field) { return read_name(reader_, field, limits_); }

  void read_user() {
    ++recipients_;
    publication_.users.push_back(name("user"));
  }

  void read_users() {
    ++recipients_;
    auto& users = publication_.users;
    if (reader_.peek() != Kind::array) throw invalid("users", "users must be an array of names");
    reader_.read_array([&] {
      if (reader_.peek() != Kind::string) throw invalid("users", "each of users must be a string");
      users.push_back(reader_.read_string("users"));
      check_listed_name("users", "name", users.back(), limits_);
    });
    if (users.empty()) throw invalid("users", "users is empty");
    std::ranges::sort(users);
    users.erase(std::unique(users.begin(), users.end()), users.end());
  }

  void read_topic() {
    ++recipients_;
    draft_.topic = ramen::read_topic(reader_, limits_);
    check_publish_topic(draft_.topic, limits_);
  }

  void read_data() {
    ++payloads_;
    auto escaping = reader_.copy_value(draft_.payload.bytes);
    // The region that accepted it has made the escapes already, and did not count them.
    if (!ids_) escaping = one_line_growth(draft_.payload.bytes);
    check_payload_size("data", draft_.payload.bytes.size() - escaping, limits_);
  }

  void read_bytes() {
    ++payloads_;
    auto bytes = decode_base64(reader_.read_string("data_base64"));
    if (!bytes) throw invalid("data_base64", "data_base64 is not base64");
    check_payload_size("data_base64", bytes->size(), limits_);
    draft_.payload = {std::move(*bytes), false};
  }

  void read_priority() {
    given_.priority = true;
    draft_.priority = parse_priority(reader_.read_string("priority"));
  }

  void read_retain() {
    given_.retain = true;
    draft_.retain = read_switch("retain");
  }

  void read_ttl() {
    draft_.has_default_ttl = false;
    draft_.ttl = read_time("ttl");
  }

  Duration read_time(std::string_view field) {
    if (reader_.peek() == Kind::number) return parse_ttl(reader_.read_number(), limits_, field);
    if (reader_.peek() == Kind::string) return parse_ttl(reader_.read_string(field), limits_, field);
    throw invalid(field, R"({} must be seconds, or text such as "30s" or "5m")", field);
  }

  void read_dedup() {
    given_.dedup = true;
    if (reader_.peek() == Kind::boolean) {
      dedup_by_type_ = reader_.read_boolean();
    } else if (reader_.peek() == Kind::string) {
      draft_.dedup_key = name("dedup");
    } else {
      throw invalid("dedup", "dedup must be a string key, or true to use type as the key");
    }
  }

  bool read_switch(std::string_view field) {
    if (reader_.peek() != Kind::boolean) throw invalid(field, "{} must be true or false", field);
    return reader_.read_boolean();
  }

  void check_whole() {
    if (recipients_ != 1) throw invalid("recipient", "give exactly one of user, users and topic");
    if (!draft_.topic.empty() && !(draft_.device.empty() && draft_.app.empty())) {
      const std::string_view field = draft_.device.empty() ? "app" : "device";
      throw invalid(field, "{} narrows user or users; it cannot go with topic", field);
    }
    const bool has_fallback = draft_.fallback_after != Duration();
    if (!draft_.topic.empty() && (draft_.once || has_fallback)) {
      const std::string_view field = draft_.once ? "once" : "fallback_after";
      throw invalid(field, "{} is for user or users; it cannot go with topic", field);
    }
    if (draft_.retain && draft_.topic.empty())
      throw invalid("retain", "retain is for a topic; it cannot go with user or users");
    if (draft_.is_volatile) check_volatile();
    // `null` is a JSON value like any other, unless it only fills the field that was not used.
    if (payloads_ == 0 && data_is_null_) {
      draft_.payload = {"null"};
    } else if (payloads_ != 1) {
      throw invalid("data", "give exactly one of data and data_base64");
    }
    if (dedup_by_type_) {
      if (draft_.type.empty())
        throw invalid("dedup", "dedup is true, which uses type as the key, but there is no type");
      draft_.dedup_key = draft_.type;
    }
  }

  void check_volatile() const {
    const std::array<std::pair<std::string_view, bool>, 5> fields{
        {{"retain", draft_.retain},
         {"receipt", draft_.receipt},
         {"once", draft_.once},
         {"fallback_after", draft_.fallback_after != Duration()},
         {"idempotency_key", !publication_.idempotency_key.empty()}}};
    for (const auto& [field, is_given] : fields) {
      if (is_given) throw invalid("volatile", "{} needs the message to be stored; it cannot go with volatile", field);
    }
  }

  JsonReader& reader_;
  const Limits& limits_;
  IdSource* ids_;
  PublishRules rules_;
  std::optional<MessageId> id_;
  MessageDraft draft_;
  Publication publication_;
  int recipients_ = 0;
  int payloads_ = 0;
  bool data_is_null_ = false;
  bool ttl_is_null_ = false;
  bool has_ttl_ms_ = false;
  bool dedup_by_type_ = false;
  GivenFields given_;
};

PublishRequest parse_request(std::string_view body, const Limits& limits, IdSource* ids, Time now, PublishRules rules) {
  JsonReader reader(body, limits);
  PublishRequest request;
  DataCheck data_check;
  auto& publications = request.publications;
  request.is_array = reader.peek() == Kind::array;
  if (request.is_array) {
    reader.read_array([&] {
      if (publications.size() == limits.batch_messages) {
        throw Error(Status::invalid, "too_many_messages", "the array has more than {} messages (--max-batch-messages)",
                    limits.batch_messages);
      }
      try {
        publications.push_back(PublicationReader(reader, limits, ids, rules).read(now, data_check));
      } catch (Error& error) {
        error.message = fmt::format("message [{}]: {}", publications.size(), error.message);
        throw;
      }
    });
  } else {
    publications.push_back(PublicationReader(reader, limits, ids, rules).read(now, data_check));
  }
  reader.finish();
  return request;
}

}  // namespace

PublishRequest parse_publish_request(std::string_view body, const Limits& limits, IdSource& ids, Time now,
                                     PublishRules rules) {
  return parse_request(body, limits, &ids, now, rules);
}

std::vector<Publication> parse_forward_request(std::string_view body, const Limits& limits, Time now) {
  return parse_request(body, limits, nullptr, now, {}).publications;
}

/// By hand, for the same reason as `make_message`.
std::string publish_answer(const std::vector<MessageId>& ids, bool is_array) {
  std::string out;
  out.reserve(12 + 39 * ids.size());
  out += is_array ? R"({"ids":[)" : R"({"id":)";
  for (const MessageId& id : ids) {
    out += &id == ids.data() ? "\"" : ",\"";
    id.append_to(out);
    out += '"';
  }
  out += is_array ? "]}" : "}";
  return out;
}

}  // namespace ramen
