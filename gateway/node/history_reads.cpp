#include "gateway/node/history_reads.hpp"

namespace ramen {

void HistoryReads::read(HistoryQuery query, const std::shared_ptr<Account>& account, OnPage done) {
  constexpr std::chrono::seconds patience{5};
  const std::size_t bytes = query.limit == 0 ? 0 : most_slice_bytes(limits_);
  const auto refusal = bytes == 0 ? std::nullopt : account->refusal_of(bytes);
  if (refusal && refusal->status == Status::too_many) throw Error(*refusal);
  Read read{std::move(query), account, std::move(done), instant_now() + patience};
  refusal ? waiting_.push_back(std::move(read)) : start(std::move(read), bytes);
}

void HistoryReads::read_on(HistoryQuery query, std::shared_ptr<Charge> reserved, Done<HistoryPage> done) {
  store_.history(std::move(query), [reserved = std::move(reserved), done = std::move(done)](Result<HistoryPage> slice) {
    done(std::move(slice));
  });
}

void HistoryReads::resume() {
  const std::size_t bytes = most_slice_bytes(limits_);
  while (!waiting_.empty()) {
    const auto refusal = waiting_.front().account->refusal_of(bytes);
    if (refusal && refusal->status != Status::too_many && instant_now() < waiting_.front().deadline) return;
    Read read = std::move(waiting_.front());
    waiting_.pop_front();
    refusal ? read.done(*refusal, nullptr) : start(std::move(read), bytes);
  }
}

void HistoryReads::start(Read read, std::size_t bytes) {
  auto reserved = std::make_shared<Charge>(read.account->bytes, bytes);
  store_.history(std::move(read.query),
                 [this, done = std::move(read.done), reserved = std::move(reserved)](const Result<HistoryPage>& page) {
                   done(page, reserved);
                   if (!waiting_.empty()) loop_.post([this] { resume(); });
                 });
}

}  // namespace ramen
