#include "gateway/store/redis/publisher.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/idempotency.hpp"
#include "core/internal_users.hpp"
#include "gateway/store/redis/values.hpp"
#include "protocol/message_json.hpp"

namespace ramen {
namespace {

using redis::Command;
using redis::Reply;
using redis::Safety;

/// After the id in a topic's idempotency key: every subscriber has the message. Without it, a repeat finishes the job.
constexpr std::string_view completed_mark = "+";

}  // namespace

class RedisPublisher::Round : public std::enable_shared_from_this<Round> {
 public:
  explicit Round(RedisPublisher& owner) : context_(owner.context_), users_(owner.users_), wakes_(owner.wakes_) {}

  /// Redis does nothing else while it runs a function, so what one user may be given at once is bounded.
  bool is_full() const { return items_.size() >= 1000 || bytes_ >= 4 * mib; }

  void add(std::vector<Publication> publications, Origin origin, Done<std::vector<MessageId>> done) {
    for (Publication& publication : publications) {
      const bool waits =
          origin == Origin::chat || context_.settings.redis_wait_all || publication.message->priority == Priority::high;
      bytes_ += publication.message->json().size();
      items_.push_back({std::move(publication), requests_.size(), origin, waits ? Safety::replica : Safety::primary});
    }
    requests_.push_back({std::move(done)});
  }

  void start() {
    started_ = instant_now();
    const Join join([self = shared_from_this()](const auto&) { self->choose_recipients(); });
    for (Item& item : items_) {
      if (item.claims_key()) claim_key(item, join);
      for (const auto held : covering_topics(item.publication.message->topic())) {
        const auto [entry, is_new] = audiences_.try_emplace(std::string(held));
        if (is_new) read_audience(entry->first, "0", nullptr, join);
      }
    }
    join.finish();
  }

 private:
  struct Request {
    Done<std::vector<MessageId>> done;
    std::vector<MessageId> ids = {};
    std::optional<Error> error = {};
    std::size_t bytes = 0;             ///< Of all the copies that it would make.
    Priority lowest = Priority::high;  ///< Of its messages that may be refused for want of room.
    Charge reserved = {};
  };

  struct Item {
    bool claims_key() const {
      return publication.users.empty() && !publication.idempotency_key.empty() && origin != Origin::event;
    }

    std::string scope(std::string_view user) const {
      if (publication.idempotency_key.empty()) return {};
      return publication.users.empty() ? topic_key_scope(publication) : user_key_scope(publication, user);
    }

    Publication publication;
    std::size_t request;
    Origin origin;
    Safety safety;
    std::string facts = {};
    std::string body = {};
    bool is_new = false;        ///< To at least one recipient.
    bool is_completed = false;  ///< By an earlier request.
    MessageId first_id = {};
  };

  struct Audience {
    std::unordered_set<std::string> users;
    std::size_t devices = 0;  ///< With those that have only just left.
    std::optional<Error> error;
  };

  void fail(const Item& item, const Error& error) { requests_[item.request].error = error; }

  void claim_key(Item& item, const Join& join) {
    const std::string key = context_.layout.topic_key(item.scope(""));
    const auto window_ms = static_cast<std::uint64_t>(idempotency_window / std::chrono::milliseconds(1));
    join.add();
    context_.client.call(
        key, Command("SET", key, item.publication.message->id.text(), "NX", "GET", "PX", window_ms),
        [this, &item, join](const Result<Reply>& first) {
          if (!first) fail(item, first.error());
          if (first && !first->text().empty()) {
            auto& message = item.publication.message;
            const Time now = message->published_at;
            item.first_id = redis_values::id_in(first->text());
            item.is_completed = first->text().ends_with(completed_mark);
            message = make_message(draft_of(*message, now), item.first_id, now);
          }
          join.finish();
        },
        item.safety);
  }

  /// A cursor means something only to the process that gave it, so the reading starts again if the set has moved.
  void read_audience(const std::string& topic, std::string_view cursor, const redis::Node* giver, const Join& join) {
    const auto on_page = [this, &topic, giver, join](const Result<Reply>& page) {
      Audience& audience = audiences_.at(topic);
      const redis::Node* node = context_.client.answering();
      if (page && giver && giver != node) {
        audience.devices = 0;
        read_audience(topic, "0", nullptr, join);
      } else if (page) {
        for (const Reply user : (*page)[1]) audience.users.emplace(user.text());
        audience.devices += (*page)[1].size();
        if ((*page)[0].text() != "0") read_audience(topic, (*page)[0].text(), node, join);
      } else {
        audience.error = page.error();
      }
      join.finish();
    };
    join.add();
    context_.call("subscribers", context_.layout.topic(topic), on_page, cursor);
  }

  /// Fails the requests whose audience is not known, or has no room. An event tells of what has happened already.
  void admit() {
    for (const Item& item : items_) {
      const Message& message = *item.publication.message;
      std::size_t copies = item.publication.users.size();
      for (const auto held : covering_topics(message.topic())) {
        const Audience& audience = audiences_.find(held)->second;
        if (audience.error) fail(item, *audience.error);
        copies += audience.devices;
      }
      if (item.is_completed) continue;
      Request& request = requests_[item.request];
      request.bytes += copies * message.footprint();
      if (item.origin != Origin::event) request.lowest = std::max(request.lowest, message.priority);
    }
    for (Request& request : requests_) {
      if (!request.error) request.error = context_.memory.refusal_of(request.lowest, request.bytes);
      if (!request.error) request.reserved = context_.memory.reserve(request.bytes);
    }
  }

  void choose_recipients() {
    admit();
    for (Item& item : items_) {
      if (item.is_completed || requests_[item.request].error) continue;
      const auto add = [&](std::string_view user) {
        auto& queued = by_user_[user];
        if (queued.empty() || queued.back() != &item) queued.push_back(&item);
      };
      for (const auto& user : item.publication.users) add(user);
      for (const auto held : covering_topics(item.publication.message->topic())) {
        for (const auto& user : audiences_.find(held)->second.users) add(user);
      }
      item.is_new = item.publication.users.empty() && item.first_id == MessageId();
      item.facts = redis_values::facts_of(*item.publication.message);
      item.body = redis_values::body_of(item.publication.message);
    }
    next_user_ = by_user_.begin();
    enqueue_more();
  }

  /// A window at a time, so that a large topic neither fills memory nor holds up other calls for long.
  void enqueue_more() {
    for (; next_user_ != by_user_.end() && bytes_in_flight_ < 256 * kib; ++next_user_) {
      enqueue(std::string(next_user_->first), next_user_->second);
    }
    if (bytes_in_flight_ == 0) complete_keys();
  }

  void enqueue(const std::string& user, const std::vector<Item*>& items) {
    Command command = users_.function("enqueue", user);
    Safety safety = Safety::primary;
    for (const Item* item : items) {
      command.add(item->scope(user));
      is_internal(user) ? command.add(redis_values::internal_facts_of(*item->publication.message))
                        : command.add(item->facts);
      command.add(item->body);
      safety = std::max(safety, item->safety);
    }
    const std::size_t bytes = command.bytes();
    bytes_in_flight_ += bytes;
    const auto on_reply = [this, self = shared_from_this(), &items, bytes](const Result<Reply>& first_ids) {
      for (std::size_t i = 0; i < items.size(); ++i) {
        Item& item = *items[i];
        if (!first_ids) {
          fail(item, first_ids.error());
        } else if (!item.publication.users.empty()) {
          const auto first_id = (*first_ids)[i].text();
          item.is_new = item.is_new || first_id.empty();
          item.first_id = std::max(item.first_id, redis_values::id_in(first_id));
        }
      }
      bytes_in_flight_ -= bytes;
      enqueue_more();
    };
    users_.call(user, std::move(command), on_reply, safety);
  }

  void complete_keys() {
    for (Request& request : requests_) context_.memory.settle(std::move(request.reserved));
    // The wake-ups are written before the answers, in case this gateway dies between the two.
    wakes_.flush();
    const Join join([this, self = shared_from_this()](const auto&) { context_.loop.post([self] { self->answer(); }); });
    for (const Item& item : items_) {
      if (!item.claims_key() || item.is_completed || requests_[item.request].error) continue;
      const std::string key = context_.layout.topic_key(item.scope(""));
      const std::string value = item.publication.message->id.text().append(completed_mark);
      context_.client.call(key, Command("SET", key, value, "XX", "KEEPTTL"), join.step());
    }
    join.finish();
  }

  void answer() {
    for (const Item& item : items_) {
      Request& request = requests_[item.request];
      request.ids.push_back(item.is_new ? item.publication.message->id : item.first_id);
      if (item.is_new && !request.error && item.origin != Origin::event && !is_for_queue(item.publication)) {
        ++context_.stats.published;
      }
    }
    context_.stats.commit_time.record(std::chrono::duration_cast<Duration>(instant_now() - started_));
    for (Request& request : requests_)
      request.error ? request.done(*request.error) : request.done(std::move(request.ids));
  }

  using ItemsByUser = std::unordered_map<std::string_view, std::vector<Item*>>;

  RedisContext& context_;
  UserCalls& users_;
  Wakes& wakes_;
  std::vector<Request> requests_;
  std::vector<Item> items_;
  std::size_t bytes_ = 0;
  TextMap<Audience> audiences_;  ///< By the topic that they hold.
  ItemsByUser by_user_;
  ItemsByUser::iterator next_user_;
  std::size_t bytes_in_flight_ = 0;
  Instant started_;
};

void RedisPublisher::publish(std::vector<Publication> publications, Origin origin, Done<std::vector<MessageId>> done) {
  if (!gathering_ || gathering_->is_full()) {
    gathering_ = std::make_shared<Round>(*this);
    context_.loop.post([this, round = gathering_] {
      if (gathering_ == round) gathering_.reset();
      round->start();
    });
  }
  gathering_->add(std::move(publications), origin, std::move(done));
}

}  // namespace ramen
