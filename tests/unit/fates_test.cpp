#include <doctest/doctest.h>

#include <map>
#include <nlohmann/json.hpp>
#include <ostream>

#include "core/fate_book.hpp"
#include "messages.hpp"
#include "protocol/fate_json.hpp"

namespace ramen::test {
namespace {

using namespace std::chrono_literals;

/// One record, of the message whose id ends in `number`. Its type is its owner's name.
std::string fate_record(const std::string& owner, Position number, MessageState state, Time time = start,
                        std::string_view device = "phone") {
  FateWriter writer;
  writer.add({owner, time, device, "default"}, state, *Sample{owner}.make(number, start));
  return writer.take();
}

/// As in `2:acked 1:dropped`.
std::string states_in(const Fates& fates) {
  std::string words;
  for (const auto& [id, fate] : fates.messages())
    append_word(words, std::to_string(id.low).append(":").append(name_of(fate.state())));
  return words;
}

TEST_CASE("fates: a run of records shares frames, and each keeps its own facts") {
  const std::vector<Sample> samples{{"a"},
                                    {"a"},
                                    {"b"},
                                    {"b", Priority::low},
                                    {"b", Priority::low, 2h},
                                    {.label = "b", .device = "phone"},
                                    {.label = "b", .app = "rides"},
                                    {"b"},
                                    {""}};
  constexpr Position count = 300;
  FateWriter writer;
  FateWriter::Run run = 0;
  for (Position i = 0; i < count; ++i) {
    const auto message = samples[i % samples.size()].make(i, start + 1ms * i);
    writer.add(run, {"alice", start + 1min, "phone", "rides"}, MessageState::acked, *message, i % 2 == 0);
    if (i % 100 == 0) writer.add({"bob", start}, MessageState::acked, *message);
  }
  CHECK(writer.frames().size() < count * 40);
  Fates fates({.user = "alice", .limit = count}, start);
  fates.add(writer.take());
  REQUIRE(fates.messages().size() == count);
  for (const auto& [id, fate] : fates.messages()) {
    const Sample& sample = samples[id.low % samples.size()];
    CHECK((fate.type == sample.label && fate.priority == sample.priority));
    CHECK((fate.address == DeviceName{sample.device, sample.app}));
    CHECK((fate.published_at == start + 1ms * id.low && fate.expires_at == fate.published_at + sample.ttl));
    REQUIRE(fate.devices.size() == 1);
    const auto& device = fate.devices.front();
    CHECK((device.name == DeviceName{"phone", "rides"} && device.time == start + 1min));
    CHECK(device.was_sent == (id.low % 2 == 0));
  }
}

TEST_CASE("fates: a record that is cut short is damaged") {
  const std::string whole = fate_record("alice", 1, MessageState::acked);
  for (std::size_t size = 1; size < whole.size(); ++size)
    CHECK_THROWS_AS(Fates({.user = "alice"}, start).add(whole.substr(0, size)), encoding::Damaged);
}

TEST_CASE("fates: what is pending counts before an ack, an ack before a loss, and any device's ack for the user") {
  using enum MessageState;
  const auto state_of = [](const std::string& a, const std::string& b) {
    Fates forwards({.user = "alice"}, start);
    Fates backwards = forwards;
    forwards.add(a + b);
    backwards.add(b + a);
    CHECK(states_in(forwards) == states_in(backwards));
    return states_in(forwards);
  };
  const auto at = [](std::string_view device, MessageState state, Duration time = {}) {
    return fate_record("alice", 1, state, start + time, device);
  };
  CHECK(state_of(at("phone", acked), at("phone", queued)) == "1:queued");
  CHECK(state_of(at("phone", acked), at("phone", expired, 1s)) == "1:acked");
  CHECK(state_of(at("phone", dropped), at("phone", withdrawn, 1s)) == "1:withdrawn");
  CHECK(state_of(at("phone", acked), at("tablet", sent)) == "1:acked");
  CHECK(state_of(at("phone", queued), at("tablet", sent)) == "1:sent");
  CHECK(state_of(at("phone", dropped), at("", waiting)) == "1:waiting");
}

TEST_CASE("fates: pages go from the newest back, and miss none, whatever the order of the records") {
  std::string records;
  for (const Position number : {3U, 1U, 5U, 2U, 4U, 1U, 5U})
    records += fate_record("alice", number, MessageState::acked);
  const auto page = [&](FateQuery query) {
    query.user = "alice";
    query.limit = 2;
    Fates fates(query, start);
    fates.add(records);
    const auto answer = nlohmann::json::parse(fates_answer(fates));
    std::string words;
    for (const auto& message : answer.at("messages")) words += message.at("id").get<std::string>().back();
    return answer.at("next").is_null() ? words : words + " next " + answer.at("next").get<std::string>().back();
  };
  CHECK(page({}) == "54 next 4");
  CHECK(page({.before = MessageId{0, 4}}) == "32 next 2");
  CHECK(page({.before = MessageId{0, 3}}) == "21");
  CHECK(page({.before = MessageId{0, 1}}).empty());
  CHECK(page({.id = MessageId{0, 3}}) == "3");
}

struct FateBookFixture {
  Fates read(const std::string& user, Time now = start) const {
    Fates fates({.user = user, .limit = 1000}, now);
    book->read(fates);
    return fates;
  }

  void save() {
    book->for_each_unsaved([this](std::uint64_t key, std::string_view bytes) {
      bytes.empty() ? void(pages.erase(key)) : void(pages[key] = bytes);
    });
    book->mark_saved();
  }

  void restart(Time now = start) {
    book.emplace(limits, true);
    for (const auto& [key, bytes] : pages) book->restore(key, bytes, now);
  }

  /// Bob's, a second apart.
  void flood(MessageState state) {
    for (Position i = 0; i < 100; ++i) book->add(fate_record("bob", i, state, start + 1s * i));
    book->trim(start + 100s);
  }

  Limits limits{.fate_bytes = 8 * kib};
  std::optional<FateBook> book{std::in_place, limits, true};
  std::map<std::uint64_t, std::string> pages;
};

TEST_CASE_FIXTURE(FateBookFixture, "fate book: each of many users finds their own records, over many pages") {
  constexpr Position users = 20'000;
  limits = {};
  for (const MessageState state : {MessageState::acked, MessageState::dropped}) {
    std::string frames;
    for (Position i = 0; i < users; ++i)
      frames += fate_record(std::to_string(i), 2 * i + (state == MessageState::acked ? 1 : 0), state);
    book->add(frames);
  }
  for (Position i = 0; i < users; i += 37)
    CHECK(states_in(read(std::to_string(i))) ==
          std::to_string(2 * i + 1) + ":acked " + std::to_string(2 * i) + ":dropped");
}

TEST_CASE_FIXTURE(FateBookFixture, "fate book: a flood pushes out only its own class, and the answer says how far") {
  book->add(fate_record("alice", 1, MessageState::dropped) + fate_record("alice", 2, MessageState::acked) +
            fate_record("alice", 3, MessageState::withdrawn));
  CHECK((read("alice").known_since() == start - fate_time));
  flood(MessageState::heard);
  CHECK((read("alice").known_since() == start - fate_time));
  flood(MessageState::replaced);
  CHECK(states_in(read("alice")) == "2:acked 1:dropped");
  flood(MessageState::acked);
  CHECK(states_in(read("alice")) == "1:dropped");
  CHECK(book->bytes() <= limits.fate_bytes);

  const Fates bobs = read("bob");
  CHECK((bobs.known_since() > start && bobs.known_since() < start + 99s));
  for (Position i = 0; i < 100; ++i) CHECK((start + 1s * i < bobs.known_since() || bobs.messages().contains({0, i})));
}

TEST_CASE_FIXTURE(FateBookFixture,
                  "fate book: a record lasts an hour, and a topic's for an hour past the longest TTL") {
  book->add(fate_record("alice", 1, MessageState::acked) +
            fate_record(FateQuery::topic_owner("alice"), 2, MessageState::heard));
  book->trim(start + fate_time);
  CHECK(states_in(read("alice")) == "1:acked");
  book->trim(start + fate_time + limits.max_ttl);
  CHECK(read("alice").messages().empty());
  Fates on_topic({.topic = "alice"}, start);
  book->read(on_topic);
  CHECK(states_in(on_topic) == "2:heard");
  save();
  book->trim(start + fate_time + limits.max_ttl + 1s);
  save();
  CHECK(book->bytes() == 0);
  CHECK(pages.empty());
}

TEST_CASE_FIXTURE(FateBookFixture, "fate book: its pages give the same answers after a restart, and new ones follow") {
  book->add(fate_record("alice", 1, MessageState::expired));
  save();
  flood(MessageState::replaced);
  save();
  const Fates before = read("bob");
  restart();
  CHECK(states_in(read("bob")) == states_in(before));
  CHECK((read("bob").known_since() == before.known_since()));
  book->add(fate_record("alice", 2, MessageState::expired));
  save();
  restart();
  CHECK(states_in(read("alice")) == "2:expired 1:expired");
}

TEST_CASE_FIXTURE(FateBookFixture, "fate book: after a damaged page, it claims to know nothing from before the start") {
  for (const Position number : {1U, 2U}) book->add(fate_record("alice", number, MessageState::acked));
  save();
  pages.begin()->second.clear();
  for (const Time now : {start + 1s, start + 2s}) {
    restart(now);
    CHECK(states_in(read("alice")) == "2:acked");
    CHECK((read("alice").known_since() == start + 1s));
    save();
  }
}

TEST_CASE_FIXTURE(FateBookFixture, "fate book: erasing leaves nothing of a user in its pages, and all of the others") {
  for (const MessageState state : {MessageState::acked, MessageState::dropped})
    book->add(fate_record("alice", 1, state) + fate_record("bob", 2, state) + fate_record("alice", 3, state));
  save();
  book->erase("alice");
  CHECK(read("alice").messages().empty());
  book->add(fate_record("bob", 4, MessageState::acked));
  save();
  for (const auto& [key, bytes] : pages) CHECK(bytes.find("alice") == bytes.npos);
  restart();
  CHECK(read("alice").messages().empty());
  CHECK(states_in(read("bob")) == "4:acked 2:acked");
}

}  // namespace
}  // namespace ramen::test
