"""The pages, in headless Chromium."""

import io
import json
import random

import pytest
from playwright.sync_api import expect

import clinicas
import support
from clinicas_web.writer import HtmlWriter

MARKUP = '</script><script>alert(1)</script><img src="pixel.png" onerror=alert(2)><!-- &amp; {{ 7*7 }}'
TEXT = f"😀 Cough.\r\nNo pneumonia. Chest and back pain. EF 35%.\n{MARKUP}"


def find_span(substring):
    return [TEXT.index(substring), TEXT.index(substring) + len(substring)]


def create_note():
    cough = {"system": "ICD-10-CM", "code": "R05.9", "description": "Cough", "reason": "a symptom that stands alone"}
    negation = {"negated": True, "cues": [{"span": find_span("No"), "effect": "negated"}]}
    return clinicas.from_record(
        {
            "id": "first",
            "text": TEXT,
            "mentions": [
                {"spans": [find_span("Cough")], "concept": "C0010200", "name": "Coughing"},
                {"spans": [find_span("pneumonia")], "concept": "C0032285", "name": "Pneumonia", **negation},
                {"spans": [find_span("Chest"), find_span("pain")], "name": "Chest pain"},
                {"spans": [find_span("back pain")], "name": "Backache"},
            ],
            "codes": [{**cough, "evidence": [find_span("Cough")]}],
            "candidates": [{"code": "J18.9", "reason": "negated in the note", "evidence": [find_span("pneumonia")]}],
            "annotations": [{"type": "EjectionFraction", "spans": [find_span("EF 35%")], "features": {"percent": 35}}],
        }
    )


def create_other_note():
    mentions = [
        {"spans": [[0, 9]], "concept": "C0032285", "name": "Pneumonia"},
        {"spans": [[14, 19]], "name": "Coughing", "negated": True},
    ]
    codes = [{"code": "J18.9", "description": "Pneumonia", "evidence": [[0, 9]]}]
    return clinicas.from_record({"id": "second", "text": "Pneumonia, no cough.", "mentions": mentions, "codes": codes})


def render_review_page(docs, terminology=None, **parameters):
    writer, out = HtmlWriter(**parameters), io.BytesIO()
    writer.set_terminology(terminology or clinicas.Terminology())
    writer.finish((writer.render_failure(doc).part if doc.error else writer.render(doc).part for doc in docs), out)
    return out.getvalue()


@pytest.fixture
def show_html(open_url, tmp_path):
    def show_html(content):
        (tmp_path / "page.html").write_bytes(content)
        return open_url((tmp_path / "page.html").as_uri())

    return show_html


def get_texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_markup_is_escaped_in_every_field(show_html):
    markup_doc = clinicas.from_record(
        {
            "id": MARKUP,
            "text": TEXT,
            "meta": {MARKUP: MARKUP},
            "mentions": [{"spans": [find_span(MARKUP)], "concept": MARKUP, "name": MARKUP}],
            "codes": [{"code": MARKUP, "description": MARKUP, "reason": MARKUP, "evidence": [find_span(MARKUP)]}],
        }
    )
    page = show_html(render_review_page([markup_doc, create_note()]))
    page.click(".of-codes .label")
    assert get_texts(page, ".text") == [TEXT]
    assert get_texts(page, "article h2") == get_texts(page, ".text .highlight") == [MARKUP]
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2


def test_selection_highlights_evidence_cues_and_fragments(show_html):
    page = show_html(render_review_page([create_note()]))
    page.click(".of-codes .label")
    assert get_texts(page, ".text .highlight") == ["Cough"]
    assert "a symptom that stands alone" in page.inner_text(".panel")

    page.click(".of-candidates button")
    assert get_texts(page, ".text .highlight") == ["pneumonia"]
    assert "negated in the note" in page.inner_text(".panel")
    assert "stands alone" not in page.inner_text(".panel")

    page.click(".text >> text=pneumonia")
    assert get_texts(page, ".text .highlight-cue") == ["No"]
    assert "C0032285" in page.inner_text(".panel")

    page.click(".text >> text=Chest")
    assert get_texts(page, ".text .highlight") == ["Chest", "pain"]
    page.click(".text >> text='pain'")  # two mentions share this word
    assert "".join(get_texts(page, ".text .highlight")) == "back pain"

    page.click(".of-custom button")
    assert get_texts(page, ".text .highlight") == ["EF 35%"]
    assert "percent 35" in page.inner_text(".of-custom .label")


def test_assertion_is_distinguishable_without_color(show_html):
    values = [{}, {"negated": True}, {"uncertain": True}, {"historical": True}, {"conditional": True}]
    values += [{"generic": True}, {"subject": "family"}, {"subject": "other"}, {"subject": "family", "negated": True}]
    mentions = [{"spans": [[2 * index, 2 * index + 1]], **value} for index, value in enumerate(values)]
    page = show_html(render_review_page([clinicas.from_record({"text": "x " * len(values), "mentions": mentions})]))
    tags = page.eval_on_selector_all(".text .tag", "tags => tags.map(tag => getComputedStyle(tag, '::after').content)")
    assert len(set(tags)) == len(tags) == len(values) - 1


def test_unassessed_mention_is_not_shown_as_present(show_html):
    mentions = [{"spans": [[3, 8]]}, {"spans": [[10, 15]], "negated": False}]
    page = show_html(render_review_page([clinicas.from_record({"text": "No cough. Fever.", "mentions": mentions})]))
    assert get_texts(page, ".of-unassessed button") == ["cough"]
    assert get_texts(page, ".of-affirmed button") == ["fever"]


def test_search_and_filters(show_html):
    failed = clinicas.Document.from_error("third", "this is not valid JSON", clinicas.Origin("notes.jsonl", 3))
    page = show_html(render_review_page([create_note(), create_other_note(), failed]))
    assert get_texts(page, ".entry b") == ["first", "second", "third"]

    page.select_option("[aria-label=concept]", "Pneumonia")
    assert get_texts(page, ".entry b") == ["first", "second"]
    page.select_option("[aria-label=assertion]", "negated")
    assert get_texts(page, ".entry b") == ["first"]
    page.select_option("[aria-label=concept]", "")
    page.select_option("[aria-label=assertion]", "")

    page.select_option("[aria-label=code]", "J18.9 Pneumonia")
    assert get_texts(page, ".entry b") == ["second"]
    assert get_texts(page, ".text .highlight") == ["Pneumonia"]
    page.select_option("[aria-label=code]", "")

    page.fill("[type=search]", "ALERT(1)")
    assert get_texts(page, ".entry b") == ["first"]
    assert get_texts(page, ".match") == ["alert(1)"]
    page.fill("[type=search]", "nowhere")
    assert get_texts(page, ".view") == ["No document matches."]
    page.fill("[type=search]", "")

    page.check("[type=checkbox]")
    assert get_texts(page, ".failure dd") == ["this is not valid JSON", "notes.jsonl, line 3"]


def annotate_notes(pipeline_name, **texts):
    pipeline = support.load_pipeline(pipeline_name)
    return render_review_page(
        [pipeline(clinicas.Document(text, id)) for id, text in texts.items()], pipeline.terminology
    )


def test_search_finds_subtypes_and_shares_its_mention_with_the_assertion_filter(show_html):
    texts = {"denied": "No pneumonia. Cough.", "present": "Pneumonia. No cough.", "subtype": "STEMI. No edema."}
    page = show_html(annotate_notes("clinical", **texts))
    for query, assertion, expected_ids in [
        ("pneumonia", "negated", ["denied"]),
        ("pneumonia", "affirmed", ["present"]),
        ("subtype", "negated", ["subtype"]),  # an id matches no mention, so the filter applies to the note
        ("heart disease", "negated", []),
        ("heart disease", "", ["subtype"]),
    ]:
        page.fill("[type=search]", query)
        page.select_option("[aria-label=assertion]", assertion)
        assert get_texts(page, ".entry b") == expected_ids
    assert get_texts(page, ".match") == ["STEMI"]


def test_mention_supports_only_the_codes_that_it_is_evidence_for(show_html):
    record = clinicas.to_record(create_note())
    record["codes"] = [
        {"code": "R07.9", "evidence": [find_span("Chest"), find_span("pain")]},
        {"code": "M54.9", "evidence": [find_span("back pain")]},
    ]
    page = show_html(render_review_page([clinicas.from_record(record)]))
    for name, expected_code in [("Backache", "M54.9"), ("Chest pain", "R07.9")]:
        page.click(f".chips >> text='{name}'")
        assert page.inner_text("dt:text('Supports') + dd") == expected_code


def test_url_restores_the_note_and_filters(show_html):
    page = show_html(render_review_page([create_note(), create_other_note()]))
    page.locator("[type=search]").press_sequentially("pneu")
    page.click(".entry >> text=second")
    page.reload()
    assert (page.input_value("[type=search]"), page.inner_text("article h2")) == ("pneu", "second")
    page.go_back()
    assert (page.input_value("[type=search]"), page.inner_text("article h2")) == ("pneu", "first")
    page.go_back()
    assert page.input_value("[type=search]") == ""
    assert page.evaluate("document.activeElement.matches('.entry')")  # although the list was replaced


def test_panel_is_one_tab_stop_and_retains_focus(show_html):
    page = show_html(render_review_page([create_note(), create_other_note()]))
    page.click(".of-unassessed .label")
    page.keyboard.press("ArrowDown")
    assert page.inner_text(":focus") == "Chest pain"
    page.keyboard.press("Shift+Tab")
    assert page.get_attribute(":focus", "aria-label") == "note text"
    assert page.locator(".panel [tabindex='0']").count() == 1


def test_evidence_is_on_a_narrow_screen(show_html):
    page = show_html(
        annotate_notes("clinical", long="Seen today.\n" * 80 + "Assessment: pneumonia.\n" + "Rest.\n" * 80)
    )
    page.set_viewport_size({"width": 390, "height": 700})
    page.click(".of-codes .label")
    for selector in (".text .highlight", ".of-codes .label"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_entities_show_their_features_and_relations(show_html, check_accessibility):
    page = show_html(annotate_notes("entities", note="Started lisinopril 10 mg daily for hypertension. LVEF 35%."))
    page.click(".of-custom .label >> text=lisinopril")
    assert page.inner_text("dt:text-is('dose') + dd") == "10"
    assert page.inner_text("dt:text('Relations') + dd") == "lisinopril → reason: hypertension"
    assert get_texts(page, ".highlight-related") == ["hypertension"]
    page.select_option("[aria-label=type]", "Measurement")
    assert get_texts(page, ".text .highlight") == ["LVEF"]
    check_accessibility(page)


def test_long_list_is_rendered_lazily(show_html):
    page = show_html(render_review_page(clinicas.Document("Clear.", f"n{number}") for number in range(1000)))
    assert page.locator(".entry").count() == 100
    page.keyboard.press("ArrowDown")
    assert get_texts(page, "article h2") == ["n1"]
    page.click(".entry >> nth=99")
    page.keyboard.press("ArrowDown")
    assert get_texts(page, "article h2") == ["n100"]


def test_random_marks_preserve_the_text_and_highlight_their_spans(show_html):
    rng = random.Random(0)
    text = "".join(rng.choices("ab <&\n\r\0é😀𝒳\u2028", k=80))
    spans = [sorted(rng.sample(range(81), 2)) for _ in range(30)]
    mentions = [{"spans": [span], "negated": True} for span in spans]
    codes = [{"code": str(number), "evidence": [span]} for number, span in enumerate(spans)]
    page = show_html(render_review_page([clinicas.from_record({"text": text, "mentions": mentions, "codes": codes})]))
    highlighted = page.eval_on_selector_all(
        ".of-codes .label",
        """buttons => buttons.map(button => {
            button.click();
            return [...document.querySelectorAll('.text .highlight')].map(part => part.textContent).join('');
        })""",
    )
    assert highlighted == [text[begin:end] for begin, end in spans]
    assert get_texts(page, ".text") == [text]


def test_no_text(show_html):
    content = render_review_page([create_note()], no_text=True)
    assert b"back pain" not in content
    page = show_html(content)
    page.click(".of-negated button")
    assert "left out" in page.inner_text("article")
    assert "C0032285" in page.inner_text(".panel")


def test_no_documents(show_html):
    assert get_texts(show_html(render_review_page([])), ".view") == ["No documents."]


def test_notebook_previews_are_isolated(show_html):
    cells = "".join(doc._repr_html_() for doc in (create_note(), create_other_note()))
    page = show_html(f"<meta charset=utf-8>{cells}".encode())
    first, second = page.frame_locator("iframe >> nth=0"), page.frame_locator("iframe >> nth=1")
    second.locator(".of-codes .label").click()
    assert first.locator(".text").text_content() == TEXT
    assert get_texts(second, ".text .highlight") == ["Pneumonia"]
    assert get_texts(first, ".text .highlight") == []


def render_evaluation_page():
    long_text = "Far away. " + "Filler. " * 50 + TEXT
    shifted = [offset + long_text.index(TEXT) for offset in find_span("pneumonia")]
    error = {"pipeline": "lookup", "document": "__proto__", "gold": MARKUP, "predicted": None}
    report = {
        "title": MARKUP,
        "tables": [{"title": "Spans", "columns": ["", "F1"], "rows": [["strict", "0.812"]]}],
        "errors": [{**error, "kind": "missed", "spans": [shifted]}, {**error, "kind": "missed code", "spans": []}],
        "texts": {"__proto__": long_text, "correct": "A note with no error."},
    }
    out = io.BytesIO()
    HtmlWriter().evaluation(report, out)
    return out.getvalue()


def test_evaluation_shows_scores_and_errors_in_context(show_html):
    page = show_html(render_evaluation_page())
    assert page.title() == f"{MARKUP} · Clinicas"
    assert get_texts(page, "tbody td") == ["strict", "0.812"]
    assert get_texts(page, ".error b") == ["missed", "missed code"]
    page.select_option("[aria-label='error type']", "missed")
    assert get_texts(page, ".error .highlight") == ["pneumonia"]
    assert "Far away" not in page.inner_text(".error")
    page.click("text=Full note")
    assert "Far away" in page.inner_text(".error")


def test_evaluation_names_concepts(show_html, tmp_path, check_accessibility):
    gold = {"text": "Pneumonia.", "mentions": [{"spans": [[0, 9]], "concept": "C0004626"}]}
    (tmp_path / "gold.jsonl").write_text(json.dumps(gold))
    support.run_cli("evaluate", "disorders", tmp_path / "gold.jsonl", "-o", tmp_path / "errors.html")
    page = show_html((tmp_path / "errors.html").read_bytes())
    assert get_texts(page, ".error dd")[:2] == ["C0004626 Bacterial pneumonia", "C0032285 Pneumonia"]
    check_accessibility(page)


def test_evaluation_includes_only_texts_with_errors():
    assert b"A note with no error" not in render_evaluation_page()


def test_the_data_is_the_json_lines_record():
    line = render_review_page([create_note()]).split(b'id="data">\n')[1].splitlines()[0]
    assert json.loads(line) == clinicas.to_record(create_note())
