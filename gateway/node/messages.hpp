#pragma once

#include "gateway/base/serial_queues.hpp"
#include "gateway/node/per_loop.hpp"
#include "gateway/store/store.hpp"

namespace ramen {

/// One loop's way to the messages that have been published. It is answered on this loop.
class Messages {
 public:
  Messages(Loop& loop, Store& store, const PerLoop<Messages>& all) : loop_(loop), store_(store), all_(all) {}

  void read_fates(const FateQuery& query, Done<Fates> done);
  void read_retained(const RetainedQuery& query, Done<Retained> done) { store_.read_retained(query, std::move(done)); }

  // For a query that names one message. Each gives a 404 if that is not known.
  void find(const FateQuery& query, Done<Fates> done);
  void withdraw(FateQuery query, Done<Nothing> done);

  /// For a message of which only the id is known. It gives a 404 too.
  void find_recipients(const MessageId& id, Done<RecipientSearch> done);

 private:
  template <class Sum>
  void ask_loops(const PerLoop<Messages>::Call<Sum>& call, Sum start, Done<Sum> done);
  void search(const MessageId& id, const Done<RecipientSearch>& done);
  void leave_out_erased(RecipientSearch found, Done<RecipientSearch> done);

  Loop& loop_;
  Store& store_;
  const PerLoop<Messages>& all_;
  SerialQueues searches_;
};

}  // namespace ramen
