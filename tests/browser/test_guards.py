"""Events' text stays text, SQL keeps to its limits, and the token rules apply."""

import csv
import io
from urllib.parse import quote

from playwright.sync_api import expect
from support.console_page import card, download_csv, rows, run_query
from support.console_shop import event, make_shop
from support.server import Server

MARKUP = '<img id=planted src=x onerror="alert(1)">'
FORMULA = '=HYPERLINK("x","click")'


def test_markup_and_formulas_in_events_stay_text(page, tmp_path):
    hostile = [
        event("e10", user=MARKUP, device=MARKUP + "d", item_id=MARKUP, **{MARKUP: 1}),
        event("e11", user="eve", item_id=FORMULA),
        event("e12", MARKUP, user="eve"),
        "</pre><script id=planted>alert(1)</script>",
    ]
    project = make_shop(tmp_path, hostile)
    warning = "{sql: item_id NOT LIKE '<%', severity: warn}"
    project.edit("podium.yaml", "    expect:", f"    checks: {{plain: {warning}}}\n    expect:")
    places = {
        "pipeline": ["Trouble in silver.events"],
        "tables/silver.events": ["Sample rows"],
        "quarantine": ["Raw records", "New source fields"],
        "person": ["Recently active"],
        f"person/{quote(MARKUP, safe='')}": [
            "Linked devices",
            "Timeline: silver.events",
            "Ranking: home",
        ],
    }
    with Server(project, interval="1h") as server:
        for place, titles in places.items():
            page.goto(f"{server.url}/#/{place}")
            for title in titles:
                expect(card(page, title)).to_contain_text("<img id=planted src=x")
            expect(page.locator("#planted")).to_have_count(0)

        page.goto(f"{server.url}/#/sql")
        run_query(
            page, "SELECT item_id FROM silver.events WHERE event_id IN ('e10', 'e11') ORDER BY 1"
        )
        assert rows(card(page, "Result")) == [[MARKUP], [FORMULA]]
        saved = list(csv.reader(io.StringIO(download_csv(page))))
        assert saved == [["item_id"], [MARKUP], ["'" + FORMULA]]
        run_query(page, "SELECT item_id::INT FROM silver.events WHERE event_id = 'e10'")
        expect(page.get_by_role("alert")).to_contain_text(MARKUP)
        expect(page.locator("#planted")).to_have_count(0)


def test_the_policy_refuses_markup_and_other_servers(browser, shop):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(shop.url)
        markup = "() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.name } }"
        assert page.evaluate(markup) == "TypeError"
        elsewhere = """url => new Promise(resolve => {
            addEventListener("securitypolicyviolation", e => {
                if (e.blockedURI.startsWith("http")) resolve(e.effectiveDirective)
            })
            fetch(url, {mode: "no-cors"}).then(() => resolve("fetched"), () => {})
        })"""
        assert page.evaluate(elsewhere, f"http://localhost:{shop.port}/healthz") == "connect-src"


def test_sql_says_which_limit_it_met(page, shop, tmp_path):
    page.goto(f"{shop.url}/#/sql")
    run_query(page, "FROM read_text('podium.yaml')")
    expect(page.get_by_role("alert")).to_contain_text("only reads the lake's tables")
    run_query(page, "FROM range(3000)")
    expect(card(page, "Result").get_by_role("heading")).to_have_text("The first 1,000 rows")
    page.get_by_role("button", name="Download CSV").click()
    expect(page.get_by_role("alert")).to_contain_text("limit of 2,000 rows")

    for limit, query, message in (
        (["--sql-time", "1s"], "SELECT sum(hash(range)) FROM range(1e15::BIGINT)", "1 second"),
        (["--sql-memory", "100MB"], "SELECT list(range) FROM range(1000000000)", "MB of memory"),
    ):
        with Server(make_shop(tmp_path), *limit, "--read-only", ready=False) as server:
            page.goto(f"{server.url}/#/sql")
            run_query(page, query)
            expect(page.get_by_role("alert")).to_contain_text(message)


def test_the_page_asks_for_the_token(signed_out, shop):
    page = signed_out
    page.goto(f"{shop.url}/#/person/ada")
    page.get_by_label("PODIUM_TOKEN").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The server refused that token")
    page.get_by_label("PODIUM_TOKEN").fill(shop.token)
    page.keyboard.press("Enter")
    assert len(rows(card(page, "Linked devices"))) == 2
    assert page.context.cookies() == []
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("PODIUM_TOKEN")).to_be_visible()


def test_the_link_signs_in_and_leaves_the_token_in_no_address(signed_out, shop):
    page = signed_out
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    # The second time, the tab already shows the console, and only its fragment changes.
    for _ in range(2):
        page.goto(f"{shop.url}/#token={shop.token}")
        expect(card(page, "Recent runs")).to_be_visible()
        entries = page.context.new_cdp_session(page).send("Page.getNavigationHistory")["entries"]
        assert not any(shop.token in url for url in asked + [each["url"] for each in entries])
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("PODIUM_TOKEN")).to_be_visible()
