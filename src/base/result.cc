#include "base/result.h"

#include <cstdio>
#include <cstdlib>

#include "base/text.h"

namespace podium {

std::unexpected<Error> Fail(Code code, std::string message, std::string hint) {
  return std::unexpected(Error{code, std::move(message), std::move(hint)});
}

std::unexpected<Error> Within(std::string_view context, Error error) {
  error.message = std::string(context) + ": " + error.message;
  return std::unexpected(std::move(error));
}

Result<void> CheckStoredFormat(int64_t found, int64_t known) {
  if (found <= known) return {};
  return Fail(
      Code::kUnsupported,
      Format("a newer Podium wrote it, in format {}; this one knows up to {}", found, known),
      "upgrade Podium");
}

void AbortOnBug(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "podium: internal error at %s:%d: `%s` does not hold\n", file, line,
               condition);
  std::abort();
}

}  // namespace podium
