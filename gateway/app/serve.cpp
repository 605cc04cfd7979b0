#include "gateway/app/serve.hpp"

#include <csignal>

#include "gateway/app/banner.hpp"
#include "gateway/app/gateway.hpp"
#include "gateway/app/sizing.hpp"
#include "gateway/base/log.hpp"
#include "gateway/config/types_file.hpp"
#include "gateway/services/triggers/rule_file.hpp"

namespace ramen {
int serve(Settings settings) {
  log::configure(settings.log_level, settings.log_json);
  // Both then show as errors from the write.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Blocked before any thread starts, so that only `sigwait` gets them.
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) ::sigaddset(&signals, signal);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  settings = fit_to_machine(std::move(settings));
  Gateway gateway(settings);
  gateway.start();
  print_banner(settings, gateway.port(), gateway.grpc_port());
  log::info("serving with {} threads and {} MiB of memory: {}", settings.threads, settings.memory / mib,
            describe_sizing(settings));
  if (settings.open_mode()) log::info("open mode: no key is set, so names are taken on trust");
  for (int signal = 0; ::sigwait(&signals, &signal) == 0 && signal == SIGHUP;) gateway.reload();
  log::info("shutting down");
  gateway.drain();
  gateway.stop();
  log::info("stopped");
  return 0;
}

void check_files(const Settings& settings) {
  Revocations none(0);
  const Access access(settings, none);
  read_rules(settings);
  read_types(settings.types_file, settings.limits);
  if (!settings.tls_cert.empty()) const TlsServer checked(settings.tls_cert, settings.tls_key);
}

}  // namespace ramen
