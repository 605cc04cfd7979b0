#pragma once

#include "core/shard.hpp"
#include "gateway/base/done.hpp"
#include "gateway/net/loop.hpp"

namespace ramen {

/// One `T` for each loop, and the way to reach it from another. A `T` is used only on its own loop, and so needs no
/// lock. All are added, in the order of the loops, before any loop runs.
template <class T>
class PerLoop {
 public:
  using Task = std::function<void(T&)>;

  void add(Loop& loop, T& part) { entries_.push_back({&loop, &part}); }

  /// Runs `task` on the loop that has the user or room `name`: at once, if that is this one.
  void run_for(std::string_view name, Task task) const { run_on(entry_for(name), std::move(task)); }

  /// Runs `task` on every loop, soon.
  void post_to_all(const Task& task) const {
    for (const Entry& each : entries_) each.loop->post([part = each.part, task] { task(*part); });
  }

  template <class Answer>
  using Call = std::function<void(T&, Done<Answer>)>;

  /// Runs `call` as `run_for` does, and `done` back on `home`. What `call` throws is given to `done`.
  template <class Answer>
  void ask(Loop& home, std::string_view name, Call<Answer> call, Done<Answer> done) const {
    ask_one<Answer>(home, entry_for(name), std::move(call), std::move(done));
  }

  /// The same for every loop, so `done` is called `size` times.
  template <class Answer>
  void ask_all(Loop& home, const Call<Answer>& call, const Done<Answer>& done) const {
    for (const Entry& each : entries_) ask_one<Answer>(home, each, call, done);
  }

  std::size_t size() const { return entries_.size(); }

  /// Visits each loop in turn to add to one `Sum`, and then gives that to `done` on `home`.
  template <class Sum>
  void gather(Loop& home, std::function<void(T&, Sum&)> add, std::function<void(const Sum&)> done) const {
    visit(std::make_shared<Gathering<Sum>>(Gathering<Sum>{home, std::move(add), std::move(done)}), 0);
  }

 private:
  struct Entry {
    Loop* loop;
    T* part;
  };

  template <class Sum>
  struct Gathering {
    Loop& home;
    std::function<void(T&, Sum&)> add;
    std::function<void(const Sum&)> done;
    Sum sum = {};
  };

  const Entry& entry_for(std::string_view name) const { return entries_[shard_of(name, entries_.size())]; }

  static void run_on(const Entry& owner, Task task) {
    if (owner.loop->is_current()) return task(*owner.part);
    owner.loop->post([part = owner.part, task = std::move(task)] { task(*part); });
  }

  template <class Answer>
  static void ask_one(Loop& home, const Entry& owner, Call<Answer> call, Done<Answer> done) {
    Loop& away = *owner.loop;
    if (&away != &home) {
      done = [&home, done = std::move(done)](Result<Answer> result) {
        home.post([done, result = std::move(result)]() mutable { done(std::move(result)); });
      };
    }
    run_on(owner, [&away, call = std::move(call), done = std::move(done)](T& part) {
      if (const auto error = error_of([&] { call(part, done); })) away.post([done, error] { done(*error); });
    });
  }

  template <class Sum>
  void visit(const std::shared_ptr<Gathering<Sum>>& gathering, std::size_t next) const {
    // `done` is moved out, so that it is also destroyed on its own loop.
    if (next == entries_.size())
      return gathering->home.post([gathering] { std::exchange(gathering->done, {})(gathering->sum); });
    entries_[next].loop->post([this, gathering, next] {
      gathering->add(*entries_[next].part, gathering->sum);
      visit(gathering, next + 1);
    });
  }

  std::vector<Entry> entries_;
};

}  // namespace ramen
