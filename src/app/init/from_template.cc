#include <algorithm>
#include <array>

#include "app/init/project_writer.h"
#include "app/init/sample.h"
#include "app/init/starter.h"
#include "app/init/template_files.h"
#include "base/text.h"

namespace podium::init {
namespace {

constexpr int64_t kMaxEvents = 1'000'000'000;
constexpr int kMaxDays = 3650;

struct Template {
  std::string_view name;
  Sample (*sample)(const SampleSize&, Micros);
  std::string_view example_query;
};

constexpr auto kTemplates = std::to_array<Template>({
    {"shop", ShopSample, "SELECT * FROM gold.top_items ORDER BY revenue DESC LIMIT 10"},
    {"orders", OrdersSample,
     "SELECT * FROM gold.customer_lifetime_value ORDER BY lifetime_value DESC LIMIT 10"},
});

Result<const Template*> FindTemplate(std::string_view name) {
  const auto* found = std::ranges::find(kTemplates, name, &Template::name);
  if (found != kTemplates.end()) return found;
  std::vector<std::string> names;
  names.reserve(kTemplates.size());
  for (const Template& known : kTemplates) names.emplace_back(known.name);
  return Fail(Code::kUsage, Format("unknown template `{}`", name),
              "the templates are: " + Join(names, ", "));
}

/// With paths relative to the template.
std::vector<EmbeddedFile> FilesOf(const Template& chosen) {
  const std::string prefix = Format("{}/", chosen.name);
  std::vector<EmbeddedFile> files;
  for (const auto& [path, text] : TemplateFiles()) {
    if (path.starts_with(prefix)) files.push_back({path.substr(prefix.size()), text});
  }
  return files;
}

}  // namespace

Result<Created> CreateFromTemplate(const std::string& folder, std::string_view name,
                                   const SampleSize& size, Micros now) {
  const Template& chosen = *PODIUM_TRY(FindTemplate(name));
  if (size.events < 0 || size.events > kMaxEvents || size.days < 1 || size.days > kMaxDays) {
    return Fail(Code::kUsage, "the sample's size is out of range",
                Format("ask for up to {}, over 1 to {}", Counted(kMaxEvents, "event"),
                       Counted(kMaxDays, "day")));
  }
  const std::vector<EmbeddedFile> files = FilesOf(chosen);
  const Sample sample = chosen.sample(size, now);
  std::vector<std::string> names = {"podium.yaml"};  // First, as the clearest obstacle to name.
  for (const EmbeddedFile& file : files) names.emplace_back(file.path);
  names.insert(names.end(), sample.files.begin(), sample.files.end());

  ProjectWriter writer = PODIUM_TRY(ProjectWriter::Open(folder, names));
  for (const auto& [path, text] : files) PODIUM_TRY(writer.Write(std::string(path), text));
  PODIUM_TRY(sample.write(
      [&](const std::string& file, std::string_view bytes) { return writer.Write(file, bytes); }));
  writer.created().example_query = chosen.example_query;
  return std::move(writer.created());
}

}  // namespace podium::init
