#include "gateway/store/embedded/backup.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "gateway/base/progress.hpp"
#include "gateway/store/embedded/store_file.hpp"

namespace ramen {
namespace {

namespace fs = std::filesystem;

/// SQLite would apply these to whatever file has the name.
constexpr std::array side_file_suffixes{"-wal", "-shm", "-journal"};

void check_call(bool succeeded, std::string_view action) {
  if (!succeeded) throw std::runtime_error(fmt::format("cannot {}: {}", action, std::strerror(errno)));
}

/// Names the file in any failure of `work`.
template <class Work>
auto about_file(const std::string& name, Work work) {
  try {
    return work();
  } catch (const fs::filesystem_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", name, error.code().message()));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: {}", name, error.what()));
  }
}

/// Follows links, as SQLite does to name its side files. The file need not exist.
std::string real_file(const std::string& name) {
  const fs::path path = fs::weakly_canonical(fs::absolute(name));
  if (fs::is_directory(path) || !path.has_filename()) throw std::runtime_error("it is a folder; name a file");
  if (fs::exists(path) && !fs::is_regular_file(path)) throw std::runtime_error("it is not a regular file");
  return path;
}

/// A store, held as it was when this was made.
class Original {
 public:
  explicit Original(const std::string& name)
      : path_(real_file(name)),
        written_at_(fs::last_write_time(path_)),
        has_log_(fs::exists(path_ + "-wal")),
        // An ordinary reader would leave an empty log behind, and a copy is known by having none.
        database_(path_, has_log_ ? Sqlite::Access::read : Sqlite::Access::read_unchanging) {
    // Outside a transaction, copying would start again at every write.
    database_.run("BEGIN");
    if (!database_.is_database()) throw std::runtime_error("it is not a Ramen Gateway store");
    check_format(database_);
  }

  const std::string& path() const { return path_; }
  Sqlite& database() { return database_; }

  void check_unchanged() const {
    if (!has_log_ && fs::last_write_time(path_) != written_at_)
      throw std::runtime_error("the original changed while it was copied; try again");
  }

 private:
  std::string path_;
  fs::file_time_type written_at_;
  bool has_log_;
  Sqlite database_;
};

/// A private file beside `target`, which is removed unless it takes the target's place.
class PartialCopy {
 public:
  explicit PartialCopy(const std::string& target)
      : target_(target), path_(target + ".partial-XXXXXX"), file_(::mkostemp(path_.data(), O_CLOEXEC)) {
    check_call(static_cast<bool>(file_), "create a file in its folder");
  }
  ~PartialCopy() {
    ::unlink(path_.c_str());
    for (const char* suffix : side_file_suffixes) ::unlink((path_ + suffix).c_str());
  }
  PartialCopy(const PartialCopy&) = delete;
  PartialCopy& operator=(const PartialCopy&) = delete;

  void fill(Original& original, Progress progress) {
    Sqlite copy(path_);
    copy.run_script("PRAGMA synchronous = OFF");
    copy.copy_from(original.database(), [&](std::uint64_t done, std::uint64_t all) { progress.report(done, all); });
    original.check_unchanged();
    copy.run_script("PRAGMA journal_mode = DELETE");
    copy.run("UPDATE runs SET running = ?", static_cast<std::uint64_t>(RunState::copied));
  }

  void give_to(const struct stat& owner) const {
    check_call(::fchown(file_.get(), owner.st_uid, ::geteuid() == 0 ? owner.st_gid : static_cast<gid_t>(-1)) == 0,
               "keep its owner");
  }

  void replace_target() const {
    check_call(::fsync(file_.get()) == 0, "flush the copy");
    const Descriptor folder(::open(fs::path(target_).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    check_call(static_cast<bool>(folder), "open its folder");
    // These go first, and for good: beside the new file they would ruin it.
    for (const char* suffix : side_file_suffixes) fs::remove(target_ + suffix);
    check_call(::fsync(folder.get()) == 0, "flush its folder");
    fs::rename(path_, target_);
    check_call(::fsync(folder.get()) == 0, "flush its folder");
  }

 private:
  std::string target_;
  std::string path_;
  Descriptor file_;
};

void check_apart(const std::string& store, const std::string& target) {
  bool is_same = fs::exists(target) && fs::equivalent(store, target);
  for (const char* suffix : side_file_suffixes) is_same |= target == store + suffix || store == target + suffix;
  if (is_same) throw std::runtime_error("it is the store itself; name another file");
}

void check_intact(Sqlite& database) {
  auto rows = database.query("PRAGMA integrity_check(1)");
  if (rows.next() && rows.bytes(0) != "ok") throw std::runtime_error(fmt::format("it is damaged: {}", rows.bytes(0)));
}

/// A slip of the arguments must not destroy a store, or anything else.
void check_is_earlier_backup(const std::string& path, const Descriptor& file) {
  if (!read_format_version(file)) return;
  if (Original(path).database().number("SELECT running FROM runs") != static_cast<std::uint64_t>(RunState::copied))
    throw std::runtime_error(
        "it is a store, and not one that this command made; remove it first if it is to be replaced");
}

}  // namespace

void back_up_store(const std::string& store, const std::string& destination) {
  Original original = about_file(store, [&] { return Original(store); });
  about_file(destination, [&] {
    const std::string target = real_file(destination);
    check_apart(original.path(), target);
    // It might be another gateway's store.
    const Descriptor lock = fs::exists(target) ? lock_store(target) : Descriptor();
    if (lock) check_is_earlier_backup(target, lock);
    PartialCopy copy(target);
    copy.fill(original, Progress("backing up the store"));
    copy.replace_target();
  });
}

void restore_store(const std::string& store, const std::string& backup) {
  Original original = about_file(backup, [&] { return Original(backup); });
  about_file(backup, [&] { check_intact(original.database()); });
  about_file(store, [&] {
    const std::string target = real_file(store);
    const bool existed = fs::exists(target);
    const Descriptor lock = lock_store(target);
    read_format_version(lock);
    PartialCopy copy(target);
    // A new file that root made would be of no use to the service whose folder it is in.
    if (existed || ::geteuid() == 0) {
      struct stat owner{};
      check_call(::stat((existed ? fs::path(target) : fs::path(target).parent_path()).c_str(), &owner) == 0,
                 "find its owner");
      copy.give_to(owner);
    }
    copy.fill(original, Progress("restoring the store"));
    copy.replace_target();
  });
}

}  // namespace ramen
