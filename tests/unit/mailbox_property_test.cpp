#include <doctest/doctest.h>

#include <map>
#include <ostream>
#include <tuple>

#include "core/mailbox.hpp"
#include "dice.hpp"
#include "entries.hpp"
#include "mailbox_model.hpp"

namespace ramen::test {
namespace {

/// Does the same random things to a mailbox and to the model, and compares all that can be seen of them.
class Trial final : public Mailbox::Observer {
 public:
  explicit Trial(Dice& dice) : dice_(dice) {
    limits_.mailbox_messages = dice.pick(std::array<std::size_t, 4>{1, 3, 8, 40});
    if (dice.one_in(3)) limits_.mailbox_bytes = 10 + dice.below(60);
  }

  void step() {
    const auto roll = dice_.below(100);
    if (roll < 40) {
      push();
    } else if (roll < 68) {
      take();
    } else if (roll < 76) {
      const Seq seq = some_seq();
      REQUIRE(mailbox_.ack(seq, *this) == model_.ack(seq));
    } else if (roll < 85) {
      connect();
    } else if (roll < 88) {
      mailbox_.close();
      model_.open = false;
    } else if (roll < 96) {
      pass_time();
    } else if (roll < 97) {
      mailbox_.remove_if(
          [](const LogEntry& entry) {
            return entry.message().topic() == "a" ? std::optional(Fate::dropped) : std::nullopt;
          },
          *this);
      model_.revoke("a");
    } else {
      restart();
    }
    compare();
  }

  void on_leave(LogEntry& entry, Fate fate, bool ever_sent) override {
    const Message& message = entry.message();
    // When an expired message goes is up to the mailbox.
    if (message.expires_at <= now_) return;
    departures_.push_back({message.position, fate, ever_sent});
  }

  bool may_exceed(std::size_t /*excess*/) override { return keeping_up_; }

 private:
  void push() {
    const Position position = ++last_position_;
    Sample sample{std::to_string(position).append(dice_.below(12), '.')};
    sample.priority = static_cast<Priority>(dice_.below(3));
    sample.ttl = std::chrono::seconds(dice_.one_in(3) ? 1 + dice_.below(10) : 10);
    sample.topic = dice_.pick(std::array{"", "", "a", "b"});
    sample.dedup_key = dice_.pick(std::array{"", "", "", "", "j", "k"});
    const auto message = sample.make(position, now_);
    keeping_up_ = dice_.one_in(2);
    mailbox_.push(entries_.of(message), now_, limits_, *this);
    model_.push(message, limits_, keeping_up_);
  }

  void take() {
    if (!model_.open) return;
    const auto delivery = mailbox_.take(now_, *this);
    const auto description = describe(delivery);
    REQUIRE(description == describe(model_.take()));
    if (!delivery) return;
    REQUIRE(delivery->seq > std::exchange(last_taken_, delivery->seq));
    REQUIRE(named_.try_emplace(delivery->seq, description).first->second == description);
  }

  Seq some_seq() {
    if (dice_.one_in(12)) return model_.last_seq + 1 + dice_.below(3);
    return dice_.one_in(3) ? 0 : model_.last_seq - dice_.below(std::min<Seq>(model_.last_seq, 12) + 1);
  }

  void connect() {
    last_taken_ = some_seq();
    mailbox_.open(last_taken_, false, *this);
    model_.connect(last_taken_);
  }

  void pass_time() {
    now_ += std::chrono::seconds(1);
    model_.expire(now_);
    if (dice_.one_in(2)) return;
    mailbox_.expire(now_, *this);
    REQUIRE(mailbox_.next_expiry() > now_);
    REQUIRE(mailbox_.size() == model_.items.size() - (model_gap() == Gap::none ? 0 : 1));
  }

  void restart() {
    const bool crashed = dice_.one_in(3);
    Numbering numbering = mailbox_.numbering();
    if (crashed) {
      numbering.last_seq += 5;
      numbering.gap_seq = 0;
      model_.void_numbers(5);
    }
    Mailbox restored(Mailbox::Owner::device, numbering);
    mailbox_.for_each([&](LogEntry& entry, Seq seq, bool ever_sent) {
      restored.restore(EntryRef(&entry), crashed ? 0 : seq, ever_sent, now_, Limits(), *this);
    });
    mailbox_ = std::move(restored);
    model_.open = false;
  }

  Gap model_gap() const { return model_.items.empty() ? Gap::none : model_.items.front().gap; }

  void compare() {
    std::vector<std::tuple<Position, Seq, bool>> held;
    auto expected = held;
    Time first_expiry = never;
    mailbox_.for_each([&](const LogEntry& entry, Seq seq, bool ever_sent) {
      const Message& message = entry.message();
      first_expiry = std::min(first_expiry, message.expires_at);
      if (message.expires_at > now_) held.emplace_back(message.position, seq, ever_sent);
    });
    for (const auto& item : model_.items) {
      if (item.message) expected.emplace_back(item.message->position, item.seq, item.ever_sent);
    }
    REQUIRE(held == expected);
    REQUIRE(mailbox_.next_expiry() <= first_expiry);
    REQUIRE(name_of(mailbox_.gap()) == name_of(model_gap()));
    REQUIRE(mailbox_.last_seq() == model_.last_seq);
    REQUIRE(std::exchange(departures_, {}) == std::exchange(model_.departures, {}));
  }

  Dice& dice_;
  Limits limits_;
  Time now_ = start;
  Entries entries_;
  Mailbox mailbox_;
  MailboxModel model_;
  Position last_position_ = 0;
  std::vector<MailboxModel::Departure> departures_;
  std::map<Seq, std::string> named_;
  Seq last_taken_ = 0;
  bool keeping_up_ = false;
};

TEST_CASE("mailbox: agrees with a naive model, whatever happens to it") {
  INFO("RAMEN_TEST_SEED=", seed());
  Dice dice;
  for (int round = 0; round < 150; ++round) {
    Trial trial(dice);
    for (int step = 0; step < 250; ++step) {
      INFO("round ", round, ", step ", step);
      trial.step();
    }
  }
}

}  // namespace
}  // namespace ramen::test
