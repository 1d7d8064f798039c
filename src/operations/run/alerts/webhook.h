#pragma once

// `on_failure`, which must be found even when podium.yaml is what is broken. No error quotes the
// URL, which often holds a secret.

#include <string>

#include "base/result.h"

namespace podium::operations {

/// Copies the setting to `.podium/on_failure`, as written: its variables are not expanded.
Result<void> RememberWebhook(const std::string& folder);

/// The URL in podium.yaml or, if that is past reading, the remembered one. Empty if there is none.
std::string FindWebhook(const std::string& folder);

/// Tries a few times, for some seconds each.
Result<void> PostToWebhook(const std::string& url, const std::string& json);

}  // namespace podium::operations
