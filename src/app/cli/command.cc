#include "app/cli/command.h"

#include "app/cli/output/terminal.h"
#include "base/text.h"
#include "operations/run/alerts/alerts.h"
#include "operations/run/executors.h"
#include "serving/sync/replica_impressions.h"
#include "serving/sync/shared_store.h"

namespace podium::cli {

std::string Option::Names() const {
  return usage.starts_with('[') ? usage.substr(1, usage.find(']') - 1) : Split(usage, " ").front();
}

std::string Option::Value() const { return usage.contains(' ') ? Split(usage, " ").back() : ""; }

std::vector<Option> Common::ProjectOptions() {
  return {{"-C DIR", &where.folder, "The project's folder"},
          {"--env NAME", &where.environment,
           "Use separate silver and gold tables over the same bronze"}};
}

Option Common::EngineOption(std::string& engine) {
  return {"--engine " + Join(operations::ExecutorBackends().Names(), "|"), &engine,
          "What works on the rows; podium.yaml has its settings"};
}

Result<void> Common::Parse() {
  now = ParseIsoInstant(now_text_);
  if (!now && !now_text_.empty()) {
    return Fail(Code::kUsage, Format("--now: `{}` is not a time", now_text_),
                "write it as 2026-05-01T12:00:00Z");
  }
  wait = PODIUM_TRY(DurationOption("--wait", wait_text_));
  return {};
}

Result<Micros> DurationOption(std::string_view option, const std::string& text, Micros least) {
  const Micros duration = text == "0" ? 0 : ParseDuration(text).value_or(-1);
  if (duration >= least) return duration;
  return Fail(Code::kUsage, Format("{}: `{}` is not a duration", option, text),
              "write it as 90s, 10m or 7d");
}

void RaiseAlert(const operations::Where& where, operations::Task task, const Error& error) {
  const Result<void> announced = operations::AnnounceFailure(where, task, error);
  if (!announced) Warn(announced.error().message);
}

void TakeImpressions(operations::Session& session, const Common& common) {
  const Result<void> taken = serving::TakeReplicasImpressions(session, common.now);
  if (!taken) Warn("the replicas' impressions stay in the online store: " + taken.error().message);
}

int SyncOnlineStore(const Common& common, int code, bool with_environments) {
  Result<void> synced = serving::SyncSharedStore(common.where, common.now);
  if (with_environments) {
    Result<void> others = serving::SyncEnvironments(common.where, common.now);
    if (!others) synced = std::move(others);
  }
  if (synced) {
    operations::MarkTask(common.where, operations::Task::kOnline, false);
    return code;
  }
  RaiseAlert(common.where, operations::Task::kOnline, synced.error());
  PrintError(Within("the lake is written, but not the online store", synced.error()).error());
  return code != 0 ? code : ExitCodeFor(synced.error().code);
}

}  // namespace podium::cli
