#include <filesystem>

#include "app/init/draft.h"
#include "app/init/names.h"
#include "app/init/project_writer.h"
#include "app/init/starter.h"
#include "app/init/survey.h"
#include "base/text.h"
#include "io/sql/sql_format.h"

namespace podium::init {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kRowsToSeeHeader = 100;

/// A table's first column is hardly ever named by a number or a date.
bool StartsWithData(const Survey& survey) {
  if (!survey.tabular || survey.columns.empty()) return false;
  const std::string& name = survey.columns.front().path;
  return name.find_first_of("0123456789") <= 1 && name[0] != 'T' && name[0] != 'Z' &&
         name.find_first_not_of("0123456789-+.,:/%$ TZ") == std::string::npos;
}

Result<Survey> SurveyWith(const std::string& file, const files::ReadOptions& options,
                          const files::OpenContext& context,
                          int64_t max_records = kMaxSurveyedRecords) {
  const auto reader = PODIUM_TRY(files::OpenReader(file, options, context));
  return SurveyRecords(*reader, max_records);
}

Result<Survey> SurveyFile(const std::string& file, const std::string& encoding,
                          const files::OpenContext& context) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) {
    return Fail(Code::kUsage,
                fs::exists(file, ignored) ? "this is not a file" : "there is no such file",
                "name one CSV, JSON, Parquet or Excel file");
  }
  const Survey start = PODIUM_TRY(
      SurveyWith(file, {.encoding = encoding, .header = true}, context, kRowsToSeeHeader));
  files::ReadOptions options{.encoding = encoding};
  // With no `header`, a reader refuses a first row that looks like data.
  const bool headerless = StartsWithData(start) || !SurveyWith(file, options, context, 1);
  if (headerless) options.header = false;
  Survey survey = PODIUM_TRY(SurveyWith(file, options, context));
  survey.headerless = headerless;
  survey.encoding = encoding;
  if (!survey.columns.empty()) return survey;
  if (survey.undecodable_records > 0) {
    return Fail(Code::kBadInput, "none of its records is valid text",
                "give its encoding, as in `--encoding windows-1252`");
  }
  return Fail(Code::kBadInput, "it has no records to take columns from",
              "name a file with a header and a row, or with a JSON object");
}

}  // namespace

Result<Created> CreateFromFile(const std::string& folder, const std::string& file,
                               const files::OpenContext& context, const std::string& encoding) {
  const Result<Survey> survey = SurveyFile(file, encoding, context);
  if (!survey) return Within(file, survey.error());

  std::string file_name = fs::path(file).filename().string();
  const std::string table = TableNameFor(file_name);
  if (file_name.starts_with('.')) file_name.insert(0, table);  // A glob skips hidden files.
  const Draft draft = DraftProject(table, *survey);
  const std::string model = Format("models/gold/{}.sql", draft.model_name);
  const std::string copy = Format("landing/{}/{}", table, file_name);

  std::error_code ignored;
  const bool is_in_place = fs::equivalent(file, fs::path(folder) / copy, ignored);
  std::vector<std::string> names = {"podium.yaml", model};
  if (!is_in_place) names.push_back(copy);
  ProjectWriter writer = PODIUM_TRY(ProjectWriter::Open(folder, names));
  if (!is_in_place) PODIUM_TRY(writer.Copy(file, copy));
  PODIUM_TRY(writer.Write(model, draft.model_sql));
  PODIUM_TRY(writer.Write("podium.yaml", draft.yaml));

  Created& created = writer.created();
  created.example_query = PODIUM_SQL("SELECT * FROM silver.{table} LIMIT 10", table);
  created.notes.insert(created.notes.end(), draft.notes.begin(), draft.notes.end());
  return std::move(created);
}

}  // namespace podium::init
