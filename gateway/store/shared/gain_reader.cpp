#include "gateway/store/shared/gain_reader.hpp"

#include "core/shared/retained_replay.hpp"

namespace ramen::shared {

void GainReader::read(const NewTopics& topics, const Join& join) {
  gains_ = topics.gains;
  for (const Gain& gain : gains_) {
    Sources& sources = sources_[gain.topic];
    sources.own.log = logs_.listen(topic_log(gain.topic));
    if (topics.all.has(gain.topic)) continue;
    const auto held =
        std::ranges::find_if(topics.all.list(), [&](const auto& each) { return covers(each, gain.topic); });
    sources.held.log = logs_.listen(topic_log(*held));
  }
  for (auto& [topic, sources] : sources_) read(sources, join);
}

/// Most topics retain nothing, and their heads say so. Whatever a topic retains after its head was read is in the copy.
void GainReader::read(Sources& sources, const Join& join) {
  if (sources.held.log) {
    const Time from = context_.host.now() - HeldLog::reach;
    open(sources.held, static_cast<Position>(from.time_since_epoch().count()), join.step());
    // The device will not listen to the topic's own log, so nothing later would make up for a lost notice.
    logs_.confirm(sources.own.log, lifetime_.guard(join.step()));
  }
  Source& own = sources.own;
  join.add();
  open(own, std::nullopt, [this, &own, join](const Result<Nothing>& opened) {
    if (!opened) return join.finish(opened);
    context_.storage.read({own.log->name}, lifetime_.guard([this, &own, join](const Result<Page>& page) {
      if (page && page->head.retains) open(own, 0, join.step());
      join.finish(page);
    }));
  });
}

void GainReader::open(Source& source, std::optional<Position> after, Done<Nothing> done) {
  logs_.open(source.log, after,
             lifetime_.guard([&source, done = std::move(done)](const Result<LiveLogs::CopyRef>& opened) {
               if (opened) source.copy = *opened;
               done(opened ? Result(Nothing()) : opened.error());
             }));
}

bool GainReader::is_live() const {
  return std::ranges::all_of(sources_, [](const auto& each) { return each.second.own.log->has_heard(0); });
}

void GainReader::give(HeldDevice& held) {
  if (gains_.empty()) return;
  const Time now = context_.host.now();
  const auto retained_of = [&](const Gain& gain) {
    const auto& [own, above] = sources_.at(gain.topic);
    RetainedView view = replay_retained(gain.topic, own.copy->saved, own.copy->entries, context_.limits, now);
    Retained retained = retained_for(std::move(view), gain, context_.sharing.limits_of(*held.device), now);
    if (!above.log) return retained;
    const std::string_view topic = subject_of(above.log->name);
    const Hold& hold = std::ranges::find(held.subscriptions, topic, &Subscription::topic)->hold;
    leave_out_coming(retained.messages,
                     {&above.copy->saved, &above.copy->entries, topic == root_topic ? hold.made_at : Time()}, now);
    return retained;
  };
  context_.sharing.gain(*held.device, gains_, retained_of, held.backlog, now);
}

}  // namespace ramen::shared
