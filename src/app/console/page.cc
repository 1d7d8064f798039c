#include "app/console/page.h"

#include <algorithm>

#include "app/console/page_files.h"
#include "base/text.h"
#include "io/http/percent.h"

namespace podium::console {
namespace {

std::string_view FileText(std::string_view path) {
  const std::span<const EmbeddedFile> files = PageFiles();
  const auto found = std::ranges::find(files, path, &EmbeddedFile::path);
  return found != files.end() ? found->text : "";
}

/// Only the page's own script and styles apply, they reach only this server, and no text can be
/// given to the browser as markup.
std::string Policy() {
  return Format(
      "default-src 'none'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
      "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'; {}",
      FileText("policy"));
}

http::Response Page(const http::Request& /*request*/) {
  return {.body = std::string(FileText("index.html")),
          .content_type = "text/html; charset=utf-8",
          .headers = {{"Content-Security-Policy", Policy()},
                      {"Referrer-Policy", "no-referrer"},
                      {"Cache-Control", "no-cache"}}};
}

}  // namespace

void AddPage(http::Routes& routes) {
  routes.Add({.method = "GET",
              .path = "/",
              .access = http::Access::kProbe,
              .summary = "The console",
              .description = "The page holds no data, and asks for the token."},
             Page);
}

std::string SignInLink(const std::string& url, const std::string& token) {
  return url + "/#token=" + http::PercentEncode(token);
}

}  // namespace podium::console
