#include "io/sql/function.h"

#include <mutex>
#include <thread>

#include "base/text.h"
#include "io/sql/engine_state.h"

namespace podium::sql {
namespace {

constexpr const char* kReleased = "a function was called after the run that defined it";

// DuckDB cannot drop a function, so these stay, and only what they point to is released.

struct BoundFunction {
  std::shared_ptr<RowFunction> function;
  std::vector<Column> parameters;
};

using SharedSource = std::shared_ptr<RowSource>;

template <typename T>
void Delete(void* object) {
  delete static_cast<T*>(object);
}

void RunFunction(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output) {
  const auto& bound = *static_cast<BoundFunction*>(duckdb_scalar_function_get_extra_info(info));
  if (bound.function == nullptr) {
    duckdb_scalar_function_set_error(info, kReleased);
    return;
  }
  VectorWriter result(output, bound.function->signature().result);
  bound.function->Run(Batch(input, bound.parameters), result);
}

void BindSource(duckdb_bind_info info) {
  const auto& source = *static_cast<SharedSource*>(duckdb_bind_get_extra_info(info));
  if (source == nullptr) {
    duckdb_bind_set_error(info, kReleased);
    return;
  }
  for (const Column& column : source->columns()) {
    duckdb_bind_add_result_column(info, column.name.c_str(), ToLogicalType(column.type).get());
  }
}

void StartSource(duckdb_init_info info) {
  duckdb_init_set_max_threads(info, std::max(1U, std::thread::hardware_concurrency()));
}

void FillFromSource(duckdb_function_info info, duckdb_data_chunk output) {
  const auto& source = *static_cast<SharedSource*>(duckdb_function_get_extra_info(info));
  std::vector<VectorWriter> writers;
  for (const Column& column : source->columns()) {
    writers.emplace_back(duckdb_data_chunk_get_vector(output, writers.size()), column.type);
  }
  duckdb_data_chunk_set_size(output, source->Fill(writers));
}

Result<void> Register(auto add, const Client& client, const auto& function,
                      const std::string& name) {
  if (add(client.connection.get(), function.get()) == DuckDBSuccess) return {};
  return Fail(Code::kSql, Format("cannot define the SQL function {}", name));
}

struct Lambda : RowFunction {
  Lambda(Signature signature, RunRows given)
      : RowFunction(std::move(signature)), run(std::move(given)) {}
  void Run(const Batch& arguments, VectorWriter& result) override { run(arguments, result); }

  RunRows run;
};

class SerialSource : public RowSource {
 public:
  SerialSource(std::vector<Column> columns, FillRows fill)
      : columns_(std::move(columns)), fill_(std::move(fill)) {}

  [[nodiscard]] const std::vector<Column>& columns() const override { return columns_; }

  size_t Fill(std::span<VectorWriter> out) override {
    const std::scoped_lock lock(mutex_);
    return fill_(out);
  }

 private:
  std::vector<Column> columns_;
  FillRows fill_;
  std::mutex mutex_;
};

}  // namespace

Result<std::string> Engine::Define(std::shared_ptr<RowFunction> function, std::string name) {
  const bool is_named = !name.empty();
  if (!is_named) name = UniqueName("function");
  executor().NoteFunction(name, std::dynamic_pointer_cast<Portable>(function));
  const Owned<duckdb_scalar_function, duckdb_destroy_scalar_function> scalar(
      duckdb_create_scalar_function());
  const RowFunction::Signature& signature = function->signature();
  auto bound = std::make_unique<BoundFunction>(std::move(function));
  for (const Type& parameter : signature.parameters) {
    duckdb_scalar_function_add_parameter(scalar.get(), ToLogicalType(parameter).get());
    bound->parameters.push_back({"", parameter});
  }
  duckdb_scalar_function_set_name(scalar.get(), name.c_str());
  duckdb_scalar_function_set_return_type(scalar.get(), ToLogicalType(signature.result).get());
  duckdb_scalar_function_set_special_handling(scalar.get());
  if (!signature.movable) duckdb_scalar_function_set_volatile(scalar.get());
  std::shared_ptr<RowFunction>& held = bound->function;
  duckdb_scalar_function_set_extra_info(scalar.get(), bound.release(), Delete<BoundFunction>);
  duckdb_scalar_function_set_function(scalar.get(), RunFunction);
  PODIUM_TRY(Register(duckdb_register_scalar_function, state_->client(), scalar, name));
  if (!is_named && !signature.movable) state_->embedded->plans.NoteFunction(name, held);
  state_->NoteFunction(is_named, [&held] { held.reset(); });
  return name;
}

Result<Relation> Engine::Define(std::shared_ptr<RowSource> source, std::string name) {
  const bool is_named = !name.empty();
  if (!is_named) name = UniqueName("source");
  executor().NoteFunction(name, std::dynamic_pointer_cast<Portable>(source));
  const Owned<duckdb_table_function, duckdb_destroy_table_function> table(
      duckdb_create_table_function());
  duckdb_table_function_set_name(table.get(), name.c_str());
  auto* const held = new SharedSource(std::move(source));
  duckdb_table_function_set_extra_info(table.get(), held, Delete<SharedSource>);
  duckdb_table_function_set_bind(table.get(), BindSource);
  duckdb_table_function_set_init(table.get(), StartSource);
  duckdb_table_function_set_function(table.get(), FillFromSource);
  PODIUM_TRY(Register(duckdb_register_table_function, state_->client(), table, name));
  state_->NoteFunction(is_named, [held] { held->reset(); });
  return Relation::Named(name + "()");
}

void Engine::State::NoteFunction(bool is_named, std::function<void()> release) {
  ++definitions;
  if (is_named || client().keeps_functions) return;
  const std::scoped_lock lock(mutex);
  releases.push_back(std::move(release));
}

void Engine::ReleaseFunctions() {
  for (const auto& release : std::exchange(state_->releases, {})) release();
  state_->kept.clear();
  state_->embedded->plans.EndCycle();
}

Result<std::string> DefineLambda(Engine& engine, RowFunction::Signature signature, RunRows run) {
  return engine.Define(std::make_shared<Lambda>(std::move(signature), std::move(run)));
}

Result<Relation> DefineRows(Engine& engine, std::vector<Column> columns, FillRows fill) {
  return engine.Define(std::make_shared<SerialSource>(std::move(columns), std::move(fill)));
}

}  // namespace podium::sql
