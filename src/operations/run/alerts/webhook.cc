#include "operations/run/alerts/webhook.h"

#include <unistd.h>

#include <filesystem>

#include "base/text.h"
#include "io/http/client.h"
#include "io/storage/disk.h"
#include "project/specs/settings.h"
#include "project/yaml/source_text.h"

namespace podium::operations {
namespace {

constexpr const char* kKey = "on_failure";
constexpr int kAttempts = 3;
constexpr long kSecondsPerAttempt = 5;

std::string CopyIn(const std::string& folder) {
  return std::filesystem::path(folder) / ".podium" / kKey;
}

std::string SettingIn(const project::Yaml& root) {
  const project::Yaml* value = root.Find(kKey);
  return value != nullptr ? value->text : "";
}

/// Empty unless it is a URL.
std::string UrlOf(const std::string& setting) {
  const std::string url = project::ExpandVariables(setting, {}).value_or("");
  return url.starts_with("http://") || url.starts_with("https://") ? url : "";
}

}  // namespace

Result<void> RememberWebhook(const std::string& folder) {
  const Result<project::ProjectFile> file = project::ReadProjectFile(folder);
  if (!file) return {};
  const std::string setting = SettingIn(file->root);
  if (storage::ReadFile(CopyIn(folder)).value_or("") == setting) return {};
  return storage::WritePrivateFile(CopyIn(folder), setting);
}

std::string FindWebhook(const std::string& folder) {
  if (const auto file = project::ReadProjectFile(folder)) return file->settings.on_failure;
  const std::string source = project::ReadSource(folder, project::kProjectFile).value_or("");
  for (const std::string& line : Split(source, "\n")) {
    if (!line.starts_with(kKey)) continue;
    std::string url = project::ParseYaml(line).transform(SettingIn).transform(UrlOf).value_or("");
    if (!url.empty()) return url;
  }
  return UrlOf(storage::ReadFile(CopyIn(folder)).value_or(""));
}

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

}  // namespace podium::operations
