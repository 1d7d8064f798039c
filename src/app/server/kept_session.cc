#include "app/server/kept_session.h"

#include "base/process_memory.h"
#include "io/http/metrics.h"
#include "io/sql/repeats.h"
#include "operations/run/validate.h"

namespace podium::server {
namespace {

/// Each leaves a kilobyte or two in DuckDB's catalog.
constexpr int64_t kMostDefinitions = 10'000;

/// After this it reads every file's metadata again, and so finds what was damaged meanwhile.
constexpr Micros kLongestLife = 10 * kMinute;

/// A quicker cycle held little, and the next would only have to ask for it again.
constexpr Micros kWorthTrimming = kSecond;

/// Kept plans lie scattered in the heap, and the gaps between them would add up.
constexpr Micros kTrimmingInterval = 15 * kSecond;

}  // namespace

Result<operations::Session*> KeptSession::Resume() {
  resumed_at_ = http::SteadyClock();
  is_active_ = false;
  if (session_ != nullptr) {
    PODIUM_TRY(session_->Resume());
    sql::ExpectRepeats(session_->engine());
  } else {
    auto opened = PODIUM_TRY(operations::Session::OpenProject(where_));
    PODIUM_TRY(operations::CheckSamePlaces(started_with_, opened->project().settings));
    opened->AssumeLock();
    session_ = std::move(opened);
    opened_at_ = resumed_at_;
  }
  is_active_ = true;
  return session_.get();
}

void KeptSession::Pause() {
  const Micros now = http::SteadyClock();
  if (is_retired_ ||
      (session_ != nullptr && (now - opened_at_ > kLongestLife ||
                               session_->engine().CountDefinitions() > kMostDefinitions))) {
    Close();
  }
  if (!std::exchange(is_active_, false)) return;
  session_->Pause();
  if (now - resumed_at_ > kWorthTrimming || now - trimmed_at_ > kTrimmingInterval) {
    ReleaseFreedMemory();
    trimmed_at_ = now;
  }
}

void KeptSession::Close() {
  is_active_ = is_retired_ = false;
  if (session_ == nullptr) return;
  session_.reset();
  // Each thread's arena would keep the most that it ever held.
  ReleaseFreedMemory();
}

}  // namespace podium::server
