#include "core/mailbox.hpp"

#include <doctest/doctest.h>

#include <ostream>

#include "entries.hpp"
#include "messages.hpp"

namespace ramen::test {
namespace {

using namespace std::chrono_literals;
using enum Priority;

struct MailboxFixture : Mailbox::Observer {
  virtual ~MailboxFixture() = default;

  void push(const Sample& sample) { mailbox.push(entries.of(sample.make(++position, now)), now, limits, *this); }
  bool ack(Seq seq) { return mailbox.ack(seq, *this); }
  std::string take() { return describe(mailbox.take(now, *this)); }
  std::string take_all() {
    return describe_all([this] { return mailbox.take(now, *this); });
  }
  std::string connect(Seq handled) {
    mailbox.open(handled, false, *this);
    return take_all();
  }

  void on_leave(LogEntry& entry, Fate fate, bool /*ever_sent*/) override {
    append_word(left, std::string(entry.message().json()).append("/").append(name_of(fate)));
  }
  bool may_exceed(std::size_t /*excess*/) override { return keeping_up; }

  Entries entries;
  Limits limits;
  Mailbox mailbox;
  Time now = start;
  Position position = 0;
  bool keeping_up = false;
  std::string left;
};

TEST_CASE_FIXTURE(MailboxFixture, "mailbox: sends by priority, then by age, numbering as it sends") {
  for (const auto& sample : {Sample{"l", low}, {"m1"}, {"h", high}, {"m2"}}) push(sample);
  CHECK(mailbox.last_seq() == 0);
  CHECK(connect(0) == "1:h 2:m1 3:m2 4:l");
}

TEST_CASE_FIXTURE(MailboxFixture, "mailbox: connecting acknowledges, and the rest keep their numbers") {
  for (const char* label : {"a", "b", "c", "d", "e"}) push({label});
  connect(0);
  CHECK(connect(2) == "3:c 4:d 5:e");
  CHECK(connect(0) == "3:c 4:d 5:e");
  CHECK(left == "a/acked b/acked");
}

TEST_CASE_FIXTURE(MailboxFixture, "mailbox: no ack removes an overtaken message") {
  push({"low", low});
  CHECK(connect(0) == "1:low");
  push({"high", high});
  CHECK(take() == "2:high");
  mailbox.open(0, false, *this);
  CHECK(take() == "2:high");
  SUBCASE("acknowledged on the connection") {
    CHECK(ack(2));
    CHECK(take_all() == "3:low");
  }
  SUBCASE("acknowledged by connecting") {
    CHECK(connect(2) == "3:low");
  }
  SUBCASE("acknowledged late, after another connection began") {
    mailbox.open(0, false, *this);
    CHECK(ack(2));
    CHECK(take_all() == "3:low");
  }
}

TEST_CASE_FIXTURE(MailboxFixture, "mailbox: a number that was never given acknowledges nothing") {
  push({"a"});
  connect(0);
  CHECK_FALSE(ack(2));
  CHECK(connect(100) == "101:gap/reset 102:a");
  CHECK(connect(100) == "101:gap/reset 102:a");
  CHECK(connect(101) == "102:a");
}

TEST_CASE_FIXTURE(MailboxFixture, "mailbox: a message is offered until its TTL ends, which causes no gap") {
  push({"long", medium, 30s});
  push({"short", medium, 10s});
  now += 10s - 1us;
  CHECK(connect(0) == "1:long 2:short");
  now += 1us;
  CHECK(connect(0) == "1:long");
  CHECK(left == "short/expired");
}

TEST_CASE_FIXTURE(MailboxFixture, "mailbox: dedup goes by key and topic, whatever the priority") {
  push({.label = "old", .priority = high, .dedup_key = "k"});
  push({.label = "topical", .topic = "t", .dedup_key = "k"});
  push({.label = "other", .dedup_key = "j"});
  CHECK(connect(0) == "1:old 2:topical 3:other");
  push({.label = "new", .priority = low, .dedup_key = "k"});
  CHECK(ack(1));
  CHECK(connect(0) == "2:topical 3:other 4:new");
  CHECK(left == "old/replaced");
}

TEST_CASE_FIXTURE(MailboxFixture, "mailbox: a message that had expired is not called replaced") {
  push({.label = "old", .ttl = 1s, .dedup_key = "k"});
  now += 1s;
  push({.label = "new", .dedup_key = "k"});
  CHECK(left == "old/expired");
}

TEST_CASE_FIXTURE(MailboxFixture, "mailbox: when full") {
  limits.mailbox_messages = 2;
  SUBCASE("it drops the oldest of the lowest priority, which may be the one arriving") {
    for (const auto& sample : {Sample{"m1"}, {"m2"}, {"l", low}, {"h", high}}) push(sample);
    CHECK(left == "l/dropped m1/dropped");
    CHECK(connect(0) == "1:gap/overflow 2:h 3:m2");
  }
  SUBCASE("it does not hide a reset that has yet to be told") {
    mailbox.lose(Gap::reset);
    for (const char* label : {"a", "b", "c"}) push({label});
    CHECK(connect(0) == "1:gap/reset 2:b 3:c");
  }
  SUBCASE("bytes count as well") {
    limits.mailbox_bytes = 5;
    push({"abc"});
    push({"def"});
    CHECK(connect(0) == "1:gap/overflow 2:def");
  }
  SUBCASE("expiry and dedup act first") {
    push({.label = "a", .dedup_key = "k"});
    push({"b", high, 1s});
    push({.label = "c", .dedup_key = "k"});
    now += 1s;
    push({"d"});
    CHECK(connect(0) == "1:c 2:d");
    CHECK(left == "a/replaced b/expired");
  }
  SUBCASE("a reader that never acknowledges misses nothing") {
    keeping_up = true;
    connect(0);
    for (const auto& sample : {Sample{"a"}, {"b"}, {"c", low}, {"d"}, {"e"}, {"f"}}) push(sample);
    CHECK(take_all() == "1:a 2:b 3:d 4:e 5:f 6:c");
    mailbox.shrink(limits, now, *this);
    CHECK(mailbox.size() == 2);
    CHECK(connect(6).empty());
  }
  SUBCASE("what was dropped after sending is a gap only for a device that comes back below it") {
    push({"a"});
    push({"b"});
    connect(0);
    push({"c"});
    CHECK(take_all() == "3:c");
    SUBCASE("at it") {
      CHECK(connect(1) == "2:b 3:c");
    }
    SUBCASE("below it") {
      CHECK(connect(0) == "4:gap/overflow 5:b 6:c");
    }
  }
  SUBCASE("the gap never expires, and an ack of an earlier one does not remove it") {
    for (const char* label : {"a", "b", "c"}) push({label});
    mailbox.open(0, false, *this);
    CHECK(take() == "1:gap/overflow");
    push({"d"});
    now += 24h;
    CHECK(connect(1) == "2:gap/overflow");
    CHECK(connect(2).empty());
  }
}

TEST_CASE_FIXTURE(MailboxFixture, "mailbox: a number from another epoch acknowledges nothing, even 0") {
  push({"a"});
  push({"b"});
  connect(0);
  SUBCASE("at 0") {
    mailbox.open(0, true, *this);
  }
  SUBCASE("at a number that this mailbox gave too") {
    mailbox.open(2, true, *this);
  }
  CHECK(take() == "3:gap/reset");
  CHECK(ack(2));
  CHECK(take_all() == "4:a 5:b");
}

TEST_CASE_FIXTURE(MailboxFixture, "mailbox: a default TTL that ends is a gap, unless the device had the message") {
  push({.label = "a", .has_default_ttl = true});
  SUBCASE("never sent") {
    push({"b", medium, 1h});
    now += default_ttl;
    CHECK(connect(0) == "1:gap/expired 2:b");
  }
  SUBCASE("sent") {
    connect(0);
    now += default_ttl;
    mailbox.expire(now, *this);
    CHECK(take_all().empty());
    SUBCASE("and handled") {
      CHECK(connect(1).empty());
    }
    SUBCASE("and lost on the way") {
      CHECK(connect(0) == "2:gap/expired");
    }
  }
  SUBCASE("it hides no other reason") {
    mailbox.lose(Gap::reset);
    now += default_ttl;
    mailbox.expire(now, *this);
    CHECK(connect(0) == "1:gap/reset");
  }
}

}  // namespace
}  // namespace ramen::test
