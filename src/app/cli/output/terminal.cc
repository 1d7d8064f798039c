#include "app/cli/output/terminal.h"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>

#include "base/text.h"
#include "io/storage/disk.h"

namespace podium::cli {
namespace {

/// Keeps line breaks, and indents what follows them.
std::string Indented(std::string_view text) {
  return JoinEach(Split(text, "\n"), "\n        ", Printable);
}

}  // namespace

bool StdoutIsTerminal() { return isatty(STDOUT_FILENO) != 0; }

bool StderrIsTerminal() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

std::string Styled(Style style, std::string_view text) {
  constexpr std::array kCodes = {"1", "2", "1;31", "1;33", "32"};
  const char* no_colour = std::getenv("NO_COLOR");
  if (!StderrIsTerminal() || (no_colour != nullptr && *no_colour != '\0')) return std::string(text);
  return Format("\x1b[{}m{}\x1b[0m", kCodes.at(std::to_underlying(style)), text);
}

std::string Printable(std::string_view text) {
  const std::string valid = EscapeInvalidUtf8(text);
  std::string shown;
  for (size_t i = 0; i < valid.size(); ++i) {
    const auto byte = static_cast<unsigned char>(valid[i]);
    if (byte == '\n' || byte == '\t' || byte == '\r') {
      shown += byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : "\\r";
    } else if (byte < 0x20 || byte == 0x7F) {
      shown += Format("\\x{:02X}", byte);
    } else if (byte == 0xC2 && static_cast<unsigned char>(valid[i + 1]) < 0xA0) {
      shown += Format("\\x{:02X}", static_cast<unsigned char>(valid[++i]));
    } else {
      shown += valid[i];
    }
  }
  return shown;
}

void Print(std::string_view data) { std::fwrite(data.data(), 1, data.size(), stdout); }

void PrintLine(std::string_view data) {
  Print(data);
  Print("\n");
}

void Say(std::string_view line) {
  std::fflush(stdout);
  std::fprintf(stderr, "%.*s\n", static_cast<int>(line.size()), line.data());
}

void Warn(std::string_view text) { Say(Styled(Style::kYellow, "warning: ") + Indented(text)); }

void PrintError(const Error& error) {
  Say(Styled(Style::kRed, "error: ") + Indented(error.message));
  if (!error.hint.empty()) Say(Styled(Style::kBold, "  hint: ") + Indented(error.hint));
}

Result<void> FlushStdout() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return {};
  return storage::SystemError("write", "the output");
}

int ExitCodeFor(Code code) {
  if (code == Code::kUsage || code == Code::kInvalidProject) return 2;
  return code == Code::kCheckFailed ? 3 : 1;
}

}  // namespace podium::cli
