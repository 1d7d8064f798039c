// The pinned libstdc++ reads ../share/zoneinfo/tzdata.zi beside the program, and without that
// file the copy built into it. Neither needs an environment variable or the system's zones.

#include "inputs/values/time/time_zone.h"

#include <chrono>
#include <exception>
#include <string>
#include <vector>

#include "base/text.h"

namespace podium::values {
namespace {

namespace chrono = std::chrono;

chrono::seconds WholeSeconds(Micros time) { return chrono::seconds(FloorDiv(time, kSecond)); }

class DatabaseZone : public TimeZone {
 public:
  explicit DatabaseZone(const chrono::time_zone* zone) : zone_(zone) {}

  Micros ToInstant(Micros local) override {
    // The database takes a lock, so the last period answers for readings well inside it.
    constexpr chrono::days kMargin(2);
    const chrono::sys_seconds roughly(WholeSeconds(local));
    if (roughly - kMargin < period_.begin || roughly + kMargin >= period_.end) {
      period_ = zone_->get_info(chrono::local_seconds(WholeSeconds(local))).first;
    }
    return local - (period_.offset.count() * kSecond);
  }

  Micros ToLocal(Micros instant) override {
    const chrono::sys_info period = zone_->get_info(chrono::sys_seconds(WholeSeconds(instant)));
    return instant + (period.offset.count() * kSecond);
  }

 private:
  const chrono::time_zone* zone_;
  chrono::sys_info period_{};
};

std::string SuggestZone(std::string_view name, const chrono::tzdb& database) {
  std::vector<std::string> names;
  names.reserve(database.zones.size() + database.links.size());
  for (const auto& zone : database.zones) names.emplace_back(zone.name());
  for (const auto& link : database.links) names.emplace_back(link.name());
  std::string hint = DidYouMean(name, names);
  return hint.empty() ? "use an IANA name, such as `Europe/London`" : hint;
}

}  // namespace

Result<std::unique_ptr<TimeZone>> TimeZone::Find(std::string_view name) {
  const chrono::tzdb* database = nullptr;
  try {
    database = &chrono::get_tzdb();
    return std::make_unique<DatabaseZone>(database->locate_zone(name));
  } catch (const std::exception& error) {
    if (database == nullptr) {
      return Fail(Code::kIo, Format("cannot load the time zone database: {}", error.what()));
    }
    return Fail(Code::kInvalidProject, Format("unknown time zone `{}`", name),
                SuggestZone(name, *database));
  }
}

}  // namespace podium::values
