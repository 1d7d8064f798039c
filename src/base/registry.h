#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace podium {

/// The back ends of one interface, by the name or URL scheme that users write. It is filled before
/// any thread starts, and only read after that.
template <typename Backend>
class Registry {
 public:
  void Add(std::string name, Backend backend) {
    PODIUM_CHECK(backends_.emplace(std::move(name), std::move(backend)).second);
  }

  /// Null if there is none.
  [[nodiscard]] const Backend* Find(std::string_view name) const {
    const auto found = backends_.find(name);
    return found == backends_.end() ? nullptr : &found->second;
  }

  /// By what `url` has before its `://`.
  [[nodiscard]] const Backend* FindByScheme(std::string_view url) const {
    const size_t end = url.find("://");
    return end == std::string_view::npos ? nullptr : Find(url.substr(0, end));
  }

  [[nodiscard]] std::vector<std::string> Names() const {
    std::vector<std::string> names;
    names.reserve(backends_.size());
    for (const auto& entry : backends_) names.push_back(entry.first);
    return names;
  }

 private:
  std::map<std::string, Backend, std::less<>> backends_;
};

}  // namespace podium
