#pragma once

#include "base/result.h"
#include "pipeline/report.h"
#include "project/project.h"

namespace podium::pipeline {

/// Posts one JSON document to `on_failure`, if it is set and the run has a failed table or check,
/// an unreadable file or a broken `freshness` promise. An error never quotes the URL, which often
/// holds a secret. The alert holds no rows.
Result<void> SendAlert(const project::Project& project, const RunReport& report);

}  // namespace podium::pipeline
