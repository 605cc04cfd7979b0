#include "gateway/net/http_pool.hpp"

#include <cstdint>
#include <map>
#include <mutex>
#include <thread>

#include "gateway/base/lifetime.hpp"
#include "gateway/net/curl_transfer.hpp"

namespace ramen {

class HttpPool::State {
 public:
  explicit State(Loop& loop) : loop_(loop) {
    curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, 128L);
    thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  ~State() {
    thread_.request_stop();
    curl_multi_wakeup(multi_.get());
  }

  void call(HttpCall call, std::function<void(HttpAnswer)> done) {
    callbacks_.emplace(++last_serial_, std::move(done));
    const auto answer = lifetime_.guard([this, serial = last_serial_](HttpAnswer answered) {
      callbacks_.extract(serial).mapped()(std::move(answered));
    });
    const std::scoped_lock lock(mutex_);
    unstarted_.push_back({std::make_unique<CurlTransfer>(std::move(call)), answer});
    if (unstarted_.size() == 1) curl_multi_wakeup(multi_.get());
  }

 private:
  struct Job {
    std::unique_ptr<CurlTransfer> transfer;
    std::function<void(HttpAnswer)> answer;
  };

  void run(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      start_jobs();
      int count = 0;
      curl_multi_perform(multi_.get(), &count);
      while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count))
        finish(message->easy_handle, message->data.result);
      curl_multi_poll(multi_.get(), nullptr, 0, 10'000, nullptr);
    }
    for (const auto& [handle, job] : running_) curl_multi_remove_handle(multi_.get(), handle);
  }

  void start_jobs() {
    const std::scoped_lock lock(mutex_);
    for (Job& job : std::exchange(unstarted_, {})) {
      CURL* handle = job.transfer->handle();
      // Otherwise a call that gives up on a name server holds up all others until the lookup ends.
      curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
      curl_multi_add_handle(multi_.get(), handle);
      running_.emplace(handle, std::move(job));
    }
  }

  void finish(CURL* handle, CURLcode result) {
    curl_multi_remove_handle(multi_.get(), handle);
    const Job job = std::move(running_.extract(handle).mapped());
    loop_.post([tell = job.answer, answer = job.transfer->take_answer(result)]() mutable { tell(std::move(answer)); });
  }

  Loop& loop_;
  Lifetime lifetime_;
  std::uint64_t last_serial_ = 0;
  std::map<std::uint64_t, std::function<void(HttpAnswer)>> callbacks_;  ///< They never leave the loop's thread.
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_{curl_multi_init(), curl_multi_cleanup};
  std::mutex mutex_;
  std::vector<Job> unstarted_;
  std::map<CURL*, Job> running_;
  std::jthread thread_;
};

HttpPool::HttpPool(Loop& loop, std::string proxy) : loop_(loop), proxy_(std::move(proxy)) {}

HttpPool::~HttpPool() = default;

void HttpPool::call(HttpCall call, std::function<void(HttpAnswer)> done) {
  if (!state_) state_ = std::make_unique<State>(loop_);
  call.proxy = proxy_;
  state_->call(std::move(call), std::move(done));
}

}  // namespace ramen
