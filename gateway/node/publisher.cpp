#include "gateway/node/publisher.hpp"

namespace ramen {

void Publisher::publish(std::vector<Publication> publications, Done<std::vector<MessageId>> done) {
  const std::size_t count = publications.size();
  for (const Observer& observer : observers_) {
    for (std::size_t i = 0; i < count; ++i) {
      if (auto added = observer(publications[i])) publications.push_back(std::move(*added));
    }
  }
  if (publications.size() == count) return store_.publish(std::move(publications), std::move(done));
  store_.publish(std::move(publications), [count, done = std::move(done)](Result<std::vector<MessageId>> ids) {
    if (ids) ids->resize(count);
    done(std::move(ids));
  });
}

}  // namespace ramen
