#pragma once

// What the commands that write the lake do afterwards.

#include "app/cli/command.h"
#include "operations/run/alerts/tasks.h"

namespace podium::cli {

/// Tells `health` and `on_failure` of a failed task, and warns if the alert is not delivered.
void RaiseAlert(const operations::Where& where, operations::Task task, const Error& error);

/// Brings a shared online store up to date after a command that ended with `code` and has closed
/// its session; `with_environments`, theirs too. Gives the exit code of the whole.
int SyncOnlineStore(const Common& common, int code, bool with_environments = false);

}  // namespace podium::cli
