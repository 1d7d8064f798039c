#include "stages/step/trusted_clock.h"

#include <algorithm>

#include "base/text.h"
#include "io/sql/cluster.h"

namespace podium::step {

lake::TableName RunLogName() { return {"meta", "runs"}; }

Result<Micros> TrustedClock(const Context& context, Micros time, Micros step) {
  const Micros clock = std::min(time, WallClock());
  lake::Lake& lake = context.original != nullptr ? *context.original : context.lake;
  const lake::TablePtr runs = PODIUM_TRY(lake.Find(RunLogName()));
  if (runs == nullptr) return clock;
  const sql::Attachment alone(context.engine(), nullptr);
  const Micros confirmed = PODIUM_TRY(
      context.engine().Integer(Format("SELECT coalesce(max(epoch_us(started_at)), {}) FROM {} "
                                      "WHERE epoch_us(started_at) <= {}",
                                      clock, PODIUM_TRY(runs->Scan()), clock - step)));
  return std::min(clock, confirmed + (2 * step));
}

}  // namespace podium::step
