#include "gateway/store/embedded/wiping_vfs.hpp"

#include <sqlite3.h>

#include <algorithm>
#include <mutex>
#include <span>
#include <vector>

namespace ramen {
namespace {

sqlite3_vfs* usual_vfs = nullptr;
const sqlite3_io_methods* usual_methods = nullptr;

/// "Database File Format", section 1.6: a leaf has a header, its cells' offsets, unused space, and then its cells.
/// SQLite writes a database file one page at a time, and the first has another header.
int write_wiped(sqlite3_file* file, const void* bytes, int size, sqlite3_int64 offset) {
  constexpr unsigned char index_leaf = 0x0A;
  constexpr unsigned char table_leaf = 0x0D;
  const std::span page(static_cast<const unsigned char*>(bytes), static_cast<std::size_t>(size));
  const auto number_at = [&page](std::size_t at) { return std::size_t{page[at]} << 8U | page[at + 1]; };
  if (offset == 0 || size < 512 || (page[0] != table_leaf && page[0] != index_leaf))
    return usual_methods->xWrite(file, bytes, size, offset);
  const std::size_t unused = 8 + 2 * number_at(3);
  const std::size_t cells = number_at(5);
  thread_local std::vector<unsigned char> wiped;
  wiped.assign(page.begin(), page.end());
  if (unused < cells && cells <= page.size()) std::fill_n(&wiped[unused], cells - unused, 0);
  return usual_methods->xWrite(file, wiped.data(), size, offset);
}

int open_wiped(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* opened_flags) {
  const int result = usual_vfs->xOpen(usual_vfs, name, file, flags, opened_flags);
  if (result != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0) return result;
  static const sqlite3_io_methods wiping = [file] {
    sqlite3_io_methods methods = *(usual_methods = file->pMethods);
    methods.xWrite = write_wiped;
    return methods;
  }();
  if (file->pMethods == usual_methods) file->pMethods = &wiping;
  return result;
}

}  // namespace

const char* wiping_vfs() {
  static sqlite3_vfs vfs;
  static std::once_flag is_registered;
  std::call_once(is_registered, [] {
    vfs = *(usual_vfs = sqlite3_vfs_find(nullptr));
    vfs.zName = "ramen";
    vfs.xOpen = open_wiped;
    sqlite3_vfs_register(&vfs, 0);
  });
  return vfs.zName;
}

}  // namespace ramen
