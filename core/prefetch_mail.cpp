#include "core/prefetch_mail.hpp"

#include "core/prefetch.hpp"

namespace ramen {

void prefetch_mail(std::span<User* const> users) {
  const auto for_each = [users](auto step) {
    for (const User* user : users) {
      const Device* device = user->devices.empty() ? nullptr : user->devices.front();
      step(user->logs.get(), device);
    }
  };
  for (const User* user : users) {
    prefetch(user->logs.get());
    prefetch(static_cast<const void*>(user->devices.data()));
  }
  for_each([](const UserLogs* logs, const Device* device) {
    if (logs) prefetch(logs->list().data());
    prefetch(device);
  });
  for_each([](const UserLogs* logs, const Device* device) {
    if (logs && !logs->list().empty()) {
      prefetch(logs->list().front().get());
      prefetch(&logs->list().front()->address);
    }
    if (!device || !device->loaded) return;
    const auto* bytes = reinterpret_cast<const char*>(device->loaded.get());
    for (std::size_t at = 0; at < sizeof(LoadedDevice) - sizeof(DeviceProfile) + sizeof(DeviceName); at += 64)
      prefetch(bytes + at);
  });
  for_each([](const UserLogs* logs, const Device* device) {
    if (logs && !logs->list().empty()) logs->list().front()->prefetch_lanes();
    if (!device || !device->loaded) return;
    device->loaded->mailbox.prefetch_ends();
    prefetch(device->loaded->receiver);
  });
  for_each([](const UserLogs* logs, const Device*) {
    if (logs && !logs->list().empty()) logs->list().front()->prefetch_ends();
  });
}

}  // namespace ramen
