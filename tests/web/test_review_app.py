"""`clinicas review`, end to end in headless Chromium."""

import json
from itertools import count

import pytest
from playwright.sync_api import expect

import support
from web.review_client import run_review, wait_until

MARKUP = "<script>alert(1)</script>"
TEXT = "😀 Assessment: Pneumonia. Hypertension. Asthma. No cough. Seems off lately."
NOTE_COUNT = 60

pytestmark = pytest.mark.xdist_group("review_app")
_note_numbers = count(1, 2)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    directory = tmp_path_factory.mktemp("review")
    records = [{"id": f"n{number}", "text": TEXT, "ward": MARKUP} for number in range(1, NOTE_COUNT)]
    (directory / "notes.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records) + "{not JSON\n")
    with run_review(directory, "clinical", "notes.jsonl") as server:
        server.wait_for_annotation()
        yield server


@pytest.fixture
def number():
    """The number of a note that no other test changes. The next one is also unchanged."""
    return next(_note_numbers)


@pytest.fixture
def open_note(server, open_url, number):
    def open_page():
        page = open_url(server.url, f"#note={number}")
        expect(page.locator("article h2")).to_have_text(f"n{number}")
        return page

    return open_page


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def choose_option(page, query):
    page.keyboard.type(query)
    dialog = page.locator("dialog").element_handle()
    page.keyboard.press("Enter")
    dialog.wait_for_element_state("hidden")


def get_codes(page):
    script = "rows => rows.map(row => `${row.querySelector('code').textContent} ${row.dataset.decision}`)"
    return page.eval_on_selector_all(".of-codes .row", script)


def test_coding_by_keyboard(server, open_note, number):
    page = open_note()
    press_keys(page, "r")
    choose_option(page, "bacterial pneumonia")
    press_keys(page, "j", "j", "x", "a", "c")
    choose_option(page, "r5381")
    choose_option(page, "seems off lat")
    press_keys(page, "t", "Shift+ArrowDown")
    expected_codes = ["J15.9 added", "R53.81 added", "J18.9 rejected", "I10 rejected", "J45.909 accepted"]
    assert get_codes(page) == expected_codes
    expect(page.locator(".save-state")).to_have_text("Saved: Move R53.81 to position 2")
    page.reload()
    page.wait_for_selector(".panel")
    assert get_codes(page) == expected_codes

    press_keys(page, "d")
    expect(page.locator("article h2")).to_have_text(f"n{number + 1}")
    expect(page.locator(".entry", has_text="J15.9")).to_contain_text("Done")
    page.click("text=Export")
    with page.expect_download() as download:
        page.click("text=Gold")
    gold = next(record for record in map(json.loads, download.value.path().open()) if record["id"] == f"n{number}")
    evidence = [(code["code"], TEXT[slice(*code["evidence"][0])]) for code in gold["codes"]]
    assert evidence == [("J15.9", "Pneumonia"), ("R53.81", "Seems off lately"), ("J45.909", "Asthma")]

    press_keys(page, "Escape", "u")  # returns to the finished note
    expect(page.locator(".note-title")).to_contain_text(f"n{number}Open")
    press_keys(page, "Control+z")
    expect(page.locator(".of-codes code").first).to_have_text("R53.81")
    entry = server.get_note(f"n{number}")["history"][0]
    assert (entry["reviewer"], entry["action"]) == ("coder-1", "Undo: Move R53.81 to position 2")


def test_mention_editing(server, open_note, number):
    page = open_note()
    page.click(".text >> text=Asthma")
    press_keys(page, "1", "6")
    assert "Evidence is not affirmed" in page.inner_text(".of-codes .row:has-text('J45.909')")
    page.click(".text >> text=Hypertension")
    press_keys(page, "x")
    page.click(".text >> text=cough")
    press_keys(page, "e")
    choose_option(page, "no cough")
    page.locator(".text >> text=Assessment").evaluate("element => getSelection().selectAllChildren(element)")
    page.click("text=Add a mention")
    expect(page.locator(".save-state")).to_contain_text("Saved: Add the mention")
    mentions = {mention["text"]: mention for mention in server.get_note(f"n{number}")["record"]["mentions"]}
    assert (mentions["Asthma"]["negated"], mentions["Asthma"]["subject"]) == (True, "family")
    decisions = {text: item["decision"] for text, item in mentions.items() if item["decision"] != "pending"}
    assert [*decisions.values()] == ["added", "rejected", "corrected", "corrected"]
    assert [text.strip("😀 :") for text in decisions] == ["Assessment", "Hypertension", "Asthma", "No cough"]
    assert "cough" not in mentions


def test_second_tab_cannot_overwrite_the_first(open_note):
    first, second = open_note(), open_note()
    press_keys(first, "a")
    expect(first.locator(".save-state")).to_contain_text("Saved")
    press_keys(second, "x")
    expect(second.get_by_role("alert")).to_contain_text("another tab, by coder-1 (Accept J18.9)")
    second.set_viewport_size({"width": 390, "height": 700})
    assert second.locator(".banner button").evaluate("button => button.scrollWidth <= button.clientWidth")
    press_keys(second, "Escape")
    expect(second.get_by_role("alert", include_hidden=True)).to_be_empty()
    wait_until(lambda: get_codes(second)[0] == "J18.9 accepted", timeout=10)


def test_undo_does_not_revert_the_edit_of_another_tab(server, open_note, number):
    page = open_note()
    press_keys(page, "a", "n")
    expect(page.locator("article h2")).to_have_text(f"n{number + 1}")
    note = server.get_note(f"n{number}")
    note["record"]["comment"] = "From another tab."
    server.save_note(note).raise_for_status()
    press_keys(page, "p")
    expect(page.locator(".notice")).to_contain_text("From another tab.")
    press_keys(page, "n")
    expect(page.locator("article h2")).to_have_text(f"n{number + 1}")
    press_keys(page, "u")
    expect(page.locator(".save-state")).to_contain_text("nothing to undo")


def test_undo_restores_the_selection(open_note):
    page = open_note()
    press_keys(page, "j", "x", "u")
    expect(page.locator(".save-state")).to_have_text("Undo: Reject I10")
    expect(page.locator(".of-codes .row[data-decision=pending] :focus")).to_contain_text("I10")
    page.click(".text >> text=Asthma")
    press_keys(page, "1", "u")
    expect(page.locator(".save-state")).to_contain_text("Undo: Set negated")
    expect(page.get_by_role("button", name="Negated", exact=True)).to_have_attribute("aria-pressed", "false")


def test_keys_in_a_filter_do_not_edit_the_note_and_escape_returns_to_it(server, open_note, number):
    page = open_note()
    press_keys(page, "/", "Escape")
    expect(page.locator(":focus")).to_contain_text("J18.9")
    press_keys(page, "/", "Tab", "d")
    expect(page.locator("[aria-label=status]")).to_have_value("done")
    assert server.get_note(f"n{number}")["revision"] == 0


def test_failed_save_is_reported_and_retried(server, open_note, number):
    page = open_note()
    page.route("**/decisions", lambda route: route.abort(), times=1)
    press_keys(page, "x", "x")
    page.click("text=Retry")
    expect(page.locator(".save-state")).to_have_text("Saved: Reject I10")
    assert server.get_note(f"n{number}")["revision"] == 2


def test_flag_filters_and_history(open_note, number):
    page = open_note()
    press_keys(page, "f")
    choose_option(page, MARKUP)
    expect(page.locator("article h2")).to_have_text(f"n{number + 1}")
    page.select_option("[aria-label=status]", "flagged")
    expect(page.locator(".notice")).to_have_text(f"Comment: {MARKUP}")
    page.select_option("[aria-label=status]", "failed")
    expect(page.locator(".failure")).to_contain_text(f"line {NOTE_COUNT}")
    page.go_back()
    page.reload()
    expect(page.locator(".entry b")).to_have_text([f"n{number}"])
    expect(page.locator(":focus")).to_contain_text("J18.9")


def test_focus_stays_in_the_list_across_pages(server, open_url):
    page = open_url(server.url, "#note=50")
    page.focus(".entry[aria-current]")
    press_keys(page, "ArrowDown")
    expect(page.locator(".entry:focus b")).to_have_text("n51")
    expect(page.locator("article h2")).to_have_text("n51")


def test_accessibility(open_note, check_accessibility):
    page = open_note()
    press_keys(page, "a", "x")
    check_accessibility(page)
    press_keys(page, "c", "e", "1", "1")
    page.wait_for_selector("[role=option]")
    check_accessibility(page, "dark")
    press_keys(page, "Escape")
    page.set_viewport_size({"width": 390, "height": 700})
    page.click(".text >> text=cough")
    check_accessibility(page, "dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_access_requires_the_token_the_host_and_the_origin(server):
    root = server.url.rsplit("/", 2)[0]
    assert [server.client.get(f"{root}/{path}").status_code for path in ("", "notes/1")] == [403, 403]
    for headers in ({"Host": "clinic.example"}, {"Origin": "https://clinic.example"}, {"Origin": "http://127.0.0.1:1"}):
        assert server.client.get("notes/1", headers=headers).status_code == 403
    assert server.client.get("notes/1", headers={"Origin": root}).status_code == 200
    assert server.client.get("notes/999").status_code == 404


def test_decision_survives_a_kill_and_the_database_has_one_server(tmp_path):
    (tmp_path / "notes.csv").write_text("key,body\nn1,Cough.\n")
    arguments = ["text", "notes.csv", "--text-column", "body", "--id-column", "key"]
    with run_review(tmp_path, *arguments) as server:
        note = server.get_note("n1")
        note["record"]["comment"] = "Checked."
        assert server.save_note(note).status_code == 200
        assert "in use" in support.run_cli("review", *arguments, cwd=tmp_path, status=2, timeout=60).stderr
        assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("clinicas-review.db*")} == {0o600}
        server.process.kill()
    assert str(tmp_path / "clinicas-review.db") in (tmp_path / "review.log").read_text()
    result = support.run_cli(
        "review", "text", "notes.csv", "--text-column", "other", cwd=tmp_path, status=2, timeout=60
    )
    assert "other" in result.stderr
    with run_review(tmp_path, *arguments) as server:
        assert server.get_note("n1")["record"]["comment"] == "Checked."
