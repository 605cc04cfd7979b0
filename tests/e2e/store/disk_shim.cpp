// Preloaded into a gateway, in whose working directory each flush then adds a byte to the file `flushes`, and hangs
// for as long as there is a file `hang`. With the variable KILL_AT_FLUSH, the flush of that number kills it.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

extern "C" int fdatasync(int fd) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  const int count = ::open("flushes", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  const bool is_counted = ::write(count, ".", 1) == 1;
  const char* fatal = std::getenv("KILL_AT_FLUSH");
  if (fatal && ::lseek(count, 0, SEEK_CUR) == std::strtol(fatal, nullptr, 10)) std::raise(SIGKILL);
  ::close(count);
  while (::access("hang", F_OK) == 0) ::usleep(10'000);
  return is_counted ? static_cast<int>(::syscall(SYS_fdatasync, fd)) : -1;
}

extern "C" int fsync(int fd) {
  return fdatasync(fd);
}
