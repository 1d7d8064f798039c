#include "operations/run/alerts/alerts.h"

#include <filesystem>

#include "base/json.h"
#include "base/text.h"
#include "operations/run/alerts/webhook.h"

namespace podium::operations {
namespace {

/// Chat tools show `text`, and read `<…>` in it as links and mentions.
std::string ChatText(const std::vector<Trouble>& troubles, bool follows_lost_alert) {
  std::vector<std::string> lines;
  if (follows_lost_alert) {
    lines.emplace_back(
        "An earlier alert of Podium's was not delivered; see meta.runs and its log.");
  }
  if (!troubles.empty()) lines.emplace_back("Podium found problems:");
  for (const Trouble& trouble : troubles) {
    const std::string& subject = trouble.table.empty() ? trouble.kind : trouble.table;
    lines.push_back(Format("{}: {}", subject, trouble.error.message));
  }
  const std::string text = Abbreviate(Join(lines, "\n"), 3000);
  return ReplaceAll(ReplaceAll(ReplaceAll(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

Json TroubleJson(const Trouble& trouble) {
  return Json::Object({{"table", Json::TextOrNull(trouble.table)},
                       {"owner", Json::TextOrNull(trouble.owner)},
                       {"kind", trouble.kind},
                       {"check", Json::TextOrNull(trouble.check)},
                       {"message", trouble.error.message}});
}

}  // namespace

std::string Trouble::Key() const {
  // A cause after the colon may be worded anew each time, and other kinds' messages hold counts.
  const bool has_subject = kind == "file" || kind == "source";
  return Format("{} {}", kind,
                has_subject ? error.message.substr(0, error.message.find(':')) : check);
}

std::vector<Trouble> TroublesOf(const TableReport& table) {
  std::vector<Trouble> troubles;
  const auto add = [&](const std::string& kind, const Error& error, const std::string& check = "") {
    troubles.push_back({kind, error, check, table.name.ToString(), table.owner});
  };
  for (const step::CheckResult& check : table.outcome.checks) {
    if (check.status != step::CheckResult::Status::kFailed) continue;
    add("check",
        {Code::kCheckFailed, Format("check `{}` failed: {}", check.name, check.detail),
         "it keeps its last good version; `podium run` shows the rows"},
        check.name);
  }
  if (table.error && troubles.empty()) add("error", *table.error);
  for (const Error& problem : table.outcome.problems) add("file", problem);
  for (const Outage& outage : table.outages) add(outage.kind, outage.cause);
  if (!table.staleness.empty())
    add("freshness", {Code::kCheckFailed, table.staleness}, "freshness");
  return troubles;
}

Trouble TroubleOf(Task task, const Error& error) { return {WordingOf(task).name, error}; }

Result<void> UpkeepOf(const RunReport& report) {
  if (report.warnings.empty()) return {};
  return Fail(Code::kIo, Join(report.warnings, "; "));
}

Result<void> SendAlert(const Where& where, const Alert& alert) {
  const bool follows_lost_alert = HasFailed(where, Task::kAlert);
  if (!where.environment.empty() || (alert.troubles.empty() && !follows_lost_alert)) return {};
  std::error_code ignored;
  const Json document =
      Json::Object({{"text", ChatText(alert.troubles, follows_lost_alert)},
                    {"project", std::filesystem::canonical(where.folder, ignored).string()},
                    {"run_id", Json::TextOrNull(alert.run_id)},
                    {"now", FormatInstant(alert.now)},
                    {"failures", Json::List(alert.troubles, TroubleJson)}});
  const std::string url = FindWebhook(where.folder);
  const Result<void> sent = url.empty() ? Result<void>() : PostToWebhook(url, document.text());
  MarkTask(where, Task::kAlert, !sent);
  if (sent) return {};
  return Within("cannot send the alert", sent.error());
}

Result<void> AnnounceRun(const Where& where, const RunReport& report) {
  Alert alert{report.id, report.now};
  for (const TableReport& table : report.tables) alert.troubles.append_range(TroublesOf(table));
  const Result<void> upkeep = UpkeepOf(report);
  if (!upkeep) alert.troubles.push_back(TroubleOf(Task::kUpkeep, upkeep.error()));
  MarkTask(where, Task::kRun, false);
  MarkTask(where, Task::kUpkeep, !upkeep);
  return SendAlert(where, alert);
}

Result<void> AnnounceKilledRun(const Where& where) {
  if (!HasFailed(where, Task::kKilled)) return {};
  return AnnounceFailure(where, Task::kKilled, {Code::kIo, WordingOf(Task::kKilled).failure});
}

Result<void> AnnounceFailure(const Where& where, Task task, const Error& error) {
  if (error.code == Code::kUsage || error.code == Code::kBusy) return {};
  MarkTask(where, task, true);
  return SendAlert(where, {.now = WallClock(), .troubles = {TroubleOf(task, error)}});
}

}  // namespace podium::operations
