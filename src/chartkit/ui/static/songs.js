// The list of songs, with the charts, the faults and the tools of each.

import { act, listed, state } from "./api.js";
import { chartsAndTools } from "./charts.js";
import { badge, byId, counted, fill, h, icon, number, redraw, sentence, setProgress, sum } from "./dom.js";
import { showRepairs } from "./repairs.js";

// In a narrow window the games come after the songs, so the list starts shorter.
const FIRST_SONGS = innerWidth > 880 ? 50 : 8;
const SOURCES = 8;
const MORE_SONGS = 200;
const EXAMPLES = 3;

const rows = new Map();
const unfolded = new Set(); // A song stays unfolded when the songs are read again.
let shownSongs = FIRST_SONGS;
let scan = null;

byId("more-songs").addEventListener("click", () => {
  const firstNew = shownSongs;
  shownSongs += MORE_SONGS;
  showSongs();
  byId("songs").children[firstNew].querySelector("summary")?.focus();
});

export function showSongs() {
  if (scan !== state.get("scan")) rows.clear();
  scan = state.get("scan");
  const busy = state.has("job");
  const reports = Map.groupBy(listed("report/"), (report) => report.song);
  const [unread, songs] = [true, false].map((failed) => listed("song/").filter((song) => Boolean(song.error) === failed));
  const all = [...songs, ...unread];

  byId("songs-title").textContent = songs.length > 1 ? `Your ${counted(songs.length, "song")}` : songs.length ? "Your song" : "Your songs";
  showSources();
  showScanning(busy);
  showRepairs(busy, songs.length, unread.length);

  redraw(byId("collections"), reports.get(null) ?? [], () => (reports.get(null) ?? []).map(collectionRow));
  const items = all.slice(0, shownSongs).map((song) => {
    if (!rows.has(song.id)) rows.set(song.id, song.error ? unreadRow(song) : songRow(song));
    const row = rows.get(song.id);
    row.update?.(reports.get(song.id) ?? [], busy, all.length === 1);
    return row.item;
  });
  const list = byId("songs");
  for (const stale of [...list.children].filter((item) => !items.includes(item))) stale.remove();
  items.forEach((item, at) => list.children[at] === item || list.insertBefore(item, list.children[at] ?? null));
  list.hidden = !items.length;
  const rest = all.length - items.length;
  Object.assign(byId("more-songs"), { hidden: !rest, textContent: `Show ${number(Math.min(rest, MORE_SONGS))} more` });
}

function showSources() {
  const sources = state.get("sources");
  const shown = sources.length > SOURCES ? sources.slice(0, SOURCES - 1) : sources;
  const remove = ({ id, name }) =>
    h("button.quiet.square", { "aria-label": `Remove ${name}`, onclick: () => act("DELETE", `/sources/${id}`) }, icon("close"));
  redraw(byId("sources"), sources, () => [
    shown.map((source) => h("li", h("bdi", source.name), remove(source))),
    sources.length > shown.length && h("li.rest", `and ${number(sources.length - shown.length)} more`),
  ]);
}

function showScanning(busy) {
  const { step = state.get("job") === "repair" ? "Repairing" : "Looking for songs", done, total } = state.get("progress") ?? {};
  byId("scanning").hidden = !busy;
  byId("scanning-detail").textContent = total > 1 ? `${step}: ${number(done)} of ${number(total)}` : `${step}…`;
  setProgress(byId("scanning-bar"), done, total);
}

function unreadRow({ path, error }) {
  const words = h("div.grow", h("bdi.title", path), h("p.soft", sentence(error)));
  return { item: h("li", h("div.row", h("span.thumbnail.plain", icon("error")), words, badge("error", "Cannot be read"))) };
}

/** The faults of a mod or a pack that belong to no one song, such as a missing character. */
function collectionRow(report) {
  const faults = mergedFaults([report]);
  const words = h("span.grow", h("bdi.title", report.path.split(/[\\/]/).pop()), h("span.soft", `The ${report.scope} as a whole`));
  return h("li", h("details",
    h("summary.row", h("span.thumbnail.plain", icon("folder")), words, h("span", faultBadge(faults))),
    h("div.row-body", h("div.faults", faults.map(faultEntry)))));
}

function songRow(song) {
  const [status, faults, body] = [h("span"), h("div.faults"), h("div.row-body")];
  const contents = song.charts.length ? counted(song.charts.length, "chart") : `${counted(song.lyric_lines, "line")} of lyrics`;
  const facts = h("span.soft.facts", song.artist && h("bdi", song.artist), h("span", song.game), h("span", contents));
  const details = h("details",
    { open: unfolded.has(song.id), ontoggle: unfold },
    h("summary.row", thumbnail(song.thumbnail), h("span.grow", h("bdi.title", song.title), facts), status),
    body);
  const origin = h("p.soft.small", "From ", h("bdi", song.path));
  let hasOpened = false;

  function unfold() {
    if (details.open) unfolded.add(song.id);
    else unfolded.delete(song.id);
    if (body.childElementCount) return;
    const chosen = fill(body, chartsAndTools(song), faults, origin).querySelector(".chart:has(:checked)");
    chosen?.parentElement.scrollTo(0, chosen.offsetTop - 3 * chosen.offsetHeight);
  }

  return {
    item: h("li", details),
    update(reports, busy, isAlone) {
      if (isAlone && !busy && !hasOpened) details.open = hasOpened = true;
      const found = mergedFaults(reports);
      const warnings = [...new Set(reports.flatMap((report) => report.warnings))];
      const isPending = busy && !reports.length;
      redraw(status, [found, isPending], () => (isPending ? h("span.soft.small", "Checking…") : faultBadge(found)));
      redraw(faults, [found, warnings], () => [
        found.map(faultEntry),
        warnings.map((warning) => h("div.fault.note", icon("note"), h("p", sentence(warning)))),
      ]);
    },
  };
}

function thumbnail(picture) {
  if (!picture) return h("span.thumbnail", icon("listen"));
  const width = 40 / picture.keys;
  const y = (position) => 39 - 34 * position;
  const shapes = picture.notes.map(({ lane, start, end, colour }) => [
    end > start && h("rect", { x: 4 + (lane + 0.3) * width, y: y(end), width: width * 0.4, height: y(start) - y(end), fill: colour, opacity: 0.5 }),
    h("rect", { x: 4 + (lane + 0.08) * width, y: y(start), width: width * 0.84, height: 3.5, rx: 1.2, fill: colour }),
  ]);
  return h("svg.thumbnail", { viewBox: "0 0 48 48", "aria-hidden": "true" }, shapes);
}

/** One entry for each kind of fault in all of a song's files, errors first. */
function mergedFaults(reports) {
  const kinds = Map.groupBy(reports.flatMap((report) => report.faults), (fault) => fault.code);
  const merged = [...kinds.values()].map((faults) => ({
    ...faults[0],
    count: sum(faults, (fault) => fault.count),
    examples: faults.flatMap((fault) => fault.examples),
  }));
  return merged.sort((first, second) => first.severity.localeCompare(second.severity));
}

function faultBadge(faults) {
  if (!faults.length) return badge("good", "No faults");
  const { severity } = faults[0];
  return badge(severity, counted(sum(faults, (fault) => fault.count), faults.at(-1).severity === severity ? severity : "fault"));
}

function faultEntry({ code, title, severity, summary, why, count, examples }) {
  const [{ fix, help }] = examples;
  const shown = [...Map.groupBy(examples, (each) => each.message).values()].map(([first]) => first).slice(0, EXAMPLES);
  const remedy = { safe: "chartkit can repair this: ", unsafe: "chartkit can repair this, but it changes the play: " }[fix] ?? "What to do: ";
  return h(`div.fault.${severity}`, icon(severity), h("div.grow",
    h("h2", title, " ", h("span.soft.small", `${counted(count, severity)} · rule ${code}`)),
    h("p", sentence(summary), " ", sentence(why)),
    h("ul.examples",
      shown.map(({ where, message }) => h("li", h("bdi", where), ": ", message)),
      count > shown.length && h("li", `and ${number(count - shown.length)} more`)),
    h("p", h("strong", remedy), help, ".")));
}
