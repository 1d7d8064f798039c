#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <string_view>
#include <utility>

namespace podium {

/// What went wrong. Callers branch on this, never on a message.
enum class Code {
  kUsage,           ///< The command line is wrong.
  kInvalidProject,  ///< podium.yaml or a model is wrong.
  kBadInput,        ///< A source file cannot be read as records.
  kCheckFailed,     ///< A quality gate stopped a table.
  kNotFound,
  kConflict,        ///< Someone else changed it first; nothing was applied.
  kOutcomeUnknown,  ///< A commit may have landed, so its files must stay.
  kBusy,            ///< Another process holds the lock.
  kCorrupt,         ///< Stored bytes do not follow their format.
  kUnsupported,     ///< Valid, but beyond what Podium handles.
  kSql,
  kOutOfMemory,  ///< A statement needs more than its engine may take.
  kIo,
};

struct Error {
  Code code;
  std::string message;  ///< The cause: lower case, no full stop.
  std::string hint;     ///< What to try; may be empty.
};

template <typename T>
using Result = std::expected<T, Error>;

std::unexpected<Error> Fail(Code code, std::string message, std::string hint = {});

/// Prefixes the message with where it happened: "context: message".
std::unexpected<Error> Within(std::string_view context, Error error);

/// Likewise if `result` is an error.
template <typename T>
Result<T> Within(std::string_view context, Result<T> result) {
  if (!result) return Within(context, std::move(result.error()));
  return result;
}

/// Each kind of stored state numbers its format from 1. kUnsupported if `found` is past `known`.
Result<void> CheckStoredFormat(int64_t found, int64_t known);

[[noreturn]] void AbortOnBug(const char* condition, const char* file, int line);

}  // namespace podium

/// Yields the value of a `Result`, or returns its error from the calling function.
/// Keep it out of a braced initialiser that has nested braces: GCC 15 destroys those twice.
#define PODIUM_TRY(...) PODIUM_TRY_INTO(PODIUM_JOIN(podium_tried_, __COUNTER__), __VA_ARGS__)
// NOLINTBEGIN(bugprone-macro-parentheses): `result` is a name that the macro declares.
#define PODIUM_TRY_INTO(result, ...)                                \
  ({                                                                \
    auto result = (__VA_ARGS__);                                    \
    if (!result) return std::unexpected(std::move(result).error()); \
    *std::move(result);                                             \
  })
// NOLINTEND(bugprone-macro-parentheses)
#define PODIUM_JOIN(left, right) PODIUM_JOIN_EXPANDED(left, right)
#define PODIUM_JOIN_EXPANDED(left, right) left##right

/// States an invariant, in release builds too. Bad input gets an `Error` instead.
#define PODIUM_CHECK(condition) \
  ((condition) ? void() : ::podium::AbortOnBug(#condition, __FILE_NAME__, __LINE__))
