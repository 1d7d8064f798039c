#pragma once

// How the commands that run tables tell of it.

#include "operations/run/alerts/tasks.h"
#include "operations/run/report.h"

namespace podium::cli {

/// The summary, the notes and any trouble, on stderr.
void PrintOutcome(const operations::RunReport& report);

/// Tells `health` and `on_failure` of a failed task, and warns if the alert is not delivered.
void RaiseAlert(const operations::Where& where, operations::Task task, const Error& error);

}  // namespace podium::cli
