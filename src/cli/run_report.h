#pragma once

// How the commands that run tables tell of it.

#include "pipeline/report.h"
#include "pipeline/tasks.h"

namespace podium::cli {

/// The summary, the notes and any trouble, on stderr.
void PrintOutcome(const pipeline::RunReport& report);

/// Tells `health` and `on_failure` of a failed task, and warns if the alert is not delivered.
void RaiseAlert(const pipeline::Where& where, pipeline::Task task, const Error& error);

}  // namespace podium::cli
