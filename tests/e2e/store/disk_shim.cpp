// Preloaded into a gateway, in whose working directory each flush then adds a byte to the file `flushes`, and hangs
// for as long as there is a file `hang`.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

extern "C" int fdatasync(int fd) {  // NOLINT(readability-inconsistent-declaration-parameter-name)
  const int count = ::open("flushes", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  const bool is_counted = ::write(count, ".", 1) == 1;
  ::close(count);
  while (::access("hang", F_OK) == 0) ::usleep(10'000);
  return is_counted ? static_cast<int>(::syscall(SYS_fdatasync, fd)) : -1;
}

extern "C" int fsync(int fd) {
  return fdatasync(fd);
}
