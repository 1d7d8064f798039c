#include "stages/learning/model.h"

#include "stages/learning/sealed.h"

namespace podium::learning {
namespace {

constexpr int64_t kModelFormat = 1;

void AppendHeldOut(std::string& out, const HeldOut& held_out) {
  AppendVarint(out, held_out.users);
  AppendFixed(out, held_out.ndcg);
  AppendFixed(out, held_out.popular_ndcg);
  AppendVarint(out, held_out.in_service_ndcg ? 1 : 0);
  if (held_out.in_service_ndcg) AppendFixed(out, *held_out.in_service_ndcg);
}

HeldOut ReadHeldOut(ByteReader& reader) {
  HeldOut held_out;
  held_out.users = static_cast<int64_t>(reader.Varint());
  held_out.ndcg = ReadFixed<double>(reader);
  held_out.popular_ndcg = ReadFixed<double>(reader);
  if (reader.Varint() != 0) held_out.in_service_ndcg = ReadFixed<double>(reader);
  return held_out;
}

}  // namespace

std::string EncodeModel(const Model& model) {
  std::string body;
  AppendSized(body, model.version);
  AppendSized(body, model.definition);
  AppendVarint(body, model.trained_at);
  AppendVarint(body, model.horizon);
  AppendVarint(body, model.events);
  AppendSized(body, model.why_popular);
  AppendVarint(body, model.held_out ? 1 : 0);
  if (model.held_out) AppendHeldOut(body, *model.held_out);
  AppendSized(body, model.trees ? model.trees->text() : "");
  AppendSized(body, model.items ? model.items->Encode() : "");
  return Seal(kModelFormat, body);
}

Result<ModelPtr> DecodeModel(std::string_view bytes) {
  ByteReader reader(PODIUM_TRY(Unseal(bytes, kModelFormat)));
  auto model = std::make_shared<Model>();
  model->version = reader.Sized();
  model->definition = reader.Sized();
  model->trained_at = static_cast<Micros>(reader.Varint());
  model->horizon = static_cast<Micros>(reader.Varint());
  model->events = static_cast<int64_t>(reader.Varint());
  model->why_popular = reader.Sized();
  if (reader.Varint() != 0) model->held_out = ReadHeldOut(reader);
  const std::string_view trees = reader.Sized();
  const std::string_view items = reader.Sized();
  if (!reader.ok() || !reader.rest().empty()) return DamagedModel();
  if (!trees.empty()) {
    auto parsed = Trees::Parse(std::string(trees));
    if (!parsed) return DamagedModel();
    model->trees = *std::move(parsed);
  }
  if (!items.empty()) model->items = PODIUM_TRY(ItemModel::Decode(items));
  return model;
}

}  // namespace podium::learning
