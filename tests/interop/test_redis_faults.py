"""Redis fails or answers wrongly at each step of a sync, of the hot path and of a request."""

import os

import pytest
from redis_proxy import HARMS, RedisProxy
from redis_server import Redis, replica_of, shop_on, spend_of
from support.online import identify, purchase, rank, send, served, shop, view
from support.server import Server, wait_for

# Each seed gives each step another harm, so that ten try them all.
SEEDS = range(min(int(os.environ.get("PODIUM_SEEDS", "1")), len(HARMS) + 1))

# A hash of each space's records, by its key. Fields that are not UTF-8 are the writer's own.
DIGESTS = r"""
local digests = {}
for _, key in ipairs(redis.call('KEYS', ARGV[1] .. ':space:*')) do
  local fields, parts = redis.call('HGETALL', key), {}
  for i = 1, #fields, 2 do
    if fields[i]:byte() < 254 then table.insert(parts, fields[i] .. fields[i + 1]) end
  end
  table.sort(parts)
  table.insert(digests, key .. ' ' .. redis.sha1hex(table.concat(parts)))
end
return digests"""


def digests(redis, prefix="podium"):
    return set(redis.call("EVAL", DIGESTS, "0", prefix))


@pytest.fixture
def redis(tmp_path):
    with Redis(tmp_path) as running:
        yield running


@pytest.fixture
def proxy(redis):
    with RedisProxy(redis) as running:
        yield running


def harm_at(step, seed, redis):
    harms = (*HARMS, redis.restore)
    return harms[(step + seed) % len(harms)]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.long
def test_a_sync_that_is_harmed_at_any_step_loses_nothing(redis, proxy, tmp_path, seed):
    shop(tmp_path / "other", view("boot", "eve"), online=redis.url + "&prefix=other").run()
    neighbours = digests(redis, "other")
    project = shop_on(proxy, tmp_path)
    twin = "  twin: {from: silver.events, entity: person_id, values: {n: {count: '*'}}}\n"
    project.edit("podium.yaml", "features:\n", "features:\n" + twin)
    project.run()
    # The users' records are then compared one by one, and the others' follow the change feed.
    redis.call("EVAL", r"redis.call('HDEL', KEYS[1], '\255')", "1", redis.values_hash("user"))
    redis.call("SAVE")

    project.edit("podium.yaml", twin, "")
    project.land("events/2.jsonl", [identify("ann", "phone"), view("sandal", "bob")])
    proxy.plan(None, None)
    project.run()
    steps, right = proxy.steps, digests(redis)
    assert "Redis gives gold's values" in project.podium("verify").stdout
    keys = {digest.split()[0] for digest in right}

    for step in range(steps):
        harm = harm_at(step, seed, redis)
        redis.restore()
        proxy.plan(step, harm)
        has_failed = project.run("--select", "bronze.items", code=None).returncode != 0
        proxy.plan(None, None)
        held = digests(redis)
        assert keys <= {digest.split()[0] for digest in held}, (step, harm)
        # Nothing can notice that Redis went back after a space's last write.
        assert has_failed or callable(harm) or right <= held, (step, harm)
        if held != right:
            project.run("--select", "bronze.items")
        assert digests(redis) == right, (step, harm)
        assert digests(redis, "other") == neighbours, (step, harm)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_hot_path_never_takes_a_failure_for_no_link(redis, proxy, tmp_path, seed):
    """It reads the device's link, reads the user's record and writes it."""
    project = shop_on(proxy, tmp_path)
    project.land("events/2.jsonl", [identify("u-bob", "u-pc"), purchase("boot", 100, "u-bob")])
    with Server(project, interval="1h") as server:
        redis.call("SAVE")
        for number in range(6):
            proxy.plan(number % 3, harm_at(number, seed, redis), holding=b"\r\nu-")
            send(server, purchase("boot", 1, None, device="u-pc"))
            assert proxy.steps > number % 3
            wait_for(lambda spend=101 + number: spend_of(server, "u-bob") == spend, "the event")
            assert redis.call("HEXISTS", redis.values_hash("user"), "anon:u-pc") == ["0"]
            wait_for(lambda: server.metrics()["podium_online_store_up"] == 1, "the sync")
        project.run()
        assert served(server, "user", "u-bob")["spend"] == 106
        assert "Redis gives gold's values" in project.podium("verify").stdout


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.long
def test_a_harmed_request_never_shows_what_the_filter_drops(proxy, tmp_path, seed):
    """It reads the device's link, the user and the items."""
    project = shop_on(proxy, tmp_path)
    project.land("events/2.jsonl", [identify("u-bob", "u-pc"), view("u-seen", "u-bob")])
    unseen = "item: item\n    filter: NOT list_contains(user.recent, item.id)"
    project.edit("podium.yaml", "item: item", unseen)
    project.run()
    body = {"anonymous_id": "u-pc", "items": ["u-seen", "kettle"]}
    with replica_of(project, tmp_path / "replica") as replica:
        for number in range(len(HARMS)):
            proxy.plan(number % 3, HARMS[(number + seed) % len(HARMS)], holding=b"\r\nu-")
            replica.post("/v1/rank/home", body, status=503)
            wait_for(lambda: replica.post("/v1/rank/home", body, status=None).status == 200)
            assert rank(replica, **body) == [("kettle", 1)]
