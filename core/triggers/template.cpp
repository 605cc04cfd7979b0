#include "core/triggers/template.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"

namespace ramen {
namespace {

const EventField& find_field(const EventFields& fields, const std::string& path) {
  const auto found = fields.find(path);
  if (found == fields.end()) throw invalid("event", "the event has no text, number or boolean at {}", path);
  return found->second;
}

}  // namespace

void check_field_path(std::string_view path) {
  const auto steps = split(path, '.');
  const bool is_token = steps.size() == 2 && steps[0] == "topic" && parse_unsigned(steps[1]);
  const bool is_data = steps[0] == "data" && std::ranges::none_of(steps, &std::string_view::empty);
  const bool is_known = path == "id" || path == "type" || path == "topic" || is_token || is_data;
  if (is_known && path.find('{') == path.npos) return;
  throw invalid("field", "{} is no field of an event; write id, type, topic, topic.0, data or data.NAME",
                excerpt(path));
}

Template::Template(std::string_view source, std::string (*encode)(std::string_view)) {
  while (!source.empty()) {
    if (source.starts_with("{{") || source.starts_with("}}")) {
      tail_ += source.front();
      source.remove_prefix(2);
    } else if (source.front() == '{' || source.front() == '}') {
      const auto end = source.find('}');
      if (end == 0 || end == source.npos)
        throw invalid("template", "a brace has no partner; write two for a brace itself");
      const auto path = trimmed(source.substr(1, end - 1));
      check_field_path(path);
      places_.push_back({std::exchange(tail_, {}), std::string(path)});
      source.remove_prefix(end + 1);
    } else {
      tail_ += source.front();
      source.remove_prefix(1);
    }
  }
  if (!encode) return;
  for (Place& place : places_) place.before = encode(place.before);
  tail_ = encode(tail_);
}

std::string Template::sample() const {
  std::string out;
  for (const Place& place : places_) out.append(place.before).append("x");
  return out + tail_;
}

std::string Template::render(const EventFields& fields, Escape escape) const {
  std::string out;
  for (const auto& [before, path] : places_) {
    const EventField& field = find_field(fields, path);
    if (field.is_list) throw invalid("event", "the event has a list at {}, where one value is needed", path);
    out += before;
    out += escape ? escape(path, field.values.front().text) : field.values.front().text;
  }
  return out + tail_;
}

std::vector<std::string> Template::render_list(const EventFields& fields) const {
  if (places_.size() != 1 || !places_.front().before.empty() || !tail_.empty()) return {render(fields)};
  std::vector<std::string> texts;
  for (const auto& value : find_field(fields, places_.front().path).values) texts.push_back(value.text);
  return texts;
}

void Template::add_paths_to(FieldPaths& paths) const {
  for (const Place& place : places_) paths.add(place.path);
}

}  // namespace ramen
