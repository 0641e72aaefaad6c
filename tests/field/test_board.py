"""Drills on the casualty board, with simulated patients."""

import json
import time

from playwright.sync_api import expect

from prehospital import score

WELL = {"follows_commands": "Yes", "age": 30, "pulse": 80, "sbp": 120, "spo2": 98, "resp_rate": 16}
SHOCKED = WELL | {"sbp": 70, "spo2": 85}


def open_record(page):
    page.click("#to-board")
    page.click("#rows .row")


def reassess(page, enter, **findings):
    open_record(page)
    page.click("#casualty >> text='Reassess'")
    enter(page, **findings)
    page.click("#save")
    page.click("#to-board")


def merge(page, file):
    page.click("#to-board")
    page.set_input_files("#import-file", file)
    page.click("#question .primary")


def test_the_board_and_the_handover_sort_by_category_then_red_signs_then_worst_score(page, enter):
    drill = {
        "red child": {"age": "Child", "resp_rate": "Not breathing"},
        "red, immediate": SHOCKED | {"category": "immediate"},
        "red, low score": WELL | {"sbp": 95, "pulse": 115},
        "tag alone": {},
        "unchecked": {"age": 30, "sbp": 120},
        "well child": WELL | {"age": 6},
        "well, old": WELL | {"age": 80},
        "well": WELL,
        "delayed": SHOCKED | {"category": "delayed"},
        "minimal": {"category": "minimal"},
        "dead": {"pulse": "No pulse", "category": "dead"},
    }
    for tag in reversed(drill):
        enter(page, tag, **drill[tag])
    page.click("#to-board")
    expect(page.locator("#rows .tag")).to_have_text(list(drill))
    expect(page.locator("#counts b")).to_have_text(["1", "1", "1", "0", "1", "7"])
    page.fill("#find", "dead")
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator("#handover td:first-child")).to_have_text(list(drill))
    expect(page.locator("#handover td", has_text="Not breathing")).to_be_visible()


def test_reassessing_gives_a_trend_and_a_red_sign_stays_until_it_is_rechecked_or_struck(page, enter):
    enter(page, "1", **WELL)
    row = page.locator("#rows li")
    for findings, wanted in [(SHOCKED, "Worse"), ({"pulse": 80}, "earlier, not rechecked"), (WELL, "No red vital")]:
        reassess(page, enter, **{name: finding for name, finding in findings.items() if name != "age"})
        expect(row).to_contain_text(wanted)
    open_record(page)
    for _ in range(2):
        page.click("#casualty >> text='Strike'")
        page.click("#question .danger")
    page.click("#casualty >> text='Close'")
    expect(row).to_contain_text("Worse")
    reassess(page, enter, **WELL)
    expect(row).to_contain_text("Better")


def test_striking_the_only_entry_warns_and_can_be_undone(page, enter):
    enter(page, "1", age=30)
    open_record(page)
    page.click("#casualty >> text='Strike'")
    expect(page.locator("#question")).to_contain_text("will leave the board")
    page.click("#question .danger")
    page.click("#undo")
    page.click("#question .primary")
    expect(page.locator("#rows .tag")).to_have_text(["1"])


def test_a_child_entered_again_under_the_same_tag_stays_a_child(page, enter):
    enter(page, "1", age="Child")
    enter(page, "1", sbp=120)
    page.click("#question .primary")
    page.click("#to-board")
    expect(page.locator("#rows .points > b")).to_have_text(["No score"])
    expect(page.locator("#rows li")).to_contain_text("Age under 16")


def test_a_fast_clock_does_not_hide_another_responders_worse_findings(device, enter, tmp_path):
    ours, theirs = device(), device()
    theirs.clock.set_fixed_time(time.time() + 3600)
    enter(theirs, "a1", "minimal", **WELL)
    enter(ours, "A1", "immediate", **SHOCKED)
    score = ours.evaluate("stateOf(board.model, incident.casualties[0]).result.value")
    theirs.click("#to-board")
    with theirs.expect_download() as download:
        theirs.click("#export")
    download.value.save_as(tmp_path / "theirs.json")
    merge(ours, tmp_path / "theirs.json")
    expect(ours.locator("#rows li", has_text="Tag used twice")).to_have_count(2)
    ours.click("#shared-tags button")
    ours.click("#question .primary")
    row = ours.locator("#rows li")
    for wanted in ("Immediate", "Categories differ", "Systolic pressure low", "worst shown", "Trend unclear"):
        expect(row).to_contain_text(wanted)
    expect(row.locator(".points > b")).to_have_text(str(score))
    reassess(ours, enter, category="delayed", **WELL)
    expect(row.locator(".badge, .line")).to_have_text(["Delayed", "No red vital sign met"])


def test_every_row_of_a_large_board_is_drawn(page, write):
    shared = {"format_version": 1, "device": "d", "at": 1, "order": 1, "type": "entry"}
    events = [shared | dict.fromkeys(("id", "casualty", "tag"), str(tag)) for tag in range(100)]
    merge(page, write(json.dumps({"format": "prehospital-board", "format_version": 1, "events": events}), "b.json"))
    page.select_option("#board-model", "t_rts")
    expect(page.locator("#rows .tag")).to_have_text([str(tag) for tag in range(100)])


def test_a_closed_tabs_entry_is_offered_again(page, enter):
    other = page.context.new_page()
    other.goto(page.url)
    enter(other, sbp=85)
    expect(page.locator("#other-draft")).to_contain_text("SBP 85")
    other.close()
    page.reload()
    page.click("#other-draft >> text='Resume'")
    expect(page.locator("[data-name=sbp] input")).to_have_value("85")


def test_typed_numbers_in_the_csv_score_as_on_the_board(page, enter, tmp_path):
    enter(page, "child", **WELL | {"age": 0.5})
    enter(page, 'a, "b"', **WELL | {"sbp": 89.5, "pulse": 0})
    page.click("#to-board")
    with page.expect_download() as download:
        page.click("#export-csv")
    download.value.save_as(tmp_path / "board.csv")
    adult, child = score(tmp_path / "board.csv", "capso").to_dicts()
    assert (adult["tag"], adult["capso"]) == ('a, "b"', int(adult["board_value"]))
    assert (child["tag"], child["capso_max"]) == ("child", None)
