#include "gateway/node/publisher.hpp"

#include "gateway/base/random.hpp"

namespace ramen {

PublishRequest Publisher::read(std::string_view body, const Admission& admission, const std::string& as_user) const {
  const auto types = settings_.types_file.empty() ? nullptr : settings_.types.get();
  const auto parse = [&](const PublishingClient* client) {
    return parse_publish_request(body, settings_.limits, message_ids(), time_now(), {types.get(), client});
  };
  const Principal& principal = admission.principal;
  const bool has_token = principal.role == Principal::Role::client;
  if (!has_token && as_user.empty()) return parse(nullptr);
  if (!has_token) principal.require(Scope::publish);
  const PublishingClient client{has_token ? principal.user : as_user,
                                has_token ? principal.publish : TopicSet({std::string(root_topic)})};
  // Reading it holds up the loop, and so what is refused counts too.
  if (const std::size_t most = 2 * settings_.limits.payload_bytes + 64 * kib; body.size() > most) {
    throw Error(Status::too_large, "request_too_large",
                "a client's request is {} bytes; the most is {} (twice --max-payload-bytes, and 64 KiB)", body.size(),
                most);
  }
  throttles_.publish_bytes.check(admission, client.user, body.size());
  PublishRequest request = parse(&client);
  throttles_.publish.check(admission, client.user, request.publications.size());
  return request;
}

/// `done`, but counting the topics' messages once they are accepted.
Done<std::vector<MessageId>> Publisher::counting_topics(const std::vector<Publication>& publications,
                                                        Done<std::vector<MessageId>> done) {
  std::vector<TopicTraffic> runs;
  for (const Publication& each : publications) {
    const Message& message = *each.message;
    if (!each.users.empty() || message.is_note() || is_reserved(message.topic())) continue;
    if (runs.empty() || runs.back().topic != message.topic()) runs.push_back({std::string(message.topic())});
    ++runs.back().messages;
    runs.back().bytes += message.size();
  }
  if (runs.empty()) return done;
  return [this, runs = std::move(runs), done = std::move(done)](Result<std::vector<MessageId>> ids) {
    const Time now = time_now();
    for (std::size_t i = 0; ids && i < runs.size(); ++i) busy_topics_.count(runs[i], now);
    done(std::move(ids));
  };
}

void Publisher::hand_over(std::vector<Publication> publications, Done<std::vector<MessageId>> done) {
  done = counting_topics(publications, std::move(done));
  const auto is_volatile = [](const Publication& each) { return each.message->is_volatile; };
  if (std::ranges::none_of(publications, is_volatile)) return store_.publish(std::move(publications), std::move(done));
  std::vector<Publication> stored;
  std::vector<Publication> passing;
  std::vector<std::optional<MessageId>> known;
  for (Publication& each : publications) {
    known.push_back(is_volatile(each) ? std::optional(each.message->id) : std::nullopt);
    (is_volatile(each) ? passing : stored).push_back(std::move(each));
  }
  auto then = [this, passing = std::move(passing), known = std::move(known),
               done = std::move(done)](const Result<std::vector<MessageId>>& accepted) mutable {
    if (!accepted) return done(accepted.error());
    std::vector<MessageId> ids;
    auto next = accepted->begin();
    for (const auto& id : known) ids.push_back(id ? *id : *next++);
    // A refusal now would have the stored ones published again.
    store_.broadcast(std::move(passing), [ids, has_stored = !accepted->empty(), done](const Result<Nothing>& sent) {
      done(sent || has_stored ? Result(ids) : sent.error());
    });
  };
  stored.empty() ? then(std::vector<MessageId>()) : store_.publish(std::move(stored), std::move(then));
}

void Publisher::publish(std::vector<Publication> publications, Done<std::vector<MessageId>> done) {
  const std::size_t count = publications.size();
  for (const Observer& observer : observers_) {
    for (std::size_t i = 0; i < count; ++i) {
      if (auto added = observer(publications[i])) publications.push_back(std::move(*added));
    }
  }
  if (publications.size() == count) return hand_over(std::move(publications), std::move(done));
  hand_over(std::move(publications), [count, done = std::move(done)](Result<std::vector<MessageId>> ids) {
    if (ids) ids->resize(count);
    done(std::move(ids));
  });
}

}  // namespace ramen
