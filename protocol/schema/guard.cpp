#include "protocol/schema/guard.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <ctime>
#include <unordered_map>
#include <unordered_set>

#include "core/error.hpp"
#include "core/text.hpp"

namespace ramen::json_schema {
namespace {

using Errors = valijson::ValidationResults;

/// Work is counted rather than timed, so that the same data always gets the same answer. A unit is about a nanosecond.
constexpr std::size_t work_per_byte = 1000;
constexpr std::size_t work_per_step = 150;

/// One pass of the validator, which gives a constraint no way to carry state.
struct Pass {
  std::size_t work_left = 0;
  const void* stack = nullptr;
  const Errors* errors = nullptr;  ///< The outermost list. A choice or a condition has its own.
  std::string text;                ///< The last string that a guard was given.
  std::chrono::nanoseconds* spare_time = nullptr;
};
thread_local Pass pass;

void spend(std::size_t work) {
  if (work > pass.work_left) throw invalid("data", "data takes too much work to check against its schema");
  pass.work_left -= work;
}

std::chrono::nanoseconds cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

/// For a search that takes `most_work` at worst, and as a rule far less.
bool search_within(std::size_t most_work, const RE2& expression, std::string_view text) {
  if (most_work <= pass.work_left / 2 || std::cmp_greater(most_work, pass.spare_time->count())) {
    spend(most_work);
    return RE2::PartialMatch(text, expression);
  }
  const auto start = cpu_time();
  const bool is_found = RE2::PartialMatch(text, expression);
  *pass.spare_time -= cpu_time() - start;
  return is_found;
}

std::string_view key_in(std::string_view step) {
  return step.substr(1, step.size() - 2);
}

/// Appends a text that only equal values share.
bool identify(const Value& value, std::string& out) {
  if (value.isArray() || value.isObject()) {
    out += value.isArray() ? '[' : '{';
    value.applyToArray([&](const Value& item) { return identify(item, out); });
    value.applyToObject([&](const std::string& key, const Value& member) {
      return identify(valijson::adapters::StdStringAdapter(key), out) && identify(member, out);
    });
    out += ']';
  } else if (value.isDouble()) {
    out += fmt::format("{},", value.getDouble());
  } else {
    const std::string text = value.asString();
    out += value.isString() ? '"' + std::to_string(text.size()) + ':' + text : text + ',';
  }
  return true;
}

std::string identity_of(const Value& value) {
  std::string identity;
  identify(value, identity);
  spend(work_per_step + 20 * identity.size());
  return identity;
}

/// valijson compares the value with each choice.
Test test_choices(const Json& choices) {
  if (!choices.is_array() || choices.empty()) throw std::runtime_error("it must be an array that is not empty");
  std::unordered_set<std::string> identities;
  for (const Json& choice : choices) {
    std::string identity;
    identify(Adapter(choice), identity);
    identities.insert(identity);
  }
  const std::string all = choices.size() == 1 ? choices.front().dump() : "one of " + choices.dump();
  const auto cause = fmt::format("It must equal {}{}.", truncated(all, 100), all.size() > 100 ? ".." : "");
  const bool has_nested = std::any_of(choices.begin(), choices.end(), std::mem_fn(&Json::is_structured));
  return [=](const Value& value, const Path&) {
    const bool may_fit = has_nested || !(value.isArray() || value.isObject());
    return may_fit && identities.contains(identity_of(value)) ? "" : cause;
  };
}

/// valijson compares every pair.
std::string test_unique(const Value& value, const Path&) {
  std::unordered_map<std::string, std::size_t> seen;
  std::string cause;
  value.applyToArray([&](const Value& item) {
    const auto [first, is_new] = seen.try_emplace(identity_of(item), seen.size());
    if (!is_new) cause = fmt::format("Item {} repeats item {}; the items must be unique.", seen.size(), first->second);
    return is_new;
  });
  return cause;
}

/// valijson's `std::regex` backtracks, and recurses on each character.
std::function<bool(std::string_view)> search_for(const std::string& pattern) {
  std::string source = pattern;  // JavaScript's \u00e9 is RE2's \x{00e9}.
  while (RE2::Replace(&source, R"(((?:^|[^\\])(?:\\\\)*)\\u(?:(\w{4})|\{(\w+)\}))", R"(\1\\x{\2\3})")) continue;
  RE2::Options options(RE2::Quiet);
  options.set_never_capture(true);
  const auto expression = std::make_shared<const RE2>(source, options);
  if (!expression->ok())
    throw std::runtime_error("RE2, which has no lookaround or backreferences, refuses it: " + expression->error());

  // At worst, a character costs as many states as are live at once. A counted repeat multiplies those, unless it can
  // start at only one place, as in ^.{1,500}$.
  auto states = static_cast<std::size_t>(expression->ProgramSize());
  re2::StringPiece rest = pattern;
  RE2::Consume(&rest, R"(\^[^*+?|(]*?\{\d+,?\d*\})");
  if (!RE2::PartialMatch(rest, R"(\{\d)")) states = std::min(states, pattern.size());
  return [expression, states](std::string_view text) {
    return search_within(work_per_step + 8 * text.size() * std::min(text.size(), states), *expression, text);
  };
}

bool is_date(std::string_view text) {
  static const RE2 shape(R"((\d{4})-(\d\d)-(\d\d))");
  int year = 0, month = 0, day = 0;
  return RE2::FullMatch(text, shape, &year, &month, &day) && (std::chrono::year(year) / month / day).ok();
}

bool is_time(std::string_view text) {
  static const RE2 shape(R"(([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d))");
  return RE2::FullMatch(text, shape);
}

bool is_date_time(std::string_view text) {
  return text.find_first_of("Tt") == 10 && is_date(text.substr(0, 10)) && is_time(text.substr(11));
}

Test test_text(const std::function<bool(std::string_view)>& fits, const std::string& cause) {
  return [=](const Value& value, const Path&) {
    if (!value.isString()) return std::string();
    spend(work_per_step + 4 * pass.text.size());
    return fits(pass.text) ? "" : cause;
  };
}

/// valijson lets 4.5 pass for a multiple of 2, and refuses 19.99 as one of 0.01.
Test test_multiple(const Json& divisor) {
  if (!divisor.is_number() || divisor <= 0) throw std::runtime_error("it must be a number above 0");
  return
      [divisor, cause = fmt::format("It must be a multiple of {}.", divisor.dump())](const Value& value, const Path&) {
        if (!value.isNumber()) return std::string();
        if (value.isInteger() && divisor.is_number_integer())
          return value.getInteger() % divisor.get<std::int64_t>() == 0 ? "" : cause;
        const double quotient = value.getNumber() / divisor.get<double>();
        const double rounding = divisor.is_number_integer() ? 0 : 0x1p-51 * std::abs(quotient);
        return std::abs(quotient - std::round(quotient)) <= rounding ? "" : cause;
      };
}

/// Leaves the error that says most: the first of the deepest. A wrong constant ranks below the faults beside it, since
/// it tends to mark a choice that was not meant, and last come valijson's notes that some subschema failed.
void keep_best(Errors& errors) {
  constexpr std::string_view among_choices = " No choice in anyOf or oneOf fits; this is the nearest.";
  Errors::Error best = *std::ranges::max_element(errors, {}, [](const Errors::Error& error) -> std::size_t {
    if (error.description.starts_with("Failed to validate")) return 0;
    return 2 * error.context.size() + (error.description.starts_with("It must equal") ? 0 : 3);
  });
  for (const Errors::Error& error : errors) {
    if (error.description.ends_with("Of constraint.") && !best.description.ends_with(among_choices))
      best.description += among_choices;
  }
  errors = {};
  errors.pushError(best);
}

}  // namespace

bool Guard::validate(const Value& value, const Path& path, Errors* errors) const {
  if (is_too_deep(pass.stack)) throw invalid("data", "data is nested too deep to check against its schema");
  if (errors && errors == pass.errors && errors->numErrors() > 0) throw invalid("data", "one fault is enough");
  if (errors && errors->numErrors() > 1) keep_best(*errors);

  // valijson copies the path for each subschema and error, and a string for each look at it.
  std::size_t path_work = 0;
  for (const std::string& step : path) path_work += (step.size() < 16 ? 6 : 50) + step.size() / 4;
  if (errors && errors != pass.errors) spend((2 + names) * (work_per_step + path_work));
  if (value.isString()) pass.text = value.getString();
  spend(work_per_step + 30 * names + path_work + (value.isString() ? pass.text.size() / 4 : 0));

  return std::ranges::all_of(tests, [&](const Test& test) {
    const std::string cause = test(value, path);
    if (errors && !cause.empty()) errors->pushError(path, cause);
    return cause.empty();
  });
}

Test test_for(std::string_view keyword, const Json& operand) {
  if (keyword == "const") return test_choices(Json::array({operand}));
  if (keyword == "enum") return test_choices(operand);
  if (keyword == "multipleOf") return test_multiple(operand);
  if (keyword == "uniqueItems" && operand.get<bool>()) return test_unique;
  if (keyword == "pattern")
    return test_text(search_for(operand), fmt::format("It must match {}.", excerpt(operand.get<std::string>())));
  if (keyword == "format" && operand == "date") return test_text(is_date, "It must be a date, such as 2026-01-02.");
  if (keyword == "format" && operand == "time") return test_text(is_time, "It must be a time, such as 15:04:05Z.");
  if (keyword == "format" && operand == "date-time")
    return test_text(is_date_time, "It must be a date-time, such as 2026-01-02T15:04:05Z.");
  if (keyword != "minLength" && keyword != "maxLength") return nullptr;

  // valijson stops counting at a NUL.
  if (!operand.is_number_integer() || operand < 0) throw std::runtime_error("it must be a whole number, 0 or more");
  const auto fits = [is_least = keyword == "minLength", bound = operand.get<std::size_t>()](std::string_view text) {
    return is_least ? count_characters(text) >= bound : count_characters(text) <= bound;
  };
  return test_text(
      fits, fmt::format("Its length must be at {} {}.", keyword == "minLength" ? "least" : "most", operand.dump()));
}

Test test_key(const std::string& pattern) {
  return [search = search_for(pattern)](const Value&, const Path& path) {
    return search(key_in(path.back())) ? "" : "Another key.";
  };
}

Test test_whole() {
  return [](const Value& value, const Path&) {
    return value.isDouble() && std::trunc(value.getDouble()) != value.getDouble() ? "It must be an integer." : "";
  };
}

Test blame_property_name() {
  return [](const Value&, const Path&) {
    return fmt::format("The name {} does not fit propertyNames.", excerpt(pass.text));
  };
}

bool is_too_deep(const void* start) {
  constexpr std::uintptr_t most = 2 << 20;  // A quarter of a thread's usual stack.
  return reinterpret_cast<std::uintptr_t>(start) > reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) + most;
}

std::string place_of(std::string_view root, const Path& path) {
  std::string place(root);
  for (std::size_t i = 1; i < path.size(); ++i) {
    const auto key = key_in(path[i]);
    if (i <= 6 || i + 6 >= path.size()) {
      place += fmt::format("/{}{}", truncated(key, 40), key.size() > 40 ? "..." : "");
    } else if (i == 7) {
      place += "/...";
    }
  }
  return place;
}

void enforce(const Rules& rules, const Json& data, std::size_t bytes, std::chrono::nanoseconds& spare_time) {
  const auto fits = [&](Errors* errors) {
    pass = {work_per_byte * (bytes + rules.size + 512), __builtin_frame_address(0), errors, {}, &spare_time};
    return valijson::Validator().validate(rules.schema, Adapter(data), errors);
  };
  // Asked for errors, valijson goes on after a failure, so only data that has failed pays for that.
  if (fits(nullptr)) return;
  Errors errors;
  try {
    fits(&errors);
  } catch (const Error&) {  // A guard ends the pass after the first fault, or at a bound.
    if (errors.numErrors() == 0)
      throw invalid("data", "data does not fit its schema; finding where takes too much work");
  }
  keep_best(errors);
  throw invalid("data", "{}: {}", place_of("data", errors.begin()->context),
                truncated(errors.begin()->description, 250));
}

}  // namespace ramen::json_schema
