#include "io/http/routes.h"

#include "base/result.h"
#include "base/text.h"
#include "io/http/percent.h"

namespace podium::http {
namespace {

bool Fits(const std::vector<std::string>& segments, std::string_view path, Pairs& parameters) {
  parameters.clear();
  for (const std::string_view segment : segments) {
    if (!path.starts_with('/')) return false;
    path.remove_prefix(1);
    const bool takes_rest = segment.ends_with("...}");
    const std::string_view part = takes_rest ? path : path.substr(0, path.find('/'));
    path.remove_prefix(part.size());
    if (segment.starts_with('{') && !part.empty()) {
      parameters.emplace_back(segment.substr(1, segment.size() - (takes_rest ? 5 : 2)),
                              PercentDecode(part));
    } else if (part != segment) {
      return false;
    }
  }
  return path.empty() || path == "/";
}

}  // namespace

void Routes::Add(Route route, Handler handler) {
  PODIUM_CHECK(route.path.starts_with('/'));
  Entry& entry = entries_.emplace_back(std::move(route), std::move(handler));
  if (entry.route.path != "/") entry.segments = Split(entry.route.path.substr(1), "/");
}

void Routes::AddSlow(Route route, Handler handler) {
  Add(std::move(route), std::move(handler));
  entries_.back().is_slow = true;
}

void Routes::AddDeferring(Route route, DeferringHandler handler) {
  Add(std::move(route), nullptr);
  entries_.back().deferring_handler = std::move(handler);
}

const Routes::Entry* Routes::Match(std::string_view method, std::string_view path,
                                   Pairs& parameters) const {
  for (const Entry& entry : entries_) {
    if (entry.route.method == method && Fits(entry.segments, path, parameters)) return &entry;
  }
  return method == "HEAD" ? Match("GET", path, parameters) : nullptr;
}

std::vector<const Routes::Entry*> Routes::At(std::string_view path) const {
  std::vector<const Entry*> found;
  Pairs ignored;
  for (const Entry& entry : entries_) {
    if (Fits(entry.segments, path, ignored)) found.push_back(&entry);
  }
  return found;
}

}  // namespace podium::http
