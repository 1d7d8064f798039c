#include "stages/learning/trees/forest.h"

#include <simdjson.h>

#include <algorithm>
#include <array>

#include "stages/learning/trees/fields.h"
#include "stages/learning/trees/parse_tree.h"

namespace podium::learning {
namespace {

constexpr std::string_view kEndOfTrees = "\nend of trees";
constexpr std::string_view kStartOfTree = "\nTree=";

constexpr auto kLinks = std::to_array<std::pair<std::string_view, Link::Kind>>({
    {"lambdarank", Link::Kind::kIdentity},
    {"rank_xendcg", Link::Kind::kIdentity},
    {"regression", Link::Kind::kIdentity},
    {"regression_l1", Link::Kind::kIdentity},
    {"huber", Link::Kind::kIdentity},
    {"fair", Link::Kind::kIdentity},
    {"quantile", Link::Kind::kIdentity},
    {"mape", Link::Kind::kIdentity},
    {"custom", Link::Kind::kIdentity},
    {"poisson", Link::Kind::kExp},
    {"gamma", Link::Kind::kExp},
    {"tweedie", Link::Kind::kExp},
    {"binary", Link::Kind::kSigmoid},
    {"cross_entropy", Link::Kind::kSigmoid},
    {"xentropy", Link::Kind::kSigmoid},
    {"cross_entropy_lambda", Link::Kind::kSoftplus},
    {"xentlambda", Link::Kind::kSoftplus},
});

std::unexpected<Error> NotAModel(std::string_view text) {
  std::string_view what = "not a LightGBM model";
  if (Trim(text).empty()) what = "empty";
  if (Trim(text).starts_with('{')) what = "JSON, not LightGBM's text format";
  if (text.starts_with('\x80')) what = "a Python pickle, not LightGBM's text format";
  return Fail(Code::kBadInput, Format("the file is {}", what), kHowToSave);
}

/// LightGBM rounds the whole part and the fraction separately, and the last bit can differ.
std::optional<double> SlopeIn(std::string_view word) {
  const size_t point = word.find('.');
  if (point == std::string_view::npos || word.contains('e')) return NumberIn<double>(word);
  const auto whole = NumberIn<double>(word.substr(0, point));
  const auto fraction = NumberIn<double>(word.substr(point));
  return whole && fraction ? std::optional(*whole + *fraction) : std::nullopt;
}

Result<Link> ParseLink(const std::vector<std::string_view>& objective) {
  if (objective.empty()) return Link();
  const auto* known = std::ranges::find(kLinks, objective[0], [](auto link) { return link.first; });
  if (known == kLinks.end()) {
    return Fail(Code::kBadInput,
                Format("the model's objective `{}` is unknown",
                       Abbreviate(EscapeInvalidUtf8(objective[0]), 40)),
                "train it with one such as `lambdarank`, `binary` or `regression`");
  }
  Link link{known->second};
  if (link.kind == Link::Kind::kIdentity && std::ranges::contains(objective, "sqrt"))
    link.kind = Link::Kind::kSquare;
  if (objective[0] != "binary") return link;
  constexpr std::string_view kSlope = "sigmoid:";
  const std::string_view word = objective.back();
  link.slope = word.starts_with(kSlope) ? SlopeIn(word.substr(kSlope.size())).value_or(0) : 0;
  if (link.slope > 0) return link;
  return DamagedModel("its objective lacks `sigmoid`");
}

Result<Forest> ParseHeader(const ModelFields& header) {
  const std::vector<std::string_view> version = header.Words("version");
  if (version.size() != 1 || (version[0] != "v2" && version[0] != "v3" && version[0] != "v4")) {
    return Fail(Code::kBadInput, "the model is not in version 2, 3 or 4 of LightGBM's format",
                "save it with LightGBM 4");
  }
  if (const size_t classes = PODIUM_TRY(header.Count("num_class")); classes != 1) {
    return Fail(Code::kBadInput,
                Format("the model gives {} numbers for an item, and a ranking needs one", classes),
                "train it with `lambdarank`, `binary` or `regression`, not `multiclass`");
  }
  Forest forest{.averages = header.Has("average_output")};
  forest.link = PODIUM_TRY(ParseLink(header.Words("objective")));
  for (const std::string_view name : header.Words("feature_names"))
    forest.input_names.push_back(EscapeInvalidUtf8(name));
  if (forest.input_names.size() != PODIUM_TRY(header.Count("max_feature_idx")) + 1)
    return DamagedModel("`feature_names` does not name each of its features");
  return forest;
}

/// What follows `start`, up to the end of its line.
std::string_view LineAfter(std::string_view text, std::string_view start) {
  const size_t at = text.rfind(start);
  if (at == std::string_view::npos) return "";
  text.remove_prefix(at + start.size());
  return text.substr(0, text.find('\n'));
}

/// Whether only `input` can be the column that had so many categories. The file does not say, but
/// `ranges` has the codes of each categorical feature, and the bounds of each other.
bool MustBeColumn(const std::vector<std::string_view>& ranges, size_t input, size_t categories) {
  const auto is_code = [&](std::string_view code) {
    return code == "none" || std::cmp_less(NumberIn<int>(code).value_or(INT32_MAX), categories);
  };
  return input < ranges.size() && std::ranges::all_of(PartsOf(ranges[input], ':'), is_code) &&
         !std::ranges::contains(ranges, Format("[0:{}]", categories - 1));
}

/// Python trains on the place of each value among its column's categories, and lists those.
Result<void> ReadPandasCodes(std::string_view trailer, const ModelFields& header, Forest& forest) {
  constexpr std::string_view kStart = "\npandas_categorical:";
  if (!trailer.contains(kStart)) return {};
  simdjson::dom::parser parser;
  simdjson::dom::element lists;
  if (parser.parse(std::string(LineAfter(trailer, kStart))).get(lists) != simdjson::SUCCESS)
    return DamagedModel("`pandas_categorical` cannot be read");
  simdjson::dom::array columns;
  if (lists.get(columns) != simdjson::SUCCESS || columns.size() == 0) return {};

  const auto refusal = Fail(
      Code::kBadInput, "the model depends on how pandas numbered its `category` columns",
      "train on the numbers that `podium training-set --ranking` writes, and name such columns in "
      "`categorical_feature` without converting them");
  const std::string_view listed = LineAfter(trailer, "\n[categorical_feature: ");
  const std::vector<std::string_view> inputs = PartsOf(listed.substr(0, listed.find(']')), ',');
  std::vector<std::string_view> ranges = header.Words("feature_infos");
  if (inputs.size() != columns.size() || ranges.size() != forest.input_names.size()) return refusal;
  for (size_t i = 0; const simdjson::dom::element column : columns) {
    const size_t input = NumberIn<size_t>(inputs[i++]).value_or(SIZE_MAX);
    simdjson::dom::array values;
    if (column.get(values) != simdjson::SUCCESS || !MustBeColumn(ranges, input, values.size()))
      return refusal;
    for (double code = 0; const simdjson::dom::element value : values) {
      double number = 0;
      if (value.get(number) != simdjson::SUCCESS) return refusal;
      forest.pandas_codes[input][number] = code++;
    }
  }
  return {};
}

/// `text` ends before `kEndOfTrees`. Each part starts with the line break before it.
std::vector<std::string_view> TreeTexts(std::string_view text) {
  std::vector<std::string_view> trees;
  for (size_t start = text.find(kStartOfTree); start != std::string_view::npos;) {
    const size_t end = text.find(kStartOfTree, start + 1);
    trees.push_back(text.substr(start, end - start));
    start = end;
  }
  return trees;
}

Result<Forest> ParseLines(std::string_view text) {
  if (!text.starts_with("tree\n")) return NotAModel(text);
  const size_t end = text.find(kEndOfTrees);
  const std::string_view trailer =
      end == std::string_view::npos ? text : text.substr(end + kEndOfTrees.size());
  if (end == std::string_view::npos ||
      (!Trim(trailer).empty() && !trailer.contains("\nend of parameters"))) {
    return Fail(Code::kBadInput, "the model is cut short", "copy the whole file, or save it again");
  }
  const ModelFields header(text.substr(0, std::min(end, text.find(kStartOfTree))));
  Forest forest = PODIUM_TRY(ParseHeader(header));
  const std::vector<std::string_view> trees = TreeTexts(text.substr(0, end));
  if (trees.empty()) return Fail(Code::kBadInput, "the model has no trees", "train it first");
  forest.trees.reserve(trees.size());
  for (const std::string_view tree : trees) {
    Result<Tree> parsed = ParseTree(tree, forest.input_names.size());
    if (!parsed) parsed.error().message += Format(", in tree {}", forest.trees.size());
    forest.trees.push_back(PODIUM_TRY(std::move(parsed)));
  }
  if (header.Has("tree_sizes")) {
    const auto sizes = PODIUM_TRY(header.Numbers<size_t>("tree_sizes", trees.size()));
    if (!std::ranges::equal(sizes, trees, {}, {}, &std::string_view::size))
      return DamagedModel("its trees do not have the lengths that `tree_sizes` gives");
  }
  PODIUM_TRY(ReadPandasCodes(trailer, header, forest));
  return forest;
}

}  // namespace

Result<Forest> ParseForest(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return text.contains('\r') ? ParseLines(ReplaceAll(text, "\r\n", "\n")) : ParseLines(text);
}

}  // namespace podium::learning
