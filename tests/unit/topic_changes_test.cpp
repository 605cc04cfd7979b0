#include "core/topic_changes.hpp"

#include "refusal.hpp"
#include "shard_fixture.hpp"

namespace ramen::test {
namespace {

DeviceTopics holding(const Topics& own, const Topics& granted = {}, std::uint64_t version = 0) {
  return {topic_set(own), {topic_set(granted), version}};
}

NewTopics after_change(const DeviceTopics& before, TopicChange::Kind kind, const std::string& topic,
                       const std::optional<TopicSet>& token = {}, const Grants* grants = nullptr) {
  TopicChange change{alices("phone"), kind, topic};
  change.principal.topics = token;
  return topics_after(before, change, grants, Limits());
}

TEST_CASE("topic changes: a client's own changes leave its grants") {
  const NewTopics unsubscribed = after_change(holding({"a", "b/x"}, {"b"}), TopicChange::Kind::remove, "b");
  CHECK(unsubscribed.apart.own.list() == Topics{"a"});
  CHECK(unsubscribed.all.list() == Topics{"a", "b"});
  CHECK_FALSE(unsubscribed.takes_any_back());

  ConnectRequest request;
  request.topics = TopicSet();
  const NewTopics connected = topics_after(holding({"a"}, {"b"}), request, nullptr, {});
  CHECK(connected.all.list() == Topics{"b"});
  CHECK_FALSE(connected.takes_back("a"));
}

TEST_CASE("topic changes: a token may subscribe within its claim, or within a grant") {
  const auto outcome = [](const std::string& topic) {
    return refusal([&] { after_change(holding({}, {"b/x"}), TopicChange::Kind::add, topic, topic_set({"a"})); });
  };
  CHECK(outcome("a/1") == "accepted");
  CHECK(outcome("b/x/1") == "accepted");
  CHECK(outcome("b").starts_with("403 topic_forbidden: "));

  ConnectRequest request;
  request.topics = topic_set({"b"});
  request.allowed = TopicSet();
  const Grants grants{topic_set({"b"})};
  CHECK(refusal([&] { topics_after({}, request, &grants, {}); }) == "accepted");
  CHECK(refusal([&] { topics_after({}, request, nullptr, {}); }).starts_with("403 topic_forbidden: "));
}

TEST_CASE("topic changes: a narrower token takes back what no grant covers, on connecting and on renewing") {
  const DeviceTopics before = holding({"a", "b/x", "c"}, {"b"});
  ConnectRequest request;
  request.allowed = topic_set({"a"});
  for (const NewTopics& after : {topics_after(before, request, nullptr, {}),
                                 after_change(before, TopicChange::Kind::renew, "", request.allowed)}) {
    CHECK(after.apart.own.list() == Topics{"a", "b/x"});
    CHECK(after.takes_back("c/1"));
    CHECK(after.takes_back("dropped/earlier"));
    CHECK_FALSE(after.takes_back("a/1"));
    CHECK_FALSE(after.takes_back("b/y"));
  }
}

TEST_CASE("topic changes: taking a grant back takes own topics below it, but not what a wider one covers") {
  const Grants none;
  const NewTopics narrow = after_change(holding({"a/x/1", "b"}, {"a/x"}), TopicChange::Kind::regrant, "a/x", {}, &none);
  CHECK(narrow.all.list() == Topics{"b"});
  CHECK(narrow.takes_back("a/x/2"));
  const NewTopics wide = after_change(holding({"a"}, {"a/x"}), TopicChange::Kind::regrant, "a/x", {}, &none);
  CHECK(wide.all.list() == Topics{"a"});
  CHECK_FALSE(wide.takes_back("a/x"));
}

TEST_CASE("topic changes: a device makes up for a missed change of grants, and ignores an overtaken one") {
  const DeviceTopics before = holding({"a/x"}, {"a"}, 2);
  const Grants newer{topic_set({"b"}), 3};
  const NewTopics after = topics_after(before, ConnectRequest(), &newer, {});
  CHECK(after.all.list() == Topics{"a/x", "b"});
  CHECK(after.takes_back("a/y"));
  CHECK_FALSE(after.takes_back("a/x"));
  const Grants older{topic_set({"b"}), 1};
  CHECK(topics_after(before, ConnectRequest(), &older, {}).all.list() == Topics{"a"});
}

TEST_CASE("topic changes: grants absorb narrower ones, and have a bound that a repeat does not meet") {
  Limits limits;
  limits.subscriptions = 2;
  const auto grant = [&](const std::string& topic) {
    return grants_after(topic_set({"a/x", "a/y"}), {"alice", TopicChange::Kind::add, topic}, limits).list();
  };
  CHECK(grant("a") == Topics{"a"});
  CHECK(refusal([&] { grant("b"); }).starts_with("400 too_many_subscriptions: "));
  limits.subscriptions = 1;
  CHECK(grant("a/x/1") == Topics{"a/x", "a/y"});
}

TEST_CASE("topic changes: a backend that names no device must not make one beside the user's others") {
  const auto outcome = [](const std::vector<DeviceName>& names) {
    return refusal([&] { check_assumed_device(alices("default"), names); });
  };
  CHECK(outcome({}) == "accepted");
  CHECK(outcome({{"phone"}, {"default", "rides"}}) == "accepted");
  CHECK(outcome({{"phone"}}).starts_with("409 device_required: "));
}

}  // namespace
}  // namespace ramen::test
