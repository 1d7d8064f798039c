#include "tables/lake/locks/server_clock.h"

#include <fstream>

#include "io/storage/disk.h"
#include "tables/lake/locks/turn_flags.h"

namespace podium::lake {
namespace {

std::string PathIn(const std::string& folder) { return folder + "/.turns"; }

std::optional<Micros> ReadClock(const std::string& folder) {
  return ParseIsoInstant(storage::ReadFile(PathIn(folder)).value_or(""));
}

}  // namespace

void ShareServerClock(const std::string& folder, std::optional<Micros> frozen) {
  if (ReadClock(folder) == frozen) return;
  std::ofstream(PathIn(folder)) << frozen.transform(FormatInstant).value_or("");
}

std::optional<Micros> FrozenServerClock(const std::string& folder) {
  const std::optional<Micros> clock = ReadClock(folder);
  if (!clock) return {};
  const Result<TurnFlags> flags = TurnFlags::Open(folder);
  return flags && flags->IsRaised(TurnFlags::kServing) ? clock : std::nullopt;
}

}  // namespace podium::lake
