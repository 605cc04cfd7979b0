#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <list>
#include <memory>

#include "core/stats.hpp"
#include "gateway/store/shared/context.hpp"

namespace ramen::shared {

/// Appends messages to their logs. What one turn of the loop has for a log goes in one call.
class LogPublisher {
 public:
  enum class Origin : std::uint8_t {
    request,
    chat,   ///< Waits for a replica, as the room's history has.
    event,  ///< Is never refused for want of room, and keeps its order only within each log.
    note,   ///< Is never refused for want of room either, and waits for a replica.
  };

  /// Tidies a log that has doubled, and calls back when that has been tried.
  using Tidy = std::function<void(const std::string& log, std::function<void()> done)>;

  LogPublisher(Context& context, Tidy tidy) : context_(context), tidy_(std::move(tidy)) {}

  void publish(std::vector<Publication> publications, Origin origin, Done<std::vector<MessageId>> done);

  void add_stats(StoreStats& stats) const;

 private:
  struct Item {
    Publication publication;
    std::string entry = {};
    MessageId first_id = {};    ///< Of an earlier request with its key.
    bool is_new = false;        ///< To at least one recipient.
    bool is_completed = false;  ///< By that request.
    bool is_heard = false;      ///< Some log was held.
  };

  /// One item for one log.
  struct Part {
    std::size_t item;
    std::string log;
  };

  struct Request {
    std::vector<Item> items;
    Origin origin;
    Safety safety;
    Done<std::vector<MessageId>> done;
    Instant started;
    std::optional<Error> error = {};
    std::size_t next = 0;           ///< The first item that has yet to be sent.
    std::size_t open = 0;           ///< The answers that it waits for.
    Instant sent_at = {};           ///< Of its last step.
    std::vector<Part> unheld = {};  ///< What that step found no hold for.
    Charge charge = {};
    std::list<Request>::iterator place = {};
  };

  struct Call {
    struct Item {
      Request* request;
      std::size_t index;
      bool may_be_repeated;  ///< If the log has no hold.
      std::string scope = {};
    };

    std::string log;
    Safety safety;
    std::vector<Item> items = {};
    std::size_t bytes = 0;
    bool joins_next = false;
    bool has_note = false;  ///< And nothing else.
  };

  /// Calls that may be made in any order.
  struct Step {
    std::vector<Call> calls;
    std::array<boost::unordered_flat_map<std::string, std::size_t, TextHash>, 3> last_call;  ///< By safety and log.
  };

  /// Some entries, as work for the store. It does nothing else during a call, so each is small.
  struct Load {
    bool fits_a_call() const { return entries <= 128 && bytes <= 128 * kib; }
    Load operator+(Load other) const { return {entries + other.entries, bytes + other.bytes}; }

    std::size_t entries = 0;
    std::size_t bytes = 0;
  };

  /// A request's next items, up to `end`.
  struct Run {
    std::size_t end;
    Load load;
  };

  void claim_keys(Request& request);
  void schedule_fallbacks(Request& request);
  void make_ready(Request& request);
  void request_turn();
  void turn();
  bool plan_step(Request& request, Step& step) const;
  static void plan_users(Request& request, Step& step);
  static Run next_run(const Request& request, bool counts_each_log);
  static void plan_run(Request& request, Run run, bool may_be_repeated, Step& step);
  static void plan(Call::Item part, std::string log, Load room, Step& step);
  void send_calls();
  void on_appended(const Call& call, const Result<Appended>& appended);
  void finish_part(Request& request);
  void answer_finished();
  void answer(Request& request);

  Context& context_;
  Tidy tidy_;
  std::list<Request> requests_;
  std::vector<Request*> ready_;     ///< For their next step.
  std::vector<Request*> finished_;  ///< They wait for the clock to be spread.
  std::deque<Call> unsent_;
  std::size_t bytes_in_flight_ = 0;
  bool is_turn_requested_ = false;
  std::uint64_t published_ = 0;
  Histogram commit_time_;
};

}  // namespace ramen::shared
