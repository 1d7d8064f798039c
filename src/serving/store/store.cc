#include "serving/store/store.h"

#include "base/text.h"
#include "serving/store/layout.h"

namespace podium::serving {

Result<std::vector<std::string>> Store::Keys(const std::string& space) {
  const Record list = PODIUM_TRY(GetOne(space, kKeyListKey));
  std::vector<std::string> keys;
  for (ByteReader in(Layers::Of(list).lake); !in.rest().empty();) keys.emplace_back(in.Sized());
  return keys;
}

Registry<StoreOpener>& StoreBackends() {
  static Registry<StoreOpener> backends;
  return backends;
}

Result<std::unique_ptr<Store>> OpenStore(const std::string& url, const std::string& environment) {
  if (url.empty()) return MakeMemoryStore();
  const StoreOpener* open = StoreBackends().FindByScheme(url);
  if (open != nullptr) return (*open)(url, environment);
  return Fail(Code::kInvalidProject, "podium.yaml: the URL in `online` names no kind of store",
              Format("start it with `{}://`", Join(StoreBackends().Names(), "://` or `")));
}

std::unexpected<Error> NoSuchSpace(const std::string& space) {
  return Fail(Code::kNotFound, Format("the online store does not hold `{}` now", space),
              "`podium serve` or `podium run` fills it");
}

std::unexpected<Error> LeaseLost(const std::string& space) {
  return Fail(Code::kConflict,
              Format("`{}` in the online store has another writer, or has lost writes", space),
              "the next sync mends it; let one `podium serve` write it, and make the others "
              "`--read-only`");
}

}  // namespace podium::serving
