#include "io/sql/worker.h"

#include "io/sql/engine_state.h"
#include "io/sql/sql_format.h"

namespace podium::sql {
namespace {

Result<std::unique_ptr<Client>> NewClient(Engine& engine, const Client& main) {
  auto client = std::make_unique<Client>(Client{
      .engine = &engine, .catalog = engine.UniqueName("worker"), .executor = &engine.embedded()});
  client->connection = PODIUM_TRY(Connect(engine.database()));
  PODIUM_TRY(RunSql(client->connection, PODIUM_SQL(R"(
      ATTACH ':memory:' AS {catalog};
      SET search_path = '{catalog}.main,memory.main')",
                                                   client->catalog)));
  if (ReadSetting(main.connection, "enable_progress_bar") == "true") {
    PODIUM_TRY(RunSql(client->connection, "SET enable_progress_bar = true"));
  }
  return client;
}

}  // namespace

Result<std::unique_ptr<Worker>> Worker::Start(Engine& engine) {
  Engine::State& state = *engine.state_;
  const std::scoped_lock lock(state.mutex);
  if (state.idle_clients.empty())
    state.idle_clients.push_back(PODIUM_TRY(NewClient(engine, state.main)));
  std::unique_ptr<Worker> worker(new Worker(engine, std::move(state.idle_clients.back())));
  state.idle_clients.pop_back();
  return worker;
}

Worker::Worker(Engine& engine, std::unique_ptr<Client> client)
    : engine_(engine), client_(std::move(client)) {
  PODIUM_CHECK(Engine::State::of_worker == nullptr);
  Engine::State::of_worker = client_.get();
}

Worker::~Worker() {
  Engine::State::of_worker = nullptr;
  const std::scoped_lock lock(engine_.state_->mutex);
  engine_.state_->idle_clients.push_back(std::move(client_));
}

}  // namespace podium::sql
