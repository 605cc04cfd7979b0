#include "gateway/app/commands/command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "gateway/app/commands/commands.hpp"
#include "gateway/app/serve.hpp"
#include "gateway/config/load.hpp"
#include "gateway/config/options.hpp"

namespace ramen {
namespace {

/// The gateway's settings as flags. CLI11 only collects their texts: it would rank the file above the environment.
class SettingFlags {
 public:
  /// Options whose names start with none of `prefixes` are left out.
  void add_to(CLI::App& app, const std::vector<std::string_view>& prefixes = {""}) {
    configs_.push_back(app.add_option("--config")->description("TOML file of settings")->type_name("FILE"));
    Settings defaults;
    for (const Option& option : bind_options(defaults)) {
      if (std::ranges::none_of(prefixes, [&](auto prefix) { return option.name.starts_with(prefix); })) continue;
      const std::string flag = fmt::format("--{}", option.name);
      std::string help(option.help);
      if (option.kind == Option::Kind::repeatable) help += "; repeatable";
      if (!option.default_text.empty()) help += fmt::format(" [{}]", option.default_text);
      CLI::Option* added = option.kind == Option::Kind::flag ? app.add_flag(flag)->description(help)
                                                             : app.add_option(flag)->description(help);
      added->type_name(option.value_name)
          ->group(std::string(option.topic))
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
      flags_.emplace_back(option, added);
    }
  }

  Settings load() const {
    GivenOptions given;
    for (const auto& [option, flag] : flags_) {
      if (flag->count() == 0) continue;
      // A flag may stand before a command, and after it too.
      Given& entry = given[std::string(option.name)];
      entry.source = flag->get_name();
      entry.values.insert(entry.values.end(), flag->results().begin(), flag->results().end());
    }
    return load_settings(std::move(given), config_path());
  }

  /// For a command that reads no settings.
  void refuse_any(std::string_view command) const {
    std::vector<const CLI::Option*> all = configs_;
    for (const auto& each : flags_) all.push_back(each.second);
    for (const CLI::Option* flag : all) {
      if (flag->count() > 0)
        throw UsageError(fmt::format("{0} before {1} has no effect; see --help {1}", flag->get_name(), command));
    }
  }

 private:
  std::string config_path() const {
    std::set<std::string> paths;
    for (const CLI::Option* flag : configs_) paths.insert(flag->results().begin(), flag->results().end());
    if (paths.size() > 1) throw UsageError("--config is given twice, and takes one value");
    const char* variable = std::getenv("RAMEN_CONFIG");
    return !paths.empty() ? *paths.begin() : variable ? variable : "";
  }

  std::vector<const CLI::Option*> configs_;
  std::vector<std::pair<Option, const CLI::Option*>> flags_;
};

void add_remote(CLI::App& app, cli::Remote& remote) {
  app.add_option("--url", remote.url, "The gateway [http://127.0.0.1:8080]")->envname("RAMEN_URL");
  app.add_option("--api-key", remote.api_key, "Its API key, if it has one")->envname("RAMEN_API_KEY");
  app.add_option("--http-proxy", remote.proxy, "A proxy to reach it through")->envname("RAMEN_HTTP_PROXY");
}

CLI::App& add_token(CLI::App& parent, cli::TokenArguments& arguments) {
  CLI::App& app = *parent.add_subcommand("token", "Print an HS256 token for a client");
  app.add_option("--user", arguments.user, "Its sub")->required();
  app.add_option("--topic", arguments.topics, "A topic that it may subscribe at or below; repeatable")
      ->allow_extra_args(false);
  app.add_option("--publish", arguments.publish, "A topic that it may publish at or below; repeatable")
      ->allow_extra_args(false);
  app.add_option("--name", arguments.name, "Its display name in chat");
  app.add_option("--ttl", arguments.ttl, "How long it lasts [1h]");
  return app;
}

CLI::App& add_publish(CLI::App& parent, cli::PublishArguments& arguments) {
  CLI::App& app = *parent.add_subcommand("publish", "Publish a message, and print its id");
  app.add_option("DATA", arguments.data, "JSON, or - to read it from standard input")->required();
  app.add_option("--user", arguments.users, "A recipient; repeatable")->allow_extra_args(false);
  app.add_option("--topic", arguments.topic, "In place of --user");
  app.add_option("--device", arguments.device, "Only the users' devices of this name");
  app.add_option("--app", arguments.app, "Only the users' devices with this app");
  app.add_option("--type", arguments.type, "The app's name for this kind of message");
  app.add_flag("--retain", arguments.retain, "The topic keeps it for later subscribers");
  app.add_flag("--volatile", arguments.is_volatile, "Only for the devices that are connected; it is not stored");
  app.add_option("--priority", arguments.priority, "high, medium or low [medium]");
  app.add_option("--ttl", arguments.ttl, "From 1s to the gateway's --max-ttl [5m]");
  app.add_option("--dedup", arguments.dedup, "Replace the pending message that has this key");
  app.add_option("--idempotency-key", arguments.idempotency_key, "Makes a retry safe");
  app.add_flag("--receipt", arguments.receipt, "Report its fate on $events");
  app.add_flag("--once", arguments.once, "Withdraw it from a user's other devices when one acknowledges it");
  app.add_option("--fallback-after", arguments.fallback_after,
                 "Publish $events/unacked if no device has acknowledged it by then");
  return app;
}

CLI::App& add_revoke(CLI::App& parent, cli::RevokeArguments& arguments) {
  CLI::App& app = *parent.add_subcommand("revoke", "End a user's streams, and refuse the tokens issued so far");
  app.add_option("USER", arguments.user, "The tokens' sub")->required();
  app.add_option("--jti", arguments.jti, "Only the token that has this jti");
  return app;
}

CLI::App& add_message(CLI::App& parent, cli::MessageArguments& arguments) {
  CLI::App& app = *parent.add_subcommand("message", "Print what became of a message");
  app.add_option("ID", arguments.id, "The id that publishing gave")->required();
  app.add_option("--user", arguments.user, "The user that it was published to");
  app.add_option("--topic", arguments.topic, "In place of --user");
  return app;
}

CLI::App& add_dry_run(CLI::App& parent, cli::DryRunArguments& arguments) {
  CLI::App& app = *parent.add_subcommand("dry-run", "Show what the triggers would do with an event, and do none of it");
  app.add_option("EVENT", arguments.event, "A message as it would be published, or - for standard input")->required();
  app.add_option("--rule", arguments.rule, "Try this rule, whatever its source");
  return app;
}

CLI::App& add_tail(CLI::App& parent, cli::TailArguments& arguments, cli::Remote& remote) {
  CLI::App& app = *parent.add_subcommand("tail", "Receive as a device: print JSON lines, acknowledge, reconnect");
  app.add_option("--user", arguments.user, "Whose device, unless a token says");
  app.add_option("--token", remote.token, "A client's token")->envname("RAMEN_TOKEN");
  app.add_option("--device", arguments.device, "The device's name; it takes over from any other connection [default]");
  app.add_option("--app", arguments.app, "The device's app [default]");
  app.add_option("--topic", arguments.topics, "Subscribe to just these; repeatable")->allow_extra_args(false);
  app.add_option("--count", arguments.count, "Exit after this many messages")->check(CLI::PositiveNumber);
  return app;
}

CLI::App& add_migrate(CLI::App& parent, cli::MigrateArguments& arguments) {
  CLI::App& app = *parent.add_subcommand("migrate", "Copy a stopped gateway's file into a Redis or a Redis Cluster");
  app.add_option("--from", arguments.from, "The store's file")->type_name("FILE")->required();
  app.add_option("--to", arguments.to, "As --store takes it; nothing may be under --redis-prefix")
      ->type_name("URL")
      ->required();
  return app;
}

std::string help_on(CLI::App& app, const std::string& topic) {
  if (topic.empty()) return app.help();
  if (const auto commands = app.get_subcommands([&](const CLI::App* each) { return each->get_name() == topic; });
      !commands.empty()) {
    return commands.front()->help(app.get_name());
  }
  const auto options = app.get_options([&](const CLI::Option* each) { return each->get_group() == topic; });
  auto topics = app.get_groups();
  topics.erase(topics.begin());
  if (options.empty())
    throw UsageError(fmt::format("there is no help on {}; the topics are {}", excerpt(topic), fmt::join(topics, ", ")));
  CLI::Formatter formatter;
  formatter.column_width(34);
  return formatter.make_group(topic, false, {options.begin(), options.end()});
}

/// Names the first stray argument only if it is a flag or in the command's place: a value may be a secret.
void refuse_extras(const std::vector<std::string>& extras, std::string_view command) {
  if (extras.empty()) return;
  const std::string& first = extras.front();
  if (first.starts_with('-'))
    throw UsageError(fmt::format("unknown flag {}; see --help", excerpt(first.substr(0, first.find('=')))));
  if (first == command) throw UsageError(fmt::format("unknown command {}; see --help", excerpt(first)));
  throw UsageError("an argument belongs to no flag; repeat the flag for each value, and see --help");
}

}  // namespace

int run_command_line(int argc, char** argv) {
  CLI::App app("A push gateway with a mailbox for each device. With no command, it serves.", "ramen-gateway");
  app.footer(
      "Each setting is also a variable (--api-key is RAMEN_API_KEY) and a key in the --config file.\n"
      "A flag beats the environment, which beats the file.");
  app.get_formatter()->column_width(34);
  app.allow_extras()->require_subcommand(0, 1);

  SettingFlags flags;
  cli::Remote remote;
  cli::TokenArguments token_arguments;
  cli::PublishArguments publish_arguments;
  cli::TailArguments tail_arguments;
  cli::DryRunArguments dry_run_arguments;
  CLI::App& token = add_token(app, token_arguments);
  CLI::App& publish = add_publish(app, publish_arguments);
  CLI::App& tail = add_tail(app, tail_arguments, remote);
  cli::RevokeArguments revoke_arguments;
  CLI::App& revoke = add_revoke(app, revoke_arguments);
  cli::MessageArguments message_arguments;
  CLI::App& message = add_message(app, message_arguments);
  CLI::App& dry_run = add_dry_run(app, dry_run_arguments);
  CLI::App& check = *app.add_subcommand("check-config", "Check the settings and the files that they name, and exit");
  std::string copy;
  CLI::App& backup = *app.add_subcommand("backup", "Copy the store's file, whether or not a gateway is using it");
  backup.add_option("DEST", copy, "The file to write; an earlier backup is replaced")->required();
  CLI::App& restore = *app.add_subcommand("restore", "Replace a stopped gateway's store with a backup");
  restore.add_option("BACKUP", copy, "A backup, or any other copy of a store")->required();
  cli::MigrateArguments migrate_arguments;
  CLI::App& migrate = add_migrate(app, migrate_arguments);
  for (CLI::App* command : {&publish, &tail, &revoke, &message}) add_remote(*command, remote);
  flags.add_to(token, {"jwt-"});
  flags.add_to(dry_run, {"triggers", "store"});
  flags.add_to(check);
  flags.add_to(backup, {"store", "log-"});
  flags.add_to(restore, {"store", "log-"});
  flags.add_to(migrate,
               {"redis-", "device-ttl", "ephemeral-ttl", "max-ttl", "topic-messages", "mailbox-messages", "log-"});

  std::string topic;
  app.set_help_flag();
  const auto* help = app.add_option("-h,--help", topic, "Show all this, or one topic or command")
                         ->expected(0, 1)
                         ->type_name("[TOPIC]");
  app.set_version_flag("--version", "ramen-gateway " RAMEN_VERSION);
  flags.add_to(app);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    // `--help COMMAND` is parsed as that command, which may then lack its arguments.
    if (help->count() == 0 || error.get_exit_code() != static_cast<int>(CLI::ExitCodes::RequiredError))
      throw UsageError(fmt::format("{}; see --help", error.what()));
  }
  refuse_extras(app.remaining(true), argc > 1 ? argv[1] : "");

  if (help->count() > 0) {
    std::cout << help_on(app, lower_case(topic));
  } else if (token) {
    cli::token(token_arguments, flags.load());
  } else if (publish) {
    flags.refuse_any("publish");
    cli::publish(remote, publish_arguments);
  } else if (revoke) {
    flags.refuse_any("revoke");
    cli::revoke(remote, revoke_arguments);
  } else if (message) {
    flags.refuse_any("message");
    cli::message(remote, message_arguments);
  } else if (dry_run) {
    cli::dry_run(dry_run_arguments, flags.load());
  } else if (backup) {
    cli::backup(copy, flags.load());
  } else if (restore) {
    cli::restore(copy, flags.load());
  } else if (migrate) {
    cli::migrate(migrate_arguments, flags.load());
  } else if (tail) {
    flags.refuse_any("tail");
    cli::tail(remote, tail_arguments);
  } else {
    Settings settings = flags.load();
    check_settings(settings);
    if (!check) return serve(std::move(settings));
    check_files(settings);
    std::cout << "the settings are good\n";
  }
  return 0;
}

}  // namespace ramen
