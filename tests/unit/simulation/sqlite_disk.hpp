#pragma once

#include <fstream>
#include <sstream>

#include "disk.hpp"
#include "gateway/store/embedded/backup.hpp"
#include "gateway/store/embedded/committer.hpp"
#include "scratch_folder.hpp"

namespace ramen::test::simulation {

/// The real storage, on a real file.
class SqliteDisk final : public Disk {
 public:
  std::shared_ptr<Storage> open(const Limits& limits, Quotas& quotas, std::size_t shards) override {
    auto committer = std::make_shared<Committer>(Committer::Options{path_, false, shards}, limits, quotas);
    committer_ = committer.get();
    return committer;
  }

  bool close(Time now) override { return committer_->close(now); }

  void back_up() override {
    std::filesystem::remove(backup_);
    back_up_store(path_, backup_);
  }

  std::string contents() override {
    std::ostringstream bytes;
    for (const char* suffix : {"", "-wal"}) bytes << std::ifstream(path_ + suffix, std::ios::binary).rdbuf();
    return bytes.str();
  }

  void restore() override { restore_store(path_, backup_); }

  Counts counts() override {
    Sqlite database(path_);
    // A mark may stay for as long as its row does.
    return {database.number("SELECT (SELECT count(*) FROM log) + (SELECT count(*) FROM ended "
                            "WHERE NOT EXISTS (SELECT 1 FROM log WHERE first_position <= position))"),
            database.number("SELECT (SELECT count(*) FROM devices) + (SELECT count(*) FROM users) + "
                            "(SELECT count(*) FROM topics) + (SELECT count(*) FROM retained)")};
  }

 private:
  ScratchFolder folder_;
  std::string path_ = folder_.path() / "ramen.db";
  std::string backup_ = folder_.path() / "backup.db";
  Committer* committer_ = nullptr;
};

}  // namespace ramen::test::simulation
