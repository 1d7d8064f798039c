#pragma once

#include <memory>

#include "base/result.h"
#include "operations/run/session.h"

namespace podium::server {

/// The session that a server's cycles share, with its engine, its project and the tables that it
/// has loaded. It is opened when needed, and anew now and then, which bounds what an engine
/// gathers. The caller holds the lake's lock. One thread at a time.
class KeptSession {
 public:
  /// It refuses a project that names other places than `started_with`.
  KeptSession(operations::Where where, project::Settings started_with)
      : where_(std::move(where)), started_with_(std::move(started_with)) {}

  /// The session, caught up with the lake. It is active until `Pause` or `Close`.
  [[nodiscard]] Result<operations::Session*> Resume();

  /// Null unless it is active.
  [[nodiscard]] operations::Session* active() const {
    return is_active_ ? session_.get() : nullptr;
  }

  /// Has the next `Pause` close it.
  void Retire() { is_retired_ = true; }

  void Pause();

  /// Gives back all of its memory.
  void Close();

 private:
  operations::Where where_;
  project::Settings started_with_;
  std::unique_ptr<operations::Session> session_;
  Micros opened_at_ = 0;
  Micros resumed_at_ = 0;
  Micros trimmed_at_ = 0;
  bool is_active_ = false;
  bool is_retired_ = false;
};

}  // namespace podium::server
