#include "memory_disk.hpp"

#include <algorithm>
#include <bitset>

#include "core/fate_book.hpp"
#include "core/store_errors.hpp"

namespace ramen::test::simulation {

class MemoryDisk::OpenStorage final : public Storage {
 public:
  OpenStorage(MemoryDisk& disk, const Limits& limits, Quotas& quotas, std::size_t shards)
      : disk_(disk),
        contents_(disk.contents_),
        limits_(limits),
        quotas_(quotas),
        shards_(shards),
        fates_(limits, true) {}

  void load(std::span<Shard::Restorer> shards, Time now) override {
    for (const auto& [key, bytes] : contents_.fate_pages) fates_.restore(key, bytes, now);
    for (const auto& [key, bytes] : contents_.records) {
      const auto& [kind, owner, name] = key;
      if (kind != Record::Kind::topic) {
        shards[kind == Record::Kind::retained ? 0 : shard_of(owner, shards_)].add(kind, owner, bytes);
        continue;
      }
      for (std::size_t shard = 0; shard < shards_; ++shard) {
        if (shards[shard].add(kind, owner, bytes)) topic_holders_[owner].set(shard);
      }
      if (!topic_holders_.contains(owner)) unsaved_.emplace_back().records.push_back({kind, owner, name, {}});
    }
    for (auto& [position, stored] : contents_.messages) {
      const Publication header{stored.message->without_payload(), stored.users, {}};
      quotas_.charge(*header.message, quotas_.stored_bytes);
      stored.holders = holders_of(header);
      for (auto& shard : shards) shard.replay(header, stored.ended);
    }
    for (auto& shard : shards) shard.finish(contents_.run, contents_.last, now);
  }

  Batch commit(std::span<Job> jobs, Time now) override {
    error_ = disk_.is_failing_ ? std::optional(store_unavailable("the disk is full")) : std::nullopt;
    for (Job& job : jobs) {
      for (auto& task : job.payload_reads) task.result = read(task.request);
      for (auto& task : job.saves) task.result = error_ ? Result<Nothing>(*error_) : Nothing();
      unsaved_.push_back(
          {job.shard, std::move(job.events), std::move(job.records), std::move(job.ended), std::move(job.released)});
      fates_.add(job.fates);
      for (auto& task : job.scrubs) scrub(task);
    }
    fates_.trim(now);
    Batch batch;
    batch.room = Reservation(quotas_);
    if (!error_) {
      for (Unsaved& each : std::exchange(unsaved_, {})) save(each, batch);
      std::erase_if(contents_.messages, [this](const auto& each) {
        const Stored& stored = each.second;
        return stored.holders == 0 && (is_scrubbing_ || disk_.world_.dice.one_in(stored.deletion_odds));
      });
      is_scrubbing_ = false;
      save_fates();
    }
    for (Job& job : jobs) {
      for (PublishTask& task : job.publishes) accept(task, batch);
      for (auto& task : job.fate_reads) {
        fates_.read(task.request);
        task.result = std::move(task.request);
      }
    }
    return batch;
  }

  std::optional<Error> health_error() const override { return error_; }

 private:
  /// The part of a job that is kept through failures.
  struct Unsaved {
    std::size_t shard = 0;
    std::vector<Publication> events;
    std::vector<Record> records;
    std::vector<Ending> ended;
    std::vector<Position> released;
  };

  std::size_t holders_of(const Publication& publication) const {
    if (publication.users.empty()) return shards_ + (publication.message->retain ? 1 : 0);
    std::bitset<max_shards> holders;
    for (const auto& user : publication.users) holders.set(shard_of(user, shards_));
    return holders.count();
  }

  Stored& held(Position position) {
    const auto found = contents_.messages.find(position);
    require(found != contents_.messages.end() && found->second.holders > 0, "position {} is used after its release",
            position);
    return found->second;
  }

  Result<MessagePool::Messages> read(const MessagePool::Messages& headers) {
    if (error_ && disk_.world_.dice.one_in(2)) return *error_;
    MessagePool::Messages whole;
    for (const auto& header : headers) {
      const Stored& stored = held(header->position);
      disk_.world_.note("read", "m{}", header->id.low);
      auto message = stored.is_damaged ? nullptr : header->with_payload(stored.message->json(), {});
      if (message) quotas_.charge_payload(*message);
      whole.push_back(std::move(message));
    }
    return whole;
  }

  void scrub(Task<std::string, bool>& task) {
    fates_.erase(task.request);
    is_scrubbing_ = true;
    task.result = error_ ? Result<bool>(*error_) : true;
  }

  void save_fates() {
    fates_.for_each_unsaved([this](std::uint64_t key, std::string_view bytes) {
      bytes.empty() ? void(contents_.fate_pages.erase(key)) : void(contents_.fate_pages[key] = bytes);
    });
    fates_.mark_saved();
  }

  void save(Unsaved& unsaved, Batch& batch) {
    for (Publication& event : unsaved.events) {
      disk_.world_.note("receipt", "{}", event.message->json());
      append(event, batch);
    }
    for (Record& record : unsaved.records) save(record, unsaved.shard);
    for (const Ending& ending : unsaved.ended) {
      auto& ended = held(ending.position).ended;
      ended = ended.value_or(ending.fate);
    }
    for (const Position position : unsaved.released) --held(position).holders;
  }

  void save(Record& record, std::size_t shard) {
    disk_.world_.note(record.bytes.empty() ? "delete record" : "save record", "kind {} of {}",
                      static_cast<int>(record.kind), record.owner);
    const RecordKey key{record.kind, record.owner, record.name};
    std::string& kept = contents_.records[key];
    if (record.kind != Record::Kind::topic || topic_holders_[record.owner].set(shard, !record.bytes.empty()).none()) {
      kept = std::move(record.bytes);
    } else if (!record.bytes.empty()) {
      kept = kept.empty() ? std::move(record.bytes) : merge_topic_records(kept, record.bytes);
    }
    if (kept.empty()) contents_.records.erase(key);
  }

  void accept(PublishTask& task, Batch& batch) {
    if (const auto refusal = error_ ? error_ : batch.room.add(task.request, limits_)) {
      task.result = *refusal;
      return;
    }
    std::vector<MessageId> ids;
    task.first = batch.publications.size();
    for (Publication& publication : task.request) {
      ids.push_back(publication.message->id);
      append(publication, batch);
    }
    task.end = batch.publications.size();
    task.result = std::move(ids);
  }

  void append(Publication& publication, Batch& batch) {
    auto copy = publication.message->unstored_copy();
    copy->position = publication.message->position = ++contents_.last;
    const bool lingers = !copy->receipt && !copy->has_fallback() && disk_.world_.dice.one_in(2);
    contents_.messages[contents_.last] = {std::move(copy), publication.users, holders_of(publication),
                                          lingers ? 40U : 1U};
    quotas_.charge(*publication.message, quotas_.stored_bytes);
    batch.publications.push_back(std::move(publication));
  }

  MemoryDisk& disk_;
  Contents& contents_;
  const Limits& limits_;
  Quotas& quotas_;
  std::size_t shards_;
  FateBook fates_;
  bool is_scrubbing_ = false;
  std::vector<Unsaved> unsaved_;
  std::map<std::string, std::bitset<max_shards>> topic_holders_;
  std::optional<Error> error_;
};

std::shared_ptr<Storage> MemoryDisk::open(const Limits& limits, Quotas& quotas, std::size_t shards) {
  if (std::exchange(contents_.is_running, true)) ++contents_.run.generation;
  is_failing_ = false;
  return std::make_shared<OpenStorage>(*this, limits, quotas, shards);
}

bool MemoryDisk::close(Time /*now*/) {
  contents_.is_running = is_failing_;
  return !is_failing_;
}

std::string MemoryDisk::contents() {
  std::string bytes;
  for (const auto& [position, stored] : contents_.messages) bytes += stored.message->json();
  return bytes;
}

void MemoryDisk::restore() {
  contents_ = backup_;
  contents_.is_running = false;
  // The first is for the run that the copy was made of.
  contents_.run.reset_generation = contents_.run.generation += 2;
  contents_.run.reset_salt = world_.dice.below(~std::size_t{0});
}

Disk::Counts MemoryDisk::counts() {
  const auto is_held = [](const auto& each) { return each.second.holders > 0; };
  return {static_cast<std::size_t>(std::ranges::count_if(contents_.messages, is_held)), contents_.records.size()};
}

bool MemoryDisk::damage_payload(const MessageId& id) {
  for (auto& [position, stored] : contents_.messages) {
    if (stored.message->id == id && !stored.message->is_note()) return stored.is_damaged = true;
  }
  return false;
}

bool MemoryDisk::set_failing(bool is_failing) {
  is_failing_ = is_failing;
  return true;
}

}  // namespace ramen::test::simulation
