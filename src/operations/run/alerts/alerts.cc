#include "operations/run/alerts/alerts.h"

#include <unistd.h>

#include <filesystem>

#include "base/json.h"
#include "base/text.h"
#include "io/http/client.h"
#include "io/storage/disk.h"
#include "project/specs/settings.h"
#include "project/yaml/source_text.h"

namespace podium::operations {
namespace {

constexpr const char* kWebhookKey = "on_failure";
constexpr int kAttempts = 3;
constexpr long kSecondsPerAttempt = 5;

std::string CopyIn(const std::string& folder) {
  return std::filesystem::path(folder) / ".podium" / kWebhookKey;
}

std::string SettingIn(const project::Yaml& root) {
  const project::Yaml* value = root.Find(kWebhookKey);
  return value != nullptr ? value->text : "";
}

/// Empty unless it is a URL.
std::string UrlOf(const std::string& setting) {
  const std::string url = project::ExpandVariables(setting, {}).value_or("");
  return url.starts_with("http://") || url.starts_with("https://") ? url : "";
}

/// The URL in podium.yaml or, if that is past reading, the remembered one. Empty if there is none.
std::string FindWebhook(const std::string& folder) {
  if (const auto file = project::ReadProjectFile(folder)) return file->settings.on_failure;
  const std::string source = project::ReadSource(folder, project::kProjectFile).value_or("");
  for (const std::string& line : Split(source, "\n")) {
    if (!line.starts_with(kWebhookKey)) continue;
    std::string url = project::ParseYaml(line).transform(SettingIn).transform(UrlOf).value_or("");
    if (!url.empty()) return url;
  }
  return UrlOf(storage::ReadFile(CopyIn(folder)).value_or(""));
}

/// No error quotes the URL, which often holds a secret.
Result<void> PostToWebhook(const std::string& url, const std::string& json) {
  const http::ClientRequest request{
      "POST", url, json, {"Content-Type: application/json"}, kSecondsPerAttempt};
  for (int attempt = 1;; ++attempt) {
    const Result<http::ClientReply> reply = http::Client().Send(request);
    if (reply && reply->succeeded()) return {};
    const bool may_pass_later = !reply || reply->status == 429 || reply->status >= 500;
    if (!may_pass_later || attempt == kAttempts) {
      if (!reply) return Within("`on_failure`", reply.error());
      return Fail(Code::kIo, Format("`on_failure` answered with status {}", reply->status));
    }
    usleep(200'000 * attempt);
  }
}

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

Result<void> RememberWebhook(const std::string& folder) {
  const Result<project::ProjectFile> file = project::ReadProjectFile(folder);
  if (!file) return {};
  const std::string setting = SettingIn(file->root);
  if (storage::ReadFile(CopyIn(folder)).value_or("") == setting) return {};
  return storage::WritePrivateFile(CopyIn(folder), setting);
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

Result<void> AnnounceFailure(const Where& where, Task task, const Error& error) {
  if (error.code == Code::kUsage || error.code == Code::kBusy) return {};
  MarkTask(where, task, true);
  return SendAlert(where, {.now = WallClock(), .troubles = {TroubleOf(task, error)}});
}

}  // namespace podium::operations
