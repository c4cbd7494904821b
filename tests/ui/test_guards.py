"""Who may use the server, where uploads go, and what is left afterwards."""

import os
import re
import signal
import stat
import sys
from itertools import repeat

import psutil
import pytest
from support import listing, osu_text, run

from chartkit import ChartkitError, limits

CHART = osu_text().encode()
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and modes")


def test_the_address_is_on_loopback_with_a_new_token_each_run(start_server):
    first, second = start_server(), start_server()
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{32,}", first.address)
    assert first.token != second.token
    sockets = psutil.Process(first.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_every_request_needs_the_token(server):
    server.add({"a.osu": CHART})
    download = server.convert("osu")["download"]["url"]
    for path in ("/", "/static/main.js", "/api/state/0", download):
        assert server.request("GET", path).status == 200
        assert server.request("GET", path, Cookie=None).status == 403
        assert server.request("GET", path, Cookie=f"chartkit-{server.port}=wrong").status == 403
        refused = server.request("GET", f"{path}?token=caf%C3%A9", Cookie=None)
        assert refused.status == 403
        assert server.token not in str(refused.headers) + refused.body.decode()
    assert server.request("DELETE", "/api/sources", Cookie=None).status == 403


def test_the_token_in_the_address_becomes_a_cookie_that_scripts_and_other_sites_cannot_use(server):
    cookie = server.request("GET", f"/?token={server.token}", Cookie=None).headers["Set-Cookie"]
    value, *attributes = cookie.split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    assert server.request("GET", "/", Cookie=value).status == 200


def test_the_host_must_match(server):
    for host in (f"other.test:{server.port}", "127.0.0.1", f"{server.host}0"):
        assert server.request("GET", "/", Host=host).status == 403


def test_a_change_needs_the_pages_own_origin(server):
    server.add({"a.osu": CHART})
    for origin in (None, "null", "http://other.test", f"http://{server.host}0"):
        assert server.request("DELETE", "/api/sources", Origin=origin).status == 403
        assert server.request("POST", "/api/quit", Origin=origin).status == 403
        assert server.request("PUT", "/api/reading", {}, Origin=origin).status == 403
    assert len(server.state_when(bool)["sources"]) == 1


def test_every_reply_has_a_strict_policy(server):
    for reply in (server.request("GET", "/"), server.request("GET", "/", Cookie=None)):
        policy = reply.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert not re.search(r"unsafe|\*|https?:|data:", policy)
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert reply.headers["Cross-Origin-Resource-Policy"] == "same-origin"


def test_no_request_reaches_a_file_by_its_name(server):
    server.add({"song/a.osu": CHART})
    for path in ("/static/../routes.py", "/static/..", "/files/Ports", "/files/Ports/song/a.osu"):
        assert server.request("GET", path).status == 404
    server.call("DELETE", "/sources/song")
    assert any(path.endswith("song/a.osu") for path in listing(server.temp))


def test_the_page_is_told_no_path_on_the_disk(server):
    server.add({"pack/good/a.osu": CHART, "pack/bad/a.sm": b"nothing"})
    state = str(server.convert("sm"))
    assert "a.sm" in state
    assert str(server.temp) not in state


def test_uploads_keep_no_name_that_leads_out(server, tmp_path):
    names = ["../../up.osu", str(tmp_path / "absolute.osu"), "..\\..\\back.osu", "C:\\drive.osu"]
    server.add(dict.fromkeys([*names, "a/../../../inner.osu", "nul\0.osu"], CHART))
    files = listing(tmp_path)
    assert len(files) == 6
    assert [path for path in files if not re.match(r"temp/[^/]+/[^/]+/Ports/", path)] == []
    assert [path for path in files if ".." in path or ":" in path] == []


@pytest.mark.parametrize(
    "files",
    [
        [["a.zip", limits.UNPACKED_BYTES + 1]],
        [["a", 0]] * (limits.ARCHIVE_ENTRIES + 1),
        [["a/" * limits.FOLDER_DEPTH + "a.osu", 1]],
    ],
    ids=["size", "count", "depth"],
)
def test_a_drop_past_a_limit_is_refused_before_it_is_sent(server, files):
    reply = server.request("POST", "/api/drops", {"files": files})
    assert "past the limit" in reply.json["error"]


def test_an_upload_cannot_be_larger_than_it_said(server):
    drop = server.call("POST", "/drops", {"files": [["a.osu", 10]]})
    assert server.request("PUT", f"/api/drops/{drop}/0", b"x" * 1000).status == 400
    assert sum((server.temp / path).stat().st_size for path in listing(server.temp)) <= 10
    assert server.request("POST", f"/api/drops/{drop}").status == 400


def test_a_request_is_read_only_up_to_a_limit(server):
    reply = server.request("PUT", "/api/reading", b" " * (64 * limits.MB - 1) + b"{}")
    assert "past the limit" in reply.json["error"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
def test_an_upload_is_not_held_in_memory(server):
    def peak_mb():
        with open(f"/proc/{server.process.pid}/status") as status:
            return int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) / 1024

    drop = server.call("POST", "/drops", {"files": [["big.zip", 120 * limits.MB]]})
    before = peak_mb()
    server.call("PUT", f"/drops/{drop}/0", repeat(bytes(limits.MB), 120))
    assert peak_mb() - before < 30


@posix_only
def test_the_temporary_folder_is_private(server):
    server.add({"a.osu": CHART})
    (chart,) = server.temp.rglob("a.osu")
    folders = [folder for folder in chart.parents if server.temp in folder.parents]
    assert 0o700 in [stat.S_IMODE(folder.stat().st_mode) for folder in folders]


@posix_only
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGHUP", "quit"])
def test_nothing_is_left_on_exit_even_in_the_middle_of_work(server, ending):
    server.add({f"pack/{number}/a.osu": CHART for number in range(12)})
    server.call("POST", "/conversion", {"game": "sm"})
    server.state_when(lambda state: "result/0" in state)
    if ending == "quit":
        server.call("POST", "/quit")
    else:
        server.process.send_signal(getattr(signal, ending))
    assert server.process.wait(60) == 0
    assert os.listdir(server.temp) == []
    assert server.process.stderr.read() == ""  # This ends only when every worker has.


def test_the_next_run_removes_what_a_killed_one_left(start_server):
    killed, live = start_server(), start_server()
    killed.add({"killed.osu": CHART})
    live.add({"live.osu": CHART})
    killed.process.kill()
    killed.process.wait()
    start_server()
    assert [os.path.basename(path) for path in listing(live.temp)] == ["live.osu"]


def test_a_port_in_use_is_named(server):
    with pytest.raises(ChartkitError, match=f"port {server.port} cannot be used"):
        run("ui", "--no-browser", "--port", server.port)


def test_the_command_says_how_to_get_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "starlette", None)
    with pytest.raises(ChartkitError, match=r"chartkit\[ui\]"):
        run("ui")
