#include "operations/run/alerts/webhook.h"

#include <curl/curl.h>
#include <unistd.h>

#include <filesystem>
#include <memory>

#include "base/text.h"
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

/// Gives the reply's status.
Result<long> Post(const std::string& url, const std::string& body) {
  const std::unique_ptr<CURL, void (*)(CURL*)> request(curl_easy_init(), curl_easy_cleanup);
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all);
  curl_easy_setopt(request.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(request.get(), CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(request.get(), CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(request.get(), CURLOPT_POSTFIELDS, body.c_str());
  curl_easy_setopt(request.get(), CURLOPT_TIMEOUT, kSecondsPerAttempt);
  curl_easy_setopt(request.get(), CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(
      request.get(), CURLOPT_WRITEFUNCTION,
      +[](char*, size_t size, size_t count, void*) { return size * count; });
  if (const CURLcode code = curl_easy_perform(request.get()); code != CURLE_OK) {
    return Fail(Code::kIo, Format("`on_failure`: {}", curl_easy_strerror(code)));
  }
  long status = 0;
  curl_easy_getinfo(request.get(), CURLINFO_RESPONSE_CODE, &status);
  return status;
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
  for (int attempt = 1;; ++attempt) {
    const Result<long> status = Post(url, json);
    const bool may_pass_later = !status || *status == 429 || *status >= 500;
    if (may_pass_later && attempt < kAttempts) {
      usleep(200'000 * attempt);
      continue;
    }
    if (PODIUM_TRY(status) / 100 == 2) return {};
    return Fail(Code::kIo, Format("`on_failure` answered with status {}", *status));
  }
}

}  // namespace podium::operations
