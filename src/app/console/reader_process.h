#pragma once

// Every request that reads the lake is answered by a short-lived copy of this program. That is what
// makes the limits hard: whatever a query does, it can be killed, it shares no lock and no heap
// with ranking, and no idle session is left to hold back `vacuum`.

#include <stop_token>
#include <string_view>

#include "app/console/question.h"

namespace podium::console {

/// The one argument that makes the program call `ReaderMain`.
inline constexpr std::string_view kReaderArgument = "--answer-console";

/// Starts a reader and waits for its answer. It is killed if it passes the question's limits, or on
/// `stop`. It takes the calling thread's priority, and dies with that thread.
http::Response AskReader(const Question& question, const std::stop_token& stop);

/// Reads one question from stdin, and writes its answer to stdout.
int ReaderMain();

}  // namespace podium::console
