"""The page in headless Chromium, from a drop to the notes in the downloaded file."""

import re
import zipfile
from pathlib import Path

import pytest
import soundfile
from support import FIXTURES, listing, osu_text, write_tree, zip_bytes

import chartkit

AUDIO = (FIXTURES / "demo" / "comet.ogg").read_bytes()
TIMES = (1000, 1500, 2250, 3000)
SONG = {"a.osu": osu_text(TIMES), "audio.ogg": AUDIO}
# osu! times its charts 20 ms early, so a port to another game has them that much later.
PORTED = [(1020, 0), (1520, 1), (2270, 2), (3020, 3)]


def button(page, name):
    return page.get_by_role("button", name=name).filter(visible=True).first


def wait_for_songs(page):
    page.wait_for_selector("#songs li")
    page.wait_for_selector("#scanning", state="hidden")


def add(page, label, paths):
    with page.expect_file_chooser() as chooser:
        button(page, label).click()
    chooser.value.set_files(paths)
    wait_for_songs(page)


def add_song(page, tmp_path, files=SONG):
    add(page, "Choose a folder", write_tree(tmp_path / "My Pack", files))


def set_option(page, label, value):
    button(page, "Options").click()
    page.get_by_label(label, exact=True).fill(value)
    button(page, "Done").click()


def convert(page, game):
    page.get_by_role("radio", name=game).first.check()
    button(page, "Convert").click()
    page.wait_for_selector("#outcome")


def download(page, tmp_path, label="Download"):
    with page.expect_download() as started:
        page.get_by_role("link", name=label).click()
    path = tmp_path / "downloads" / started.value.suggested_filename
    started.value.save_as(path)
    return path


def notes(song):
    return [(round(note.time_ms), note.lane) for note in song.charts[0].notes]


def osu_times(archive):
    """The times in an .osz's only map, read without chartkit."""
    with zipfile.ZipFile(archive) as files:
        (name,) = [name for name in files.namelist() if name.endswith(".osu")]
        objects = files.read(name).decode().partition("[HitObjects]")[2]
    return [int(line.split(",")[2]) for line in objects.split()]


def test_a_song_becomes_a_pack_that_etterna_finds(page, tmp_path):
    add_song(page, tmp_path)
    assert "4 keys" in page.inner_text("#songs")
    convert(page, "Etterna")
    assert "Songs" in page.inner_text(".directions")
    port = download(page, tmp_path)
    assert notes(chartkit.load(port)) == PORTED
    with zipfile.ZipFile(port) as files:
        (simfile,) = [name for name in files.namelist() if name.endswith(".ssc")]
        assert simfile.count("/") == 2  # The pack, the song and the file.
        assert files.read(simfile.rpartition("/")[0] + "/audio.ogg") == AUDIO


def test_a_dropped_archive_converts_with_an_option(page, tmp_path):
    transfer = page.evaluate_handle(
        """(bytes) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "song.osz"));
            return transfer;
        }""",
        list(zip_bytes({"a.osu": osu_text(TIMES)})),
    )
    page.dispatch_event(".dropzone", "drop", {"dataTransfer": transfer})
    wait_for_songs(page)
    set_option(page, "Extra offset (ms)", "-100")
    convert(page, "osu!mania")
    assert "audio is missing" in page.inner_text(".summary")
    assert osu_times(download(page, tmp_path)) == [900, 1400, 2150, 2900]


def test_the_encoding_option_reads_the_songs_again(page, tmp_path):
    add_song(page, tmp_path, {"a.osu": osu_text(title="Ёж").encode("cp1251")})
    assert "Ёж" not in page.inner_text("#songs")
    set_option(page, "Text encoding", "cp1251")
    page.wait_for_selector("#songs >> text=Ёж")


def test_a_folder_can_be_dropped(page, tmp_path):
    many = {f"song/{number}.txt": "" for number in range(120)}  # More than one listing's worth.
    folder = write_tree(tmp_path / "pack", many | {f"song/{n}": d for n, d in SONG.items()})
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 400, "y": 300, "data": data})
    wait_for_songs(page)
    assert "No faults" in page.inner_text("#songs")
    assert len(listing(tmp_path / "temp")) == 122


def test_a_bad_song_and_reloads_lose_nothing_else(page, tmp_path):
    files = {f"{folder}/{name}": data for folder in "ac" for name, data in SONG.items()}
    files["c/a.osu"] = osu_text(TIMES, title="Other")
    add_song(page, tmp_path, files | {"b/broken.sm": "nothing"})
    page.get_by_role("radio", name="Psych Engine").first.check()
    page.reload()
    wait_for_songs(page)
    assert "Cannot be read" in page.inner_text("#songs")
    button(page, "Convert 2 songs").click()
    page.wait_for_selector("#working, #outcome >> visible=true")
    page.reload()
    page.wait_for_selector("text=2 of 3 songs are ready")
    assert "not a simfile" in page.inner_text("#outcome")
    songs = list(chartkit.load_all(download(page, tmp_path)))
    assert [notes(song) for song in songs] == [PORTED, PORTED]


def test_losses_are_named_and_a_song_that_fails_gives_no_download(page, tmp_path):
    add(page, "Choose files", FIXTURES / "formats" / "sample.sm")
    convert(page, "osu!mania")
    assert "Mines were left out" in page.inner_text("#outcome")
    assert "Nothing was lost" not in page.inner_text("#outcome")
    button(page, "Back to your songs").click()
    page.get_by_text("More games").click()
    convert(page, "LRC")
    assert "no lyrics" in page.inner_text("#outcome")
    assert page.get_by_role("link", name="Download").count() == 0


def test_a_mod_shows_its_own_faults_and_becomes_one_mod_with_a_list_to_do(page, tmp_path):
    song = write_tree(tmp_path / "song", SONG)
    chartkit.convert(song, tmp_path / "mods", "psych")
    (mod,) = (tmp_path / "mods").iterdir()
    write_tree(mod, {"scripts/dance.lua": "function onBeatHit() end", "weeks/bad.json": "{"})
    add(page, "Choose a folder", mod)
    page.get_by_text("The mod as a whole").click()
    assert "bad.json" in page.inner_text("#collections")
    convert(page, "Codename Engine")
    assert "dance.lua" in page.text_content(".todo")
    assert not re.search("Nothing (was )?lost", page.inner_text("#outcome"))
    port = download(page, tmp_path)
    assert notes(chartkit.load(port)) == PORTED
    with zipfile.ZipFile(port) as files:
        assert len({name.partition("/")[0] for name in files.namelist()}) == 1


def test_a_conversion_can_be_cancelled(page, tmp_path):
    add_song(page, tmp_path, {f"{n}/{name}": d for n in range(20) for name, d in SONG.items()})
    set_option(page, "Speed", "0.25")
    page.get_by_role("radio", name="Etterna").check()
    button(page, "Convert").click()
    page.wait_for_selector("text=of 20 songs done")
    button(page, "Cancel").click()
    page.wait_for_selector("text=Your 20 songs")
    assert not list((tmp_path / "temp").rglob("*.ssc"))


def test_a_repair_is_shown_first_and_changes_only_the_copy(page, tmp_path):
    doubled = osu_text(TIMES, objects="64,192,1000,1,0,0:0:0:0:\n")
    original = write_tree(tmp_path, {"song.osz": zip_bytes(SONG | {"a.osu": doubled})}) / "song.osz"
    before = original.read_bytes()
    add(page, "Choose files", original)
    page.wait_for_selector("text=Two notes start in the same lane")
    button(page, "Review repairs").click()
    assert page.inner_text(".diff del") == "-64,192,1000,1,0,0:0:0:0:"
    assert next((tmp_path / "temp").rglob("song.osz")).read_bytes() == before
    button(page, "Repair 1 file").click()
    assert osu_times(download(page, tmp_path, "Download repaired")) == list(TIMES)
    assert "No faults" in page.inner_text("#songs")
    assert original.read_bytes() == before


def test_a_repair_that_changes_the_play_must_be_asked_for(page, tmp_path):
    add(page, "Choose files", FIXTURES / "faults" / "unclosed-hold.sm")
    button(page, "Review repairs").click()
    page.wait_for_selector("text=None of these faults has a safe repair")
    assert page.locator("#dialog .primary").is_disabled()
    page.get_by_label("change how the chart plays").check()
    button(page, "Repair 1 file").click()
    (report,) = chartkit.lint(download(page, tmp_path, "Download repaired"), select=["H"])
    assert report.status == "ok"


def test_the_preview_shows_and_the_clicks_fall_on_the_notes(page, server, tmp_path):
    add_song(page, tmp_path, {"a.osu": osu_text(TIMES)})
    button(page, "Preview").click()
    assert page.locator("dialog img").evaluate("img => img.decode().then(() => img.naturalWidth)")
    page.keyboard.press("Escape")
    button(page, "Listen with clicks").click()
    player = page.locator("audio")
    assert player.evaluate("audio => audio.play().then(() => audio.duration)") > 3
    flac = Path(tmp_path, "clicks.flac")
    flac.write_bytes(server.request("GET", player.get_attribute("src")).body)
    samples, rate = soundfile.read(flac)
    loud = (abs(samples) > 0.1).nonzero()[0] * 1000 / rate
    starts = [ms for ms, before in zip(loud, [0, *loud], strict=False) if ms - before > 100]
    assert starts == pytest.approx([ms for ms, _ in PORTED], abs=1)


def test_a_chart_in_an_archive_is_heard_to_be_late_and_is_moved(page, tmp_path):
    demo = chartkit.load(FIXTURES / "demo")
    chartkit.save(demo, tmp_path / "late.osz", options=chartkit.Options(shift_ms=60))
    add(page, "Choose files", tmp_path / "late.osz")
    button(page, "Check the sync").click()
    assert "Off the music" in page.inner_text(".verdicts")
    assert page.locator(".plot img").evaluate("img => img.decode().then(() => img.naturalWidth)")
    button(page, re.compile(r"Move the notes (58|59|60|61|62) ms earlier")).click()
    moved = osu_times(download(page, tmp_path, "Download repaired"))
    assert moved == pytest.approx([note.time_ms for note in demo.charts[0].notes], abs=2)
    button(page, "Check the sync").click()
    assert "In sync" in page.inner_text(".verdicts")


def test_a_charts_text_stays_text(page, tmp_path):
    text = "<img src=x onerror=document.title='run'><b>&amp;"
    doubled = osu_text(TIMES, text, text, f"{text}.ogg", objects="64,192,1000,1,0,0:0:0:0:\n")
    file = {"name": '<b>"\u202eevil.osu', "mimeType": "text/plain", "buffer": doubled.encode()}
    add(page, "Choose files", file)
    assert page.inner_text("#songs .title") == text
    button(page, "Review repairs").click()
    page.wait_for_selector(".diff")
    page.keyboard.press("Escape")
    convert(page, "osu!mania")
    assert page.inner_text("#outcome .title") == text
    assert page.locator("b, main img, dialog img").count() == 0
    assert page.title() == "chartkit"
    port = download(page, tmp_path)
    with zipfile.ZipFile(port) as files:
        assert not re.search('[<>"/\u202e]', port.name + "".join(files.namelist()))


def test_the_policy_stops_markup_from_being_put_in_the_page(page):
    inject = (
        "() => { try { document.body.innerHTML = '<b>'; } catch (error) { return error.name } }"
    )
    assert page.evaluate(inject) == "TypeError"


def test_the_keyboard_alone_gets_from_a_file_to_a_download(page, tmp_path):
    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("wanted => document.activeElement.matches(wanted)", selector):
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to("[data-opens=pick-files]")
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Enter")
    chooser.value.set_files(sorted(write_tree(tmp_path / "song", SONG).iterdir()))
    wait_for_songs(page)
    tab_to("[name=game]")
    page.keyboard.press("Space")
    tab_to("#start")
    page.keyboard.press("Enter")
    page.wait_for_selector("#outcome-title:focus")
    tab_to("a[download]")
    with page.expect_download() as started:
        page.keyboard.press("Enter")
    assert osu_times(started.value.path()) == list(TIMES)


def test_a_narrow_window_needs_no_sideways_scrolling(page, tmp_path):
    page.set_viewport_size({"width": 340, "height": 700})
    overflow = "document.documentElement.scrollWidth - innerWidth"
    assert page.evaluate(overflow) <= 0
    add_song(page, tmp_path, {"a.osu": osu_text(title="W" * 200, version="W" * 200)})
    page.wait_for_selector(".chart")
    assert page.evaluate(overflow) <= 0
    convert(page, "Etterna")
    assert page.evaluate(overflow) <= 0


def test_errors_say_what_to_do(page, server, tmp_path):
    add_song(page, tmp_path, {"notes.txt": "no chart"})
    assert "No song could be read" in page.inner_text("#workbench")
    add(page, "Add files", FIXTURES / "demo" / "comet.osu")
    page.wait_for_selector("text=Comet")
    wait_for_songs(page)
    set_option(page, "Speed", "9")
    page.get_by_role("radio", name="Quaver").check()
    button(page, "Convert").click()
    assert "“Speed” must be from 0.25 to 4" in page.inner_text("#problem .banner")
    server.stop()
    page.wait_for_selector("text=chartkit has stopped")
